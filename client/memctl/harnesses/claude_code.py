"""Claude Code."""

import os
from pathlib import Path
from typing import Any

from memctl.harnesses.base import Harness, Registration
from memctl.harnesses.turns import Turn, summary_of, turns_of
from memctl.settings.json_editors import JsonHooks, JsonServer

_HOOK_TIMEOUTS = {"SessionStart": 10, "SessionEnd": 3}


class ClaudeCode(Harness):
    """Claude Code, which runs the MCP bridge and the session hooks, and keeps logs."""

    name = "claude-code"
    title = "Claude Code"
    client_name = "claude-code"

    default_home = "~/.claude"
    home_variable = "CLAUDE_CONFIG_DIR"
    project_variable = "CLAUDE_PROJECT_DIR"
    session_variable = "CLAUDE_CODE_SESSION_ID"

    # It shows a longer hook output only as a preview.
    max_hook_output = 10_000
    max_chars = 9500
    max_bytes = None

    log_patterns = ("projects/*/*.jsonl",)
    injected_prefixes = (
        "<command-name>",
        "<command-message>",
        "<command-args>",
        "<local-command-",
        "<bash-",
        "<task-notification>",
        "[Request interrupted",
        "Implement the following plan",
    )
    summary_preambles = ("This session is being continued",)

    def registrations(self) -> list[Registration]:
        # `.claude.json` lies beside the default home, but inside a home that has been moved.
        folder = self.home() if os.environ.get(self.home_variable) else Path.home()
        server = JsonServer(defaults={"type": "stdio", "alwaysLoad": True})
        return [
            Registration(folder / ".claude.json", "mcp", server),
            Registration(self.home() / "settings.json", "hook", JsonHooks(_HOOK_TIMEOUTS)),
        ]

    def turns_in(self, record: Any) -> list[Turn] | None:
        match record:
            case {"isSidechain": True} | {"isMeta": True}:
                return []
            case {"isCompactSummary": True, "message": {"content": content}}:
                return summary_of(content)
            case {"type": "assistant", "message": {"model": "<synthetic>"}}:
                return []
            case {"attachment": {"type": "queued_command", "prompt": content} as queued}:
                is_a_prompt = queued.get("commandMode", "prompt") == "prompt"
                return turns_of("user", content) if is_a_prompt else []
        return None
