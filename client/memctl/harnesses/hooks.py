"""Answering a harness's session hooks."""

import os
from collections.abc import Callable

import msgspec

from memctl.harnesses.known import HARNESSES, from_claude_code
from memd_client import Client, Session
from memd_client.wire.results import PromptText

# Claude Code shows a longer output only as a preview. It counts UTF-16 units.
_MOST_OUTPUT = 10_000


class Event(msgspec.Struct):
    hook_event_name: str = "SessionStart"
    session_id: str | None = None
    cwd: str | None = None
    source: str | None = None

    @property
    def seconds_allowed(self) -> float:
        """Under the time-outs that `setup` registers, and Codex's one second at a session's end."""
        return 4 if self.hook_event_name == "SessionStart" else 0.7


def answer(event: Event, harness: str | None, connect: Callable[[], Client]) -> tuple[str, str]:
    """What to print on stdout, and on stderr."""
    name = event.hook_event_name
    if name != "SessionStart" and not (name == "SessionEnd" and event.session_id):
        return "", ""
    session = connect().session(
        harness or "hook",
        # The agent may change its working directory, and its project stays the same.
        workspace=from_claude_code("CLAUDE_PROJECT_DIR", harness) or event.cwd or os.curdir,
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
    output = _output(_fitted_prompt(session, harness))
    if not event.session_id:
        session.close()
    return output, ""


def _fitted_prompt(session: Session, harness: str | None) -> PromptText:
    """An unknown harness gets the smallest cap."""
    limits = HARNESSES[harness or "codex"]
    prompt = session.prompt(limits.max_chars, limits.max_bytes)
    while (size := len(_output(prompt).encode("utf-16-le")) // 2) >= _MOST_OUTPUT:
        prompt = session.prompt(len(prompt.text) * (_MOST_OUTPUT - 200) // size, limits.max_bytes)
    return prompt


def _output(prompt: PromptText) -> str:
    context = {"hookEventName": "SessionStart", "additionalContext": prompt.text}
    return msgspec.json.encode({"hookSpecificOutput": context}).decode()
