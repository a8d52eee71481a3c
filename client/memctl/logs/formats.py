"""What was said in each harness's log, and nothing else: no tool output, and nothing injected."""

from collections.abc import Iterator
from typing import Any

# A role as digest knows it, and the text.
Said = tuple[str, str]

_CLAUDE_NOT_TYPED = (
    *("<command-name>", "<command-message>", "<command-args>", "<local-command-", "<bash-"),
    *("<task-notification>", "[Request interrupted", "Implement the following plan"),
)
_CODEX_NOT_TYPED = (
    *("# AGENTS.md instructions", "<environment_context>", "<user_instructions>", "<skill>"),
    *("<turn_aborted>", "<subagent_notification>", "<recommended_plugins>", "<user_shell_command>"),
)
_SUMMARY_PREAMBLES = ("This session is being continued", "Another language model started")
_ROLES = {"user": "user", "human": "user", "assistant": "assistant", "model": "assistant"}


class Conversation:
    """Reads one log's records in order. Each is known by its own shape, so any may come first."""

    def __init__(self) -> None:
        # In a subagent's log, the "user" is another model.
        self._user_is_human = True
        self._last_summary = ""

    def said_in(self, record: Any) -> Iterator[Said]:
        for role, text in self._read(record):
            if role == "summary":
                text = _without_preamble(text)
                if self._last_summary and text.endswith(self._last_summary):
                    continue
                self._last_summary = text
            if text.strip() and (role != "user" or self._user_is_human):
                yield role, text

    def _read(self, record: Any) -> Iterator[Said]:
        match record:
            case {"isSidechain": True} | {"isMeta": True} | {"surfaceOp": {"op": "replace"}}:
                pass
            case _ if is_subagents(record):
                self._user_is_human = False

            # dsh
            case {"type": "user/message", "data": {"source": {"kind": "user"}, "content": content}}:
                yield from _said("user", content)
            case {"type": "assistant/message", "data": {"message": {"content": content}}}:
                yield from _said("assistant", content)
            case {"type": "compaction/summary", "data": {"summary": content}}:
                yield "summary", "\n".join(_texts(content))

            # Claude Code
            case {"isCompactSummary": True, "message": {"content": content}}:
                yield "summary", "\n".join(_texts(content))
            case {"type": "assistant", "message": {"model": "<synthetic>"}}:
                pass
            case {"attachment": {"type": "queued_command", "prompt": content} as queued}:
                if queued.get("commandMode", "prompt") == "prompt":
                    yield from _said("user", content)

            # Codex
            case {"type": "response_item", "payload": {"type": "message"} as message}:
                yield from _codex_message(message, record)
            case {"type": "compacted", "payload": {"message": str(text)}}:
                yield "summary", text

            # Claude Code's turns, Codex's of old, and any other log of roles and content
            case (
                {"message": {"role": str(role), "content": content}}
                | {"role": str(role), "content": content}
                | {"role": str(role), "text": content}
            ):
                yield from _said(_ROLES.get(role.lower()), content)
            case {"messages": [*messages]} | [*messages]:
                for message in messages:
                    yield from self._read(message if isinstance(message, dict) else None)


def is_subagents(record: Any) -> bool:
    match record:
        case {"type": "session", "origin": "subagent"} | {"payload": {"source": {"subagent": _}}}:
            return True
    return False


def working_folder(record: Any) -> str | None:
    match record:
        case {"cwd": str(folder)} | {"type": "session_meta", "payload": {"cwd": str(folder)}}:
            return folder
    return None


def _codex_message(message: dict[str, Any], record: dict[str, Any]) -> Iterator[Said]:
    role, content = _ROLES.get(str(message.get("role"))), message.get("content")
    for holder in (record, message):
        match holder:
            case {"metadata": {"compaction_output": True}}:
                role = "summary"
    match message:
        case {"internal_chat_message_metadata_passthrough": {"content_item_kinds": [*kinds]}}:
            if role == "user" and isinstance(content, list):
                content = [
                    b for b, kind in zip(content, kinds, strict=False) if kind == "user.text"
                ]
    return _said(role, content)


def _said(role: str | None, content: Any) -> Iterator[Said]:
    for text in _texts(content) if role else ():
        # A harness may put a reminder first. The daemon takes those out of the text itself.
        start = text.rpartition("</system-reminder>")[2].lstrip()
        if role != "user" or not start.startswith(_CLAUDE_NOT_TYPED + _CODEX_NOT_TYPED):
            yield str(role), text


def _texts(content: Any) -> Iterator[str]:
    for block in content if isinstance(content, list) else [content]:
        match block:
            case str(text) | {"type": "text" | "input_text" | "output_text", "text": str(text)}:
                yield text


def _without_preamble(summary: str) -> str:
    first, _, rest = summary.strip().partition("\n")
    if not (first.startswith(_SUMMARY_PREAMBLES) and rest):
        return summary.strip()
    return rest.partition("Please continue the conversation")[0].strip()
