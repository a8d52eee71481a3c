"""Trying a harness's registrations as the harness would run them."""

import json
import os
import subprocess
from collections.abc import Iterator
from typing import Any

import memd_client
from memctl.errors import Failure
from memctl.harnesses.base import Harness
from memctl.harnesses.hooks import fitted_prompt
from memctl.installation import locations_in
from memctl.settings.files import read_settings

# The least that any harness passes on.
_ENVIRONMENT = ("HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER")


def round_trip(harness: Harness) -> Iterator[tuple[str, bool]]:
    """Run each registered command, and yield what was found and whether it deserves a look.

    Yields nothing if the harness isn't set up, and raises Failure if a command is missing or fails.
    """
    registrations = harness.registrations()
    if not any(path.is_file() and b"memctl" in path.read_bytes() for path, _, _ in registrations):
        return
    commands = {}
    for path, subcommand, editor in registrations:
        with read_settings(path) as text:
            commands[path, subcommand] = editor.read(text)
    if not any(commands.values()):
        return
    for (path, subcommand), command in commands.items():
        if command is None:
            raise Failure(f"`memctl {subcommand}` is missing from {path}")
        yield _try_bridge(command) if subcommand == "mcp" else _try_hook(command, harness)


def _try_bridge(command: list[str]) -> tuple[str, bool]:
    client = {"protocolVersion": "2025-06-18", "clientInfo": {"name": "memctl-doctor"}}
    calls = [("initialize", client), ("tools/call", {"name": "mem_budget"})]
    lines = (json.dumps({"jsonrpc": "2.0", "id": 1, "method": m, "params": p}) for m, p in calls)
    result = _last_json(command, "\n".join(lines)).get("result", {})
    if result.get("isError", True):
        raise Failure(f"the MCP bridge failed: {result.get('content')}")
    return "the MCP bridge answers", False


def _try_hook(command: list[str], harness: Harness) -> tuple[str, bool]:
    event = {"hook_event_name": "SessionStart", "cwd": os.getcwd()}
    context = _last_json(command, json.dumps(event))["hookSpecificOutput"]["additionalContext"]
    text = f"the hook gives {len(context):,} characters"
    if omitted := _count_omitted(command, harness):
        return f"{text}, at its size cap: {omitted} left out for space", True
    return f"{text}, with nothing left out", False


def _count_omitted(command: list[str], harness: Harness) -> int:
    """Ask how many items the harness's caps leave out of the prompt.

    It asks the daemon that the hook's command line names, which may not be the doctor's own.
    """
    root, config = locations_in(command)
    with memd_client.connect(root, config=config) as client, client.session("memctl") as session:
        return fitted_prompt(session, harness).omitted


def _last_json(command: list[str], stdin: str) -> dict[str, Any]:
    environment = {name: os.environ[name] for name in _ENVIRONMENT if name in os.environ}
    try:
        done = subprocess.run(
            command, input=stdin.encode(), capture_output=True, env=environment, timeout=30
        )
    except subprocess.TimeoutExpired:
        raise Failure(f"{command[0]} did not answer") from None
    try:
        return dict(json.loads(done.stdout.strip().rpartition(b"\n")[2]))
    except (ValueError, TypeError):
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise Failure(f"{command[0]} failed: {said}") from None
