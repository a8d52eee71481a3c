"""Finding a workspace's newest session log."""

import os
from contextlib import suppress
from itertools import islice
from pathlib import Path

from memctl.errors import Failure
from memctl.harnesses.known import HARNESSES
from memctl.logs.formats import marks_subagent_log, working_folder
from memctl.logs.reading import json_records, numbered_lines
from memd_client import workspace

_RECORDS_TO_TRY = 50


def newest_log(folder: str = os.curdir) -> str:
    """Return the path of the newest log that any harness made in the workspace around a folder.

    Each log is opened to see where it was made, since the harnesses' folder names lose characters.
    """
    here = workspace.find(folder).path
    logs = [log for harness in HARNESSES.values() for log in harness.logs() if log.is_file()]
    for log in sorted(logs, key=os.path.getmtime, reverse=True):
        if _workspace_of(log) == here:
            return str(log)
    *others, last = (harness.title for harness in HARNESSES.values() if harness.log_patterns)
    raise Failure(
        f"found no {', '.join(others)} or {last} log for {here}; name a file, or give text"
    )


def _workspace_of(log: Path) -> str | None:
    def ignore(warning: str) -> None:
        pass

    with suppress(OSError, ValueError), log.open("rb") as file:
        records = json_records(numbered_lines(file, ignore), ignore)
        for _, record in islice(records, _RECORDS_TO_TRY):
            if folder := working_folder(record):
                return None if marks_subagent_log(record) else workspace.find(folder).path
    return None
