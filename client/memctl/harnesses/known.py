"""The harnesses that memd knows, and their limits."""

import os
from pathlib import Path
from typing import NamedTuple


class Harness(NamedTuple):
    home: str
    home_variable: str | None = None
    # What it calls itself over MCP starts with this.
    client_name: str = ""
    # How much a hook may add to the context. Codex allows about 2,500 tokens, and a token of
    # Chinese can be as little as three bytes.
    max_chars: int | None = None
    max_bytes: int | None = 7500


HARNESSES = {
    "claude-code": Harness("~/.claude", "CLAUDE_CONFIG_DIR", "claude-code", 9500, None),
    "codex": Harness("~/.codex", "CODEX_HOME", "codex"),
    "dsh": Harness("~/.dsh", "DSH_HOME", "dsh"),
    "cursor": Harness("~/.cursor", client_name="cursor"),
    "gemini": Harness("~/.gemini", client_name="gemini"),
}


def home_of(name: str) -> Path:
    harness = HARNESSES[name]
    return Path(os.environ.get(harness.home_variable or "") or harness.home).expanduser().absolute()


def named_by(client_name: str) -> str | None:
    return next((n for n, h in HARNESSES.items() if client_name.startswith(h.client_name)), None)


def from_claude_code(variable: str, harness: str | None) -> str | None:
    """One of Claude Code's variables, unless another harness has merely inherited it."""
    return os.environ.get(variable) or None if harness in (None, "claude-code") else None
