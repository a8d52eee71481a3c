"""The search index: terms in FTS5, in a database of its own.

It is derived from the journal, so it is never repaired or migrated, only deleted and rebuilt.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from memd.store import database

_SCHEMA = """
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE stamp (stamp TEXT);
CREATE TABLE docs (
    id INTEGER PRIMARY KEY, previous, born, memory, agent_key, topic, topic_end, body_start, length
);
CREATE VIRTUAL TABLE terms USING fts5(
    text, content = '', columnsize = 0, tokenize = "ascii tokenchars '.+#'"
);
CREATE VIRTUAL TABLE occurrences USING fts5vocab(terms, instance);
"""
_ROWS_AT_ONCE = 5000


class IndexUnusable(Exception):
    """The index is damaged, the disk is full, or this SQLite has no FTS5."""


class PostingsFile:
    """The search index's database. A failure to read or write it raises `IndexUnusable`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._db: sqlite3.Connection | None = None

    def open(self, stamp: str) -> int:
        """Open the index, and return the id of the last version in it, or 0 if it is empty.

        `stamp` identifies the journal and the tokeniser. An index that was built with another stamp
        is deleted, and starts again empty.
        """
        with _reporting():
            self.close()
            if self._path.exists() and self._stamp() != stamp:
                self.delete()
            if self._db is None:
                self._connect().executescript(_SCHEMA)
                self._connect().execute("INSERT INTO stamp VALUES (?)", [stamp])
                self._connect().commit()
            return self._connect().execute("SELECT max(id) FROM docs").fetchone()[0] or 0

    def add(self, rows: Iterable[Sequence[object]], terms: Iterable[tuple[int, str]]) -> None:
        """Add versions' `docs` rows and their terms, in one transaction."""
        with _reporting(), self._connect() as db:
            db.execute("BEGIN")
            db.executemany("INSERT INTO docs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
            db.executemany("INSERT INTO terms (rowid, text) VALUES (?, ?)", terms)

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
