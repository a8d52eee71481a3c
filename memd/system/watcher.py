"""What every platform's file watcher offers."""

from typing import NamedTuple, Protocol


class FolderEvent(NamedTuple):
    """A change to one name in a watched folder."""

    folder: str
    name: str
    # The name has only just appeared. If it is a file, another event follows once it is written.
    created: bool


class EventsLost(Exception):
    """The kernel dropped events, so anything in the watched folders may have changed."""


class Watcher(Protocol):
    """Reports changes in some folders, without looking into their subfolders."""

    def add(self, folder: str) -> None:
        """Watch a folder. Raises OSError if it isn't there, or if no more can be watched."""

    def fileno(self) -> int:
        """Return a descriptor that is readable while there are events to read."""

    def read(self) -> list[FolderEvent]:
        """Return the events since the last read, without waiting. Raises EventsLost."""

    def close(self) -> None:
        """Stop watching."""
