"""The search index: terms in FTS5, in a database of its own.

It is derived from the journal, so it is never repaired or migrated, only deleted and rebuilt.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from memd.store import database

# Raise this with any change to the tables.
_LAYOUT = 3
_SCHEMA = """
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE stamp (stamp TEXT, position INTEGER, fingerprint TEXT);
CREATE TABLE docs (
    id INTEGER PRIMARY KEY, born, died, memory, agent_key, topic,
    topic_end, cue_start, body_start, length
);
CREATE INDEX dead_docs ON docs (born, died) WHERE died IS NOT NULL;
CREATE VIRTUAL TABLE terms USING fts5(
    text, content = '', columnsize = 0, tokenize = "ascii tokenchars '.+#'"
);
CREATE VIRTUAL TABLE occurrences USING fts5vocab(terms, instance);
"""
_ROWS_AT_ONCE = 5000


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


class PostingsFile:
    """The search index's database. A failure to read or write it raises `IndexUnusable`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._db: sqlite3.Connection | None = None

    def open(self, stamp: str) -> Position:
        """Open the index, and return its position.

        `stamp` identifies the journal and the tokeniser. An index that was built with another stamp
        is deleted, and starts again empty.
        """
        stamp = f"{_LAYOUT} {stamp}"
        with _reporting():
            self.close()
            if self._path.exists() and self._stamp() != stamp:
                self.delete()
            if self._db is None:
                self._connect().executescript(_SCHEMA)
                self._connect().execute("INSERT INTO stamp VALUES (?, ?, ?)", [stamp, *Position()])
                self._connect().commit()
            row = self._connect().execute("SELECT position, fingerprint FROM stamp").fetchone()
            return Position(*row)

    def add(
        self,
        rows: Iterable[Sequence[object]],
        terms: Mapping[int, str],
        deaths: Mapping[int, int],
        position: Position,
    ) -> None:
        """Add versions' `docs` rows and terms, and mark when earlier ones died, all at once."""
        with _reporting(), self._connect() as db:
            db.execute("BEGIN")
            db.executemany("INSERT INTO docs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
            db.executemany("INSERT INTO terms (rowid, text) VALUES (?, ?)", terms.items())
            ends = [(rev, version) for version, rev in deaths.items()]
            db.executemany("UPDATE docs SET died = ? WHERE id = ?", ends)
            db.execute("UPDATE stamp SET position = ?, fingerprint = ?", position)

    def dead(self) -> list[Lifetime]:
        """List the versions in the index that the head no longer has."""
        sql = "SELECT id, born, died FROM docs INDEXED BY dead_docs WHERE died IS NOT NULL"
        with _reporting():
            return list(map(Lifetime._make, self._connect().execute(sql)))

    def remove(self, terms: Mapping[int, str]) -> None:
        """Remove versions. FTS5 keeps no copy of their terms, so it must be given them again."""
        with _reporting(), self._connect() as db:
            db.execute("BEGIN")
            db.executemany("DELETE FROM docs WHERE id = ?", zip(terms))
            sql = "INSERT INTO terms (terms, rowid, text) VALUES ('delete', ?, ?)"
            db.executemany(sql, terms.items())

    def count(self) -> int:
        """Count the versions in the index."""
        with _reporting():
            return int(self._connect().execute("SELECT count(*) FROM docs").fetchone()[0])

    def compact(self) -> None:
        """Rewrite the terms, without the markers that removed versions leave among them."""
        with _reporting():
            self._connect().execute("INSERT INTO terms (terms) VALUES ('optimize')")

    def rows(self) -> Iterator[list[Any]]:
        """Yield all the `docs` rows in order of id, a few thousand at a time."""
        with _reporting():
            cursor = self._connect().execute("SELECT * FROM docs ORDER BY id")
            while rows := cursor.fetchmany(_ROWS_AT_ONCE):
                yield rows

    def occurrences(self, term: str, offset_bits: int) -> str:
        """Return every occurrence of a term, as numbers with commas between.

        Each number is a version's id shifted left by `offset_bits`, plus the term's position. One
        string is far quicker to fetch than a Python tuple for each occurrence.
        """
        sql = "SELECT group_concat(doc << ? | offset) FROM occurrences WHERE term = ?"
        with _reporting():
            return self._connect().execute(sql, [offset_bits, term]).fetchone()[0] or ""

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
def _reporting() -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        raise IndexUnusable(str(error)) from None
