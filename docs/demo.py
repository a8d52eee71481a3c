"""`make demo`: one agent learns something, and another knows it.

It runs in a scratch folder. The daemon, the MCP server and the hooks are real, and this script
stands in for the harnesses and their models.
"""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import memd_client

FACT = "Prices are stored as integer cents, never as floats."


def memctl(*arguments: str, stdin: str = "") -> str:
    command = [sys.executable, "-m", "memctl.main", *arguments]
    return subprocess.run(
        command, input=stdin, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def call_tool(agent: str, tool: str, **arguments: object) -> str:
    """Be an agent that calls one MCP tool, and exits."""
    hello = {"protocolVersion": "2025-06-18", "clientInfo": {"name": agent}}
    calls = [("initialize", hello), ("tools/call", {"name": tool, "arguments": arguments})]
    lines = (json.dumps({"jsonrpc": "2.0", "id": m, "method": m, "params": p}) for m, p in calls)
    reply = json.loads(memctl("mcp", stdin="\n".join(lines)).splitlines()[-1])
    return reply["result"]["content"][0]["text"]


def hook(harness: str, name: str, **fields: str) -> str:
    """Be a harness that reports an event, and return what its model would be told."""
    event = {"hook_event_name": name, "session_id": harness, "cwd": os.getcwd(), **fields}
    reply = memctl("hook", "--harness", harness, stdin=json.dumps(event))
    return json.loads(reply)["hookSpecificOutput"]["additionalContext"] if reply else ""


def step(title: str) -> None:
    print(f"\n== {title}", flush=True)


def tell_the_story(root: Path) -> None:
    step('You tell Claude Code, "Remember that prices are stored in cents". It saves that')
    place = {"track": "agent", "scope": "workspace"}
    cues = ["price column", "store money", "rounding error"]
    print(call_tool("claude-code", "memory", action="add", text=FACT, cues=cues, **place))

    step("You start Codex in the same project, and it is told")
    print(hook("codex", "SessionStart"))
    hook("codex", "SessionEnd")

    step("It is plain Markdown, and you can see who wrote it")
    [file] = root.glob("workspaces/*/entries/agent.md")
    print(f"{file.relative_to(root)}\n\n{memctl('log')}".rstrip())

    step("Months of other facts fill the budget. The old one is archived, and not cut")
    with memd_client.connect() as memd, memd.session("gemini") as memory:
        for number in range(100):
            report = f"Report {number:02} is mailed to the finance team every week."
            if archived := memory.add_entry(**place, text=report, make_room=True).made_room:
                print("archived:", archived[0].text)
                break

    step("It comes back when a request calls for it")
    hook("claude-code", "SessionStart")
    for request in "ok, continue", "add a price column to the orders table":
        told = hook("claude-code", "UserPromptSubmit", prompt=request)
        print(f"> {request}\n{told or '(memd is silent)'}")

    step("Three agents append to one note at the same time")
    agents = ["codex", "gemini", "opencode"]
    with ThreadPoolExecutor() as pool:
        for agent in agents:
            pool.submit(call_tool, agent, "mem_write", topic="team", content=agent, append=True)
    lines = json.loads(memctl("read", "team", "--json"))["note"]["body"].split("\n")
    print(f"{len(lines)} of {len(agents)} lines are there: {', '.join(lines)}")


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="memd-demo-") as scratch:
        root, project = Path(scratch, "memory"), Path(scratch, "shop")
        project.mkdir()
        os.chdir(project)
        # The demo may itself be run by an agent, whose harness names its project and session.
        for name in [n for n in os.environ if n.startswith(("MEMD_", "CLAUDE", "CODEX", "GEMINI"))]:
            del os.environ[name]
        os.environ["MEMD_ROOT"] = str(root)
        os.environ["MEMD_CONFIG"] = f"{scratch}/config.toml"
        os.environ["MEMD_RUNTIME_DIR"] = f"{scratch}/run"
        try:
            tell_the_story(root)
        finally:
            step("Cleaning up")
            print(memctl("stop"), end="")


if __name__ == "__main__":
    main()
