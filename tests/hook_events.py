"""Sending events to `memctl hook`, as a harness does."""

import json
from typing import NamedTuple

from harness import memctl


def hook(name="SessionStart", *flags, **fields):
    event = {"hook_event_name": name, "session_id": "s1", **fields}
    return memctl("hook", *flags, stdin=json.dumps(event))


def context(done):
    """Return the text that a hook added, which is "" only if it printed nothing."""
    return done.stdout and json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]


class Said(NamedTuple):
    context: str
    refusal: str


def tool(name, fields=None, **arguments):
    """Announce a tool call, and check that the answer never grants a permission."""
    done = hook("PreToolUse", tool_name=name, tool_input=arguments, **(fields or {}))
    assert done.stderr == ""
    said = json.loads(done.stdout or "{}").get("hookSpecificOutput", {})
    assert said.get("permissionDecision", "deny") == "deny"
    return Said(said.get("additionalContext", ""), said.get("permissionDecisionReason", ""))
