"""What memd needs to know about a harness."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from memctl.harnesses.turns import Turn
from memctl.settings.editors import Editor


class Registration(NamedTuple):
    """A settings file, the memctl subcommand to register in it, and the editor that does so."""

    path: Path
    subcommand: Literal["mcp", "hook"]
    editor: Editor


class Harness:
    """One agent harness. A subclass states its facts, and leaves out those that don't apply."""

    # Its name in `memctl setup NAME` and in the ledger, and its name in a sentence.
    name: str
    title: str
    # The start of the name that it gives itself over MCP.
    client_name: str

    # Its own folder, and the environment variable that moves that folder.
    default_home: str
    home_variable: str | None = None
    # The variables in which it tells a hook or an MCP server the project's folder and its session.
    project_variable: str | None = None
    session_variable: str | None = None

    # The caps on the prompt that a hook gives, and on the hook's whole output in UTF-16 units.
    # The defaults are small enough for every known harness.
    max_chars: int | None = None
    max_bytes: int | None = 7500
    max_hook_output = 10_000

    # What the user must still do after `memctl setup`.
    after_setup = ""

    # Glob patterns for its session logs, relative to its home.
    log_patterns: tuple[str, ...] = ()
    # How the texts start that it logs as the user's, although the user never typed them.
    injected_prefixes: tuple[str, ...] = ()
    # How the line starts that it puts before the summary of a compacted conversation.
    summary_preambles: tuple[str, ...] = ()

    def home(self) -> Path:
        """Return the absolute path of the harness's own folder."""
        return Path(_variable(self.home_variable) or self.default_home).expanduser().absolute()

    def project_folder(self) -> str | None:
        """Return the project's folder, if the harness has put it in this process's environment."""
        return _variable(self.project_variable)

    def session_id(self) -> str | None:
        """Return the harness's id for its session, if that is in this process's environment."""
        return _variable(self.session_variable)

    def registrations(self) -> list[Registration]:
        """List what `memctl setup` adds to the harness's settings files."""
        raise NotImplementedError

    def logs(self) -> Iterator[Path]:
        """Yield the paths of its session logs, for every workspace."""
        for pattern in self.log_patterns:
            yield from self.home().glob(pattern)

    def turns_in(self, record: Any) -> list[Turn] | None:
        """Return what was said in a log record, or None if it has no shape special to this harness.

        An empty list means that the record is to be skipped. A record with a plain role and
        content needs no code here, since `memctl.logs.formats` reads those.
        """
        return None

    def marks_subagent_log(self, record: Any) -> bool:
        """Return whether a log record says that the whole log is a subagent's."""
        return False

    def working_folder(self, record: Any) -> str | None:
        """Return the session's working folder, if a log record names it."""
        match record:
            case {"cwd": str(folder)}:
                return folder
        return None


def _variable(name: str | None) -> str | None:
    """Return an environment variable's value, or None if it is unset or empty."""
    if name is None:
        return None
    return os.environ.get(name) or None
