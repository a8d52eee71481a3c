"""Answering a harness's session hooks.

A harness runs `memctl hook` with an event on stdin. At `SessionStart`, the hook opens a session
keyed by the harness's own session id, and prints the prompt. The session isn't attached, so it
outlives the hook, and the MCP bridge joins it by the same key. At `SessionEnd`, the hook closes it,
which publishes its writes. Other events are ignored.
"""

import os
from collections.abc import Callable

import msgspec

from memctl.harnesses.base import Harness
from memd_client import Client, Session
from memd_client.wire.results import PromptText


class Event(msgspec.Struct):
    """The fields that memd uses from a hook's input."""

    hook_event_name: str = "SessionStart"
    session_id: str | None = None
    cwd: str | None = None
    source: str | None = None

    @property
    def seconds_allowed(self) -> float:
        """How long the hook may run before it gives up.

        This is under every time-out that a harness registers, and under the single second that a
        harness may allow at a session's end.
        """
        return 4 if self.hook_event_name == "SessionStart" else 0.7


def answer(event: Event, harness: Harness, connect: Callable[[], Client]) -> tuple[str, str]:
    """Act on a hook event, and return what to print on stdout and on stderr."""
    name = event.hook_event_name
    if name != "SessionStart" and not (name == "SessionEnd" and event.session_id):
        return "", ""
    session = connect().session(
        harness.name or "hook",
        # The agent may change its working directory, and its project stays the same.
        workspace=harness.project_folder() or event.cwd or os.curdir,
        agent_key=os.environ.get("MEMD_AGENT_KEY", ""),
        key=event.session_id or None,
        attach=False,
    )
    if name == "SessionEnd":
        nudge = session.close().nudge
        return "", f"memd: {'; '.join(nudge.suggested_actions)}" if nudge else ""
    if event.source in ("compact", "clear"):
        # The context is new, so there is no cache to keep, and it should have the agent's writes.
        session.commit()
        session.refresh()
    output = _output(fitted_prompt(session, harness))
    if not event.session_id:
        session.close()
    return output, ""


def fitted_prompt(session: Session, harness: Harness) -> PromptText:
    """Get the session's prompt, with as many items as fit under the harness's caps."""
    prompt = session.prompt(harness.max_chars, harness.max_bytes)
    # JSON's escapes make the output longer than the prompt, so shrink it in proportion, and retry.
    while (size := len(_output(prompt).encode("utf-16-le")) // 2) >= harness.max_hook_output:
        max_chars = len(prompt.text) * (harness.max_hook_output - 200) // size
        prompt = session.prompt(max_chars, harness.max_bytes)
    return prompt


def _output(prompt: PromptText) -> str:
    context = {"hookEventName": "SessionStart", "additionalContext": prompt.text}
    return msgspec.json.encode({"hookSpecificOutput": context}).decode()
