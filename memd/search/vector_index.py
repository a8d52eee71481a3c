"""The vector index: each version's chunks embedded, on disk and in memory.

It knows nothing of who may see what. It says how near every version is to a query, and ranking
takes the visible ones from the keyword index's corpus.
"""

import hashlib
import threading
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import trio

from memd.ranking import chunks
from memd.ranking.vectors import Embedded, Matrix, Meaning
from memd.records import Record
from memd.search.encoder import Encoder
from memd.store.base import NEVER
from memd.store.index_file import IndexUnusable, Lifetime, Position
from memd.store.vectors import ChunkRow, VectorsFile
from memd.store.versions import Version

_PENDING_VECTORS_KEPT = 512
_REMOVALS_TOLERATED = 50


class _Prepared(NamedTuple):
    """Some versions, their chunks, and the chunks' vectors by digest."""

    versions: Sequence[Version]
    chunks: list[ChunkRow]
    vectors: dict[bytes, bytes]


class VectorIndex:
    """An `Index` of the vectors that one model gives each version."""

    batch_size = 32
    # A purge waits for the batch that is being embedded, so this is about a second's work.
    batch_chars = 100 * chunks.CHUNK_CHARS

    def __init__(self, path: Path, encoder: Encoder) -> None:
        self._file = VectorsFile(path)
        self._encoder = encoder
        self._embed_pending = lru_cache(_PENDING_VECTORS_KEPT)(encoder.embed)
        # `prepare` reads the file while a search may be loading the matrix from it.
        self._reading = threading.Lock()
        # Loaded by the first search, and from then on extended together with the file.
        self._matrix: Matrix | None = None
        self._removed = 0
        self._is_swept = False

    def open(self, journal_identity: str) -> Position:
        """Open the file, and return how far it has followed the journal."""
        self._matrix, self._is_swept = None, False
        position = self._file.open(self._encoder.fingerprint)
        if self._file.source() == (source := f"{journal_identity} {chunks.VERSION}"):
            return position
        self._file.start_again(source)
        return Position()

    def prepare(self, versions: Sequence[Version]) -> _Prepared:
        """Embed those of some versions' chunks that have no vector yet."""
        rows, vectors = set(), {}
        for version in versions:
            for start, text in self._readable(version.record) if version.record else ():
                trio.from_thread.check_cancelled()
                digest = _digest_of(text)
                rows.add(ChunkRow(version.id, start, digest))
                if digest not in vectors:
                    with self._reading:
                        stored = self._file.vector(digest)
                    vectors[digest] = self._checked(stored) if stored else self._encoder.embed(text)
        return _Prepared(versions, sorted(rows), vectors)

    def add(self, prepared: _Prepared, deaths: Mapping[int, int], position: Position) -> None:
        """Store some new versions' vectors, and record the revisions at which earlier ones died."""
        versions, rows, vectors = prepared
        docs = [(v.id, v.born, None if v.died == NEVER else v.died) for v in versions]
        self._file.add(docs, rows, vectors, deaths, position)
        if self._matrix is not None:
            self._matrix.add([Embedded(r.version, r.start, vectors[r.digest]) for r in rows])

    def dead(self) -> list[Lifetime]:
        """List the indexed versions that the head no longer has."""
        return self._file.dead()

    def remove(self, versions: Sequence[Version]) -> None:
        """Take out versions that no snapshot sees. They stay in the matrix for now."""
        self._file.remove([version.id for version in versions])
        self._removed += len(versions)

    def compact(self) -> None:
        """Delete the vectors of an earlier journal, and drop the matrix if much of it is dead."""
        if not self._is_swept:
            self._file.sweep()
            self._is_swept = True
        if self._removed > _REMOVALS_TOLERATED and self._removed > self._file.count() // 2:
            self._matrix, self._removed = None, 0

    def erase(self, records: Iterable[Record]) -> None:
        """Erase these records' vectors, and close. The others' are kept, to be listed again."""
        self._embed_pending.cache_clear()
        self._matrix = None
        texts = (chunk.text for record in records for chunk in chunks.chunks_of(record))
        try:
            self._file.open(self._encoder.fingerprint)
            self._file.erase(map(_digest_of, texts))
        except IndexUnusable:
            self._file.delete()

    def delete(self) -> None:
        """Drop the file, and all that was loaded from it."""
        self._embed_pending.cache_clear()
        self._matrix = None
        self._file.delete()

    def close(self) -> None:
        """Close the file."""
        self._file.close()

    def compare(self, texts: Sequence[str], pending: Sequence[Record]) -> Meaning:
        """Measure every version, and some pending records, against the nearest of some texts."""
        queries = list(map(self._encoder.embed, texts))
        unpublished = Matrix()
        unpublished.add(
            [
                Embedded(number, start, self._embed_pending(text))
                for number, record in enumerate(pending)
                for start, text in self._readable(record)
            ]
        )
        floor = self._encoder.floor
        return Meaning(self._loaded().compare(queries, floor), unpublished.compare(queries, floor))

    def _readable(self, record: Record) -> list[chunks.Chunk]:
        """List the chunks worth embedding. One of only unknown letters is near to any odd word."""
        return [c for c in chunks.chunks_of(record) if self._encoder.can_read_any_of(c.text)]

    def _loaded(self) -> Matrix:
        if self._matrix is None:
            matrix = Matrix()
            with self._reading:
                for rows in self._file.chunks():
                    matrix.add([Embedded(v, at, self._checked(vector)) for v, at, vector in rows])
            self._matrix = matrix
        return self._matrix

    def _checked(self, stored: object) -> bytes:
        if not isinstance(stored, bytes) or len(stored) != self._encoder.dimensions:
            raise IndexUnusable("a vector is missing or damaged")
        return stored


def _digest_of(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()
