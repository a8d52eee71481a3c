"""The trail: a small file beside the journal that says which sessions made the newest revisions.

A journal can't tell by itself that it is a backup which has been put back. The trail can, since it
then runs past the journal's head. It holds no memory, so it isn't synced, and may be missing.
"""

from collections import deque
from contextlib import suppress
from pathlib import Path

from memd.store.tables import Tables

# How many revisions are remembered from one start to the next.
_MOST_LINES = 10_000


class Trail:
    """One line for each revision that a session made: its number, and the session's id."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lines: deque[tuple[int, str]] = deque(maxlen=_MOST_LINES)
        self._last: int | None = None
        with suppress(OSError), path.open(errors="replace") as file:
            for rev, _, session in (line.strip().partition(" ") for line in file):
                with suppress(ValueError):
                    self._lines.append((int(rev), session))

    def sessions_after(self, rev: int) -> list[str]:
        """List the sessions that had made a revision after this one when the daemon started."""
        return sorted({session for made, session in self._lines if made > rev})

    def start_at(self, head: int) -> None:
        """Follow the journal from its head. Revisions that it lacks are now part of that head."""
        text = "".join(f"{min(rev, head)} {session}\n" for rev, session in self._lines)
        self._lines.clear()
        self._last = head
        with suppress(OSError):
            self._path.write_text(text)

    def follow(self, tables: Tables) -> None:
        """Add the revisions that have been made since the last call."""
        if self._last is None or (head := tables.versions.head()) <= self._last:
            return
        authors = {
            rev: tables.versions.revision(rev).author for rev in range(self._last + 1, head + 1)
        }
        self._last = head
        with suppress(OSError), self._path.open("a") as file:
            file.writelines(f"{rev} {by.session}\n" for rev, by in authors.items() if by.session)
