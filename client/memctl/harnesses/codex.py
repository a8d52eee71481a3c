"""Codex."""

from typing import Any

from memctl.harnesses.base import Harness, Registration
from memctl.harnesses.turns import ROLES, Turn, turns_of
from memctl.settings.json_editors import JsonHooks
from memctl.settings.toml_editors import TomlServer

_HOOK_TIMEOUTS = {"SessionStart": 10, "SessionEnd": 3}


class Codex(Harness):
    """Codex, which runs the MCP bridge and the session hooks, and keeps logs."""

    name = "codex"
    title = "Codex"
    client_name = "codex"

    default_home = "~/.codex"
    home_variable = "CODEX_HOME"

    # It allows a hook about 2,500 tokens, and a token of Chinese can be as little as three bytes.
    max_bytes = 7500

    after_setup = "Codex skips hooks until you trust them: start it once, and approve memd's."

    log_patterns = ("sessions/**/rollout-*.jsonl*", "archived_sessions/**/rollout-*.jsonl*")
    injected_prefixes = (
        "# AGENTS.md instructions",
        "<environment_context>",
        "<user_instructions>",
        "<skill>",
        "<turn_aborted>",
        "<subagent_notification>",
        "<recommended_plugins>",
        "<user_shell_command>",
    )
    summary_preambles = ("Another language model started",)

    def registrations(self) -> list[Registration]:
        server = TomlServer(defaults={"startup_timeout_sec": 20})
        return [
            Registration(self.home() / "config.toml", "mcp", server),
            Registration(self.home() / "hooks.json", "hook", JsonHooks(_HOOK_TIMEOUTS)),
        ]

    def turns_in(self, record: Any) -> list[Turn] | None:
        match record:
            case {"type": "response_item", "payload": {"type": "message"} as message}:
                return _turns_in_message(message, record)
            case {"type": "compacted", "payload": {"message": str(text)}}:
                return [Turn("summary", text)]
        return None

    def marks_subagent_log(self, record: Any) -> bool:
        match record:
            case {"payload": {"source": {"subagent": _}}}:
                return True
        return False

    def working_folder(self, record: Any) -> str | None:
        match record:
            case {"type": "session_meta", "payload": {"cwd": str(folder)}}:
                return folder
        return super().working_folder(record)


def _turns_in_message(message: dict[str, Any], record: dict[str, Any]) -> list[Turn]:
    role, content = ROLES.get(str(message.get("role"))), message.get("content")
    for holder in (record, message):
        match holder:
            case {"metadata": {"compaction_output": True}}:
                role = "summary"
    match message:
        case {"internal_chat_message_metadata_passthrough": {"content_item_kinds": [*kinds]}}:
            if role == "user" and isinstance(content, list):
                labelled = zip(content, kinds, strict=False)
                content = [block for block, kind in labelled if kind == "user.text"]
    return turns_of(role, content)
