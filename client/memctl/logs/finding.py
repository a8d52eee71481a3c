"""Finding a workspace's newest session log."""

import os
from contextlib import suppress
from itertools import islice

from memctl.errors import Failure
from memctl.harnesses.base import Log
from memctl.harnesses.known import HARNESSES
from memctl.logs.formats import marks_subagent_log, working_folder
from memctl.logs.reading import json_records, numbered_lines
from memd_client import workspace

_RECORDS_TO_TRY = 50


def newest_log(folder: str = os.curdir) -> Log:
    """Return the newest log that any harness made in the workspace around a folder.

    Each log is opened to see where it was made, since the harnesses' folder names lose characters.
    """
    here = workspace.find(folder).path
    logs: list[Log] = []
    for harness in HARNESSES.values():
        # One harness's unreadable logs must not hide the others'.
        with suppress(OSError):
            logs += harness.logs()
    for log in sorted(logs, key=lambda log: log.modified, reverse=True):
        if _workspace_of(log) == here:
            return log
    raise Failure(f"found no harness's log for {here}; name a file, or give text")


def _workspace_of(log: Log) -> str | None:
    def ignore(warning: str) -> None:
        pass

    if log.session:
        return log.folder and workspace.find(log.folder).path
    with suppress(OSError, ValueError), open(log.path, "rb") as file:
        records = json_records(numbered_lines(file, ignore), ignore)
        for _, record in islice(records, _RECORDS_TO_TRY):
            if folder := log.folder or working_folder(record):
                return None if marks_subagent_log(record) else workspace.find(folder).path
    return log.folder and workspace.find(log.folder).path
