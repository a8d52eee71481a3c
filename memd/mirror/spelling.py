"""Telling `Deploy.md` from `deploy.md` on a disk that ignores case, as most on macOS do.

There, either name opens the file. memd takes it to have only the name that its folder lists, as it
would anywhere else.
"""

import os


class Spelling:
    """Checks names on one root's disk. Any thread may use it."""

    def __init__(self, root: str) -> None:
        self._ignores_case = os.path.isdir(f"{root}/.MEMD")
        # The last listing of each folder, with the folder's time then.
        self._listings: dict[str, tuple[int, frozenset[str]]] = {}

    def is_anothers(self, path: str) -> bool:
        """Return whether a path leads to a file only because the disk ignores case."""
        if not (self._ignores_case and os.path.lexists(path)):
            return False
        folder, name = os.path.split(path)
        changed_at = os.stat(folder).st_mtime_ns
        listed_at, names = self._listings.get(folder, (None, frozenset()))
        if listed_at != changed_at or name not in names:
            self._listings[folder] = changed_at, (names := frozenset(os.listdir(folder)))
        return name not in names and name.casefold() in map(str.casefold, names)

    def forget(self, folder: str) -> None:
        """Drop the listing of a folder that has changed. Its time may be too coarse to tell."""
        self._listings.pop(folder, None)
