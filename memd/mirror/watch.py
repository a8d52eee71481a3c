"""Hints about which files other programs have changed.

It uses inotify, which costs nothing while the files rest. Where that is missing or used up,
`is_reliable` is false and the caller must scan instead.
"""

import logging
import sys
from typing import Any

import trio

from memd.markdown import layout
from memd.mirror.folder import TEMPORARY_SUFFIX, Folder, is_markdown
from memd.records import GLOBAL
from memd.store.files import FileRef

if sys.platform == "linux":
    from inotify_simple import INotify, flags

log = logging.getLogger(__name__)

_FOLDERS = ("", "memories", "entries", *layout.ARCHIVE_FOLDERS)
_TOP_FILES = (layout.INDEX, layout.WORKSPACE_FILE, *layout.TRACK_FILES.values())


class Watch:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._watched: dict[int, FileRef] = {}
        self._own_rename: set[int] = set()
        self._inotify: Any = None
        self.is_reliable = sys.platform == "linux"
        try:
            self._inotify = INotify(nonblocking=True) if self.is_reliable else None
        except OSError as error:
            self._give_up(error)

    def add(self, memory: str) -> None:
        """Watch those of a memory's folders that exist."""
        if self._inotify is None:
            return
        # Not MODIFY: a file is half written until it is closed.
        events = flags.CLOSE_WRITE | flags.MOVED_FROM | flags.MOVED_TO | flags.ATTRIB
        events |= flags.CREATE | flags.DELETE | flags.ONLYDIR
        for name in _FOLDERS if memory else (*_FOLDERS, "workspaces"):
            place = FileRef(memory, name)
            try:
                self._watched[self._inotify.add_watch(self._folder.locate(place), events)] = place
            except (FileNotFoundError, NotADirectoryError):
                pass
            except OSError as error:
                self._give_up(error)

    async def wait(self) -> None:
        if self._inotify is None:
            await trio.sleep_forever()
        await trio.lowlevel.wait_readable(self._inotify.fileno())

    def poll(self) -> tuple[list[FileRef], set[str]]:
        """The files changed since the last poll, and the memories that need a whole scan."""
        files: list[FileRef] = []
        memories: set[str] = set()
        for event in self._inotify.read(timeout=0) if self._inotify else ():
            place = self._watched.get(event.wd)
            if event.mask & flags.Q_OVERFLOW:
                memories |= {GLOBAL, *self._folder.workspaces()}
            elif place is None or self._is_own(event):
                continue
            elif place.path == "workspaces":
                memories.update(filter(layout.TOPIC.fullmatch, [event.name]))
            elif (path := f"{place.path}/{event.name}".lstrip("/")) in _FOLDERS:
                memories.add(place.memory)
            elif path == "workspaces":
                memories |= {GLOBAL, *self._folder.workspaces()}
            elif _holds_memory(place, event.name, path) and not event.mask & flags.CREATE:
                files.append(FileRef(place.memory, path))
        return files, memories

    def close(self) -> None:
        if self._inotify is not None:
            self._inotify.close()

    def _is_own(self, event: Any) -> bool:
        """The two halves of a rename share a cookie, and the first names memd's temporary file."""
        if event.name.endswith(TEMPORARY_SUFFIX):
            if event.mask & flags.MOVED_FROM:
                self._own_rename.add(event.cookie)
            return True
        if event.cookie in self._own_rename:
            self._own_rename.remove(event.cookie)
            return True
        return False

    def _give_up(self, error: OSError) -> None:
        if self.is_reliable:
            log.warning("can't watch for hand edits (%s); scanning every few seconds", error)
        self.is_reliable = False


def _holds_memory(place: FileRef, name: str, path: str) -> bool:
    if place.path in ("", "entries"):
        return path in _TOP_FILES
    return is_markdown(name)
