"""Saves that were still under way when memd replaced their file, on a disk with no leases.

There, nothing tells of a program that has a file open and has paused. Whatever it writes after the
file is replaced goes to the old file, which no longer has a name. So memd keeps each old file open
for a minute, and if one changes, puts all of it in a conflict copy, which `memctl status` names.
"""

import logging
import os
import threading
import time
from dataclasses import dataclass

log = logging.getLogger(__name__)

_WATCHED_SECONDS = 60
_MOST_WATCHED = 200


@dataclass
class _OldFile:
    """A replaced file's descriptor, where its copy would go, and how it last looked."""

    fd: int
    copy: str
    state: tuple[int, int]
    until: float


class LateSaves:
    """The files that have lately been replaced. Its methods block, and any thread may call them."""

    def __init__(self) -> None:
        self._files: list[_OldFile] = []
        self._lock = threading.Lock()

    def __bool__(self) -> bool:
        return bool(self._files)

    def watch(self, fd: int, before: os.stat_result, path: str) -> None:
        """Keep hold of the file that was at a path, and was as `before` says when last read."""
        stem, extension = os.path.splitext(path)
        moment = f"{time.strftime('%Y-%m-%d %H%M%S')} {before.st_ino}"
        copy = f"{stem} (conflicted copy {moment}){extension}"
        with self._lock:
            until = time.monotonic() + _WATCHED_SECONDS
            self._files.append(_OldFile(os.dup(fd), copy, _state(before), until))
            if len(self._files) > _MOST_WATCHED:
                _copy_if_changed(oldest := self._files.pop(0))
                os.close(oldest.fd)

    def collect(self, *, for_the_last_time: bool = False) -> None:
        """Copy the old files that have changed, and let go of those whose time is up."""
        with self._lock:
            for old in list(self._files):
                _copy_if_changed(old)
                if for_the_last_time or time.monotonic() > old.until:
                    self._files.remove(old)
                    os.close(old.fd)


def _copy_if_changed(old: _OldFile) -> None:
    try:
        if (now := _state(status := os.fstat(old.fd))) != old.state:
            with open(old.copy, "wb") as copy:
                copy.write(os.pread(old.fd, status.st_size, 0))
            old.state, old.until = now, time.monotonic() + _WATCHED_SECONDS
    except OSError as error:
        log.warning("can't keep a late save as %s: %s", old.copy, error)


def _state(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns
