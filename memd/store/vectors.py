"""The vectors of records' chunks, in a database of its own.

Vectors are slow to make, so each is kept under a hash of its text, apart from the list of which
version has which. An unchanged chunk of an edited note is then not embedded again, and when the
journal is replaced only that list starts afresh.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby, islice
from operator import itemgetter
from typing import Any, NamedTuple

from memd.store.index_file import IndexFile, Position, reporting

_VERSIONS_AT_ONCE = 2000
_UNLISTED = "NOT EXISTS (SELECT 1 FROM chunks WHERE chunks.digest = vectors.digest)"


class ChunkRow(NamedTuple):
    """One chunk of a version: where it starts in the text, and the hash of what it says."""

    version: int
    start: int
    digest: bytes


class VectorsFile(IndexFile):
    """The database of one model's vectors."""

    layout = 1
    schema = """
    CREATE TABLE docs (id INTEGER PRIMARY KEY, born, died);
    CREATE TABLE chunks (version, start, digest, PRIMARY KEY (version, start, digest))
        WITHOUT ROWID;
    CREATE INDEX chunks_by_digest ON chunks (digest);
    CREATE TABLE vectors (digest BLOB PRIMARY KEY, vector BLOB);
    -- What `docs` and `chunks` were made from.
    CREATE TABLE source (source TEXT);
    """

    def source(self) -> str | None:
        """Return what `start_again` was last given."""
        with reporting():
            row = self._connect().execute("SELECT source FROM source").fetchone()
        return str(row[0]) if row else None

    def start_again(self, source: str) -> None:
        """Forget every version, and keep the vectors."""
        with self._transaction() as db:
            for table in ("docs", "chunks", "source"):
                db.execute(f"DELETE FROM {table}")
            db.execute("INSERT INTO source VALUES (?)", [source])
            self._move_on({}, Position())

    def vector(self, digest: bytes) -> bytes | None:
        """Return the vector of the text with this hash, if it has been made."""
        sql = "SELECT max(vector) FROM vectors WHERE digest = ?"
        with reporting():
            vector: bytes | None = self._connect().execute(sql, [digest]).fetchone()[0]
            return vector

    def add(
        self,
        docs: Iterable[tuple[int, int, int | None]],
        chunks: Iterable[ChunkRow],
        vectors: Mapping[bytes, bytes],
        deaths: Mapping[int, int],
        position: Position,
    ) -> None:
        """Add versions with their chunks and vectors, and mark when earlier ones died."""
        with self._transaction() as db:
            db.executemany("INSERT INTO docs VALUES (?, ?, ?)", docs)
            db.executemany("INSERT INTO chunks VALUES (?, ?, ?)", chunks)
            db.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", vectors.items())
            self._move_on(deaths, position)

    def remove(self, versions: Sequence[int]) -> None:
        """Remove versions, and the vectors that no other version has."""
        with self._transaction() as db:
            for version in versions:
                sql = "SELECT digest FROM chunks WHERE version = ?"
                digests = db.execute(sql, [version]).fetchall()
                db.execute("DELETE FROM docs WHERE id = ?", [version])
                db.execute("DELETE FROM chunks WHERE version = ?", [version])
                db.executemany(f"DELETE FROM vectors WHERE digest = ? AND {_UNLISTED}", digests)

    def sweep(self) -> None:
        """Delete all the vectors that no version has. Only `start_again` leaves any."""
        with self._transaction() as db:
            db.execute(f"DELETE FROM vectors WHERE {_UNLISTED}")

    def erase(self, digests: Iterable[bytes]) -> None:
        """Overwrite these vectors, forget every version, and close the file to drop its log."""
        self.start_again("")
        with self._transaction() as db:
            db.executemany("DELETE FROM vectors WHERE digest = ?", zip(digests))
        with reporting():
            self.close()

    def chunks(self) -> Iterator[list[Any]]:
        """Yield every chunk's version, start and vector, for a few thousand versions at a time."""
        sql = (
            "SELECT version, start, vector FROM chunks LEFT JOIN vectors USING (digest) "
            "ORDER BY version, start, digest"
        )
        with reporting():
            versions = groupby(self._connect().execute(sql), itemgetter(0))
            while some := [row for _, rows in islice(versions, _VERSIONS_AT_ONCE) for row in rows]:
                yield some
