"""Chunks' vectors in memory, and how near each record comes to a query's.

Vectors are int8. Their products are whole numbers small enough for float32 to add exactly, so a
cosine doesn't depend on which other vectors are in the matrix, or on the order of the additions.
That keeps a snapshot's scores frozen while the matrix grows.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memd.ranking.corpus import Floats, Ints

Vector = NDArray[np.int8]

# This many rows are turned into floats at once, which fit in the processor's cache.
_BLOCK_ROWS = 256


class Embedded(NamedTuple):
    """One chunk: its version's id, where it starts in the text, and its vector's bytes."""

    version: int
    start: int
    vector: bytes


class Nearest(NamedTuple):
    """A record's chunk that is nearest to a query."""

    cosine: float
    start: int


def quantize(vector: NDArray[np.floating]) -> bytes:
    """Scale a vector to fill the range of int8, which keeps its direction, and return its bytes."""
    largest = float(np.abs(vector).max()) or 1.0
    return np.rint(vector * (127 / largest)).astype(np.int8).tobytes()


class Nearness:
    """The cosine between a query and each chunk of a matrix, to be asked for by version."""

    def __init__(self, versions: Ints, bounds: Ints, starts: Ints, cosines: Floats) -> None:
        self._versions, self._bounds, self._starts = versions, bounds, starts
        self._cosines = cosines

    def cosines(self, versions: Ints, missing: float = 0) -> Floats:
        """Return each version's best cosine, or `missing` for one that isn't in the matrix."""
        if not len(self._versions):
            return np.full(len(versions), missing, np.float32)
        best: Floats = self._cosines
        if len(best) > len(self._versions):
            best = np.maximum.reduceat(best, self._bounds[:-1])
        if np.array_equal(versions, self._versions):
            return best
        at = np.searchsorted(self._versions, versions).clip(max=len(best) - 1)
        return np.where(self._versions[at] == versions, best[at], np.float32(missing))

    def nearest(self, version: int) -> Nearest:
        """Return a version's nearest chunk."""
        at = int(np.searchsorted(self._versions, version))
        if at == len(self._versions) or self._versions[at] != version:
            return Nearest(0.0, 0)
        first, end = self._bounds[at : at + 2]
        row = first + self._cosines[first:end].argmax()
        return Nearest(float(self._cosines[row]), int(self._starts[row]))


class Meaning(NamedTuple):
    """How near a query is to the published versions, and to some pending records by number."""

    published: Nearness
    pending: Nearness


class Matrix:
    """Chunks' vectors, in the order of their versions' ids. Rows are only ever added."""

    def __init__(self) -> None:
        self._blocks: list[Vector] = []
        self._lengths: Floats = np.zeros(0, np.float32)
        self._starts: Ints = np.zeros(0, np.int64)
        self._versions: Ints = np.zeros(0, np.int64)
        # Each version's first row, and then the number of rows.
        self._bounds: Ints = np.zeros(1, np.int64)

    def add(self, chunks: Sequence[Embedded]) -> None:
        """Add all the chunks of some versions, whose ids rise from above those already added."""
        if not chunks:
            return
        rows = _as_rows([chunk.vector for chunk in chunks])
        versions, counts = np.unique([chunk.version for chunk in chunks], return_counts=True)
        self._versions = np.concatenate([self._versions, versions])
        self._bounds = np.concatenate([self._bounds, self._bounds[-1] + np.cumsum(counts)])
        self._starts = np.concatenate([self._starts, [chunk.start for chunk in chunks]])
        self._lengths = np.concatenate([self._lengths, _lengths(rows)])
        rows = np.concatenate([*self._blocks[-1:], rows])
        starts = range(0, len(rows), _BLOCK_ROWS)
        self._blocks[-1:] = [rows[start : start + _BLOCK_ROWS].copy() for start in starts]

    def compare(self, queries: Sequence[bytes], floor: float) -> Nearness:
        """Measure each chunk against the nearest of a query's vectors.

        Cosines are rescaled so that `floor` becomes 0, and 1 stays 1.
        """
        query = _as_rows(queries)
        columns = query.T.astype(np.float32)
        products = np.concatenate(
            [columns[:0], *(block.astype(np.float32) @ columns for block in self._blocks)]
        )
        cosines = (products / _lengths(query)).max(axis=1) / self._lengths
        rescaled = (cosines - np.float32(floor)) / np.float32(1 - floor)
        return Nearness(self._versions, self._bounds, self._starts, rescaled)


def _as_rows(vectors: Sequence[bytes]) -> Vector:
    return np.frombuffer(b"".join(vectors), np.int8).reshape(len(vectors), -1)


def _lengths(rows: Vector) -> Floats:
    """Return each row's length, or 1 for a row of zeros, so that it can be divided by."""
    lengths: Floats = np.linalg.norm(rows.astype(np.float32), axis=1).clip(min=1)
    return lengths
