"""What the databases of the derived indexes share.

Each is derived from the journal, so it is never repaired or migrated, only deleted and rebuilt. Its
`stamp` table says what it was built with and how far it has got, and its `docs` table has a row for
each version that it holds.
"""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar, NamedTuple

import msgspec

from memd.store import database

_STAMP = "CREATE TABLE stamp (stamp TEXT, position INTEGER, fingerprint TEXT);"
_DEAD_DOCS = "CREATE INDEX dead_docs ON docs (born, died) WHERE died IS NOT NULL;"


class Position(NamedTuple):
    """How far an index has followed the journal: the last version that it has been given."""

    version: int = 0
    # From `Versions.fingerprint`, to tell whether the journal still has that same history.
    fingerprint: str = ""


class Lifetime(NamedTuple):
    """A version that has been replaced or deleted, and the revisions that it lived between."""

    id: int
    born: int
    died: int


class IndexUnusable(Exception):
    """The index is damaged, the disk is full, or this SQLite has no FTS5."""


class IndexFile:
    """An index's database. A failure to read or write it raises `IndexUnusable`."""

    # The tables besides `stamp`. `docs` must have the columns `id`, `born` and `died`.
    schema: ClassVar[str]
    # Raise this with any change to them.
    layout: ClassVar[int]

    def __init__(self, path: Path) -> None:
        self._path = path
        self._db: sqlite3.Connection | None = None

    def open(self, stamp: str) -> Position:
        """Open the index, and return its position.

        An index that was built with another `stamp` is deleted, and starts again empty.
        """
        stamp = f"{self.layout} {stamp}"
        with reporting():
            self.close()
            if self._path.exists() and self._stamp() != stamp:
                self.delete()
            if self._db is None:
                db = self._connect()
                db.execute("PRAGMA journal_mode = WAL")
                db.executescript(f"BEGIN; {_STAMP} {self.schema} {_DEAD_DOCS}")
                db.execute("INSERT INTO stamp VALUES (?, ?, ?)", [stamp, *Position()])
                db.commit()
            row = self._connect().execute("SELECT position, fingerprint FROM stamp").fetchone()
            return Position(*row)

    def dead(self) -> list[Lifetime]:
        """List the versions in the index that the head no longer has."""
        sql = "SELECT id, born, died FROM docs INDEXED BY dead_docs WHERE died IS NOT NULL"
        with reporting():
            return list(map(Lifetime._make, self._connect().execute(sql)))

    def count(self) -> int:
        """Count the versions in the index."""
        with reporting():
            return int(self._connect().execute("SELECT count(*) FROM docs").fetchone()[0])

    def delete(self) -> None:
        """Close the index, and delete its files."""
        self.close()
        for file in database.companions(self._path):
            file.unlink(missing_ok=True)

    def close(self) -> None:
        """Close the connection, if it is open."""
        if self._db is not None:
            self._db.close()
            self._db = None

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with reporting(), self._connect() as db:
            db.execute("BEGIN")
            yield db

    def _move_on(self, deaths: Mapping[int, int], position: Position) -> None:
        """Mark when some versions died, and record a new position. Call this in a transaction."""
        ends = [(rev, version) for version, rev in deaths.items()]
        self._connect().executemany("UPDATE docs SET died = ? WHERE id = ?", ends)
        self._connect().execute("UPDATE stamp SET position = ?, fingerprint = ?", position)

    def _connect(self) -> sqlite3.Connection:
        if self._db is None:
            self._db = database.connect(self._path)
            self._db.execute("PRAGMA synchronous = NORMAL")
        return self._db

    def _stamp(self) -> str | None:
        try:
            return str(self._connect().execute("SELECT max(stamp) FROM stamp").fetchone()[0])
        except sqlite3.Error:
            return None


@contextmanager
def reporting() -> Iterator[None]:
    """Turn a failure of SQLite or of the disk, or a damaged value, into `IndexUnusable`."""
    try:
        yield
    except (sqlite3.Error, OSError, msgspec.DecodeError, UnicodeDecodeError) as error:
        raise IndexUnusable(str(error)) from None
