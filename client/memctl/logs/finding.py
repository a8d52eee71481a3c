"""Finding a workspace's newest session log."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from memctl.harnesses.known import home_of
from memctl.logs.formats import is_subagents, working_folder
from memctl.logs.reading import json_records, numbered_lines
from memd_client import workspace

_DSH_LOG = re.compile(r"session(?:\.v([1-9][0-9]*))?\.jsonl(?:\.zstd)?")
_RECORDS_TO_TRY = 50


def newest_log(here: str) -> Path | None:
    """The harnesses' folder names lose characters, so each log is asked where it was made."""
    logs = sorted((log for log in _logs() if log.is_file()), key=os.path.getmtime, reverse=True)
    return next((log for log in logs if _workspace_of(log) == here), None)


def _logs() -> Iterator[Path]:
    yield from home_of("claude-code").glob("projects/*/*.jsonl")
    for folder in ("sessions", "archived_sessions"):
        yield from (home_of("codex") / folder).rglob("rollout-*.jsonl*")
    for session in home_of("dsh").glob("sessions/*/*/"):
        # An upgrade leaves the older generations beside the one in use.
        named = ((_DSH_LOG.fullmatch(file.name), file) for file in session.glob("session*"))
        if generations := [(int(name[1] or 0), file) for name, file in named if name]:
            yield max(generations)[1]


def _workspace_of(log: Path) -> str | None:
    def ignore(warning: str) -> None:
        pass

    with suppress(OSError, ValueError), log.open("rb") as file:
        for _, record in islice(
            json_records(numbered_lines(file, ignore), ignore), _RECORDS_TO_TRY
        ):
            if folder := working_folder(record):
                return None if is_subagents(record) else workspace.find(folder).path
    return None
