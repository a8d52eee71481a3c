"""What ranking knows about each version: as a row, and packed with others by column.

A corpus is loaded from blocks, which takes no step of Python for each version.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

# The revision at which a block has the head's versions die.
_NEVER = 2**31 - 1
_NUMBER = np.dtype("<i4")


class Row(NamedTuple):
    """What ranking needs to know about a version."""

    id: int
    born: int
    # None while the head has it.
    died: int | None
    memory: str
    agent_key: str
    # None for an entry.
    topic: str | None
    topic_end: int
    cue_start: int
    body_start: int
    length: int


class Block(Struct, array_like=True):
    """Some rows, by column. Each column of numbers is the bytes of an array: see `unpack`."""

    ids: bytes
    born: bytes
    died: bytes
    # Each is an index into `audiences`, which has the pairs of a memory and an agent key.
    audience: bytes
    audiences: list[tuple[str, str]]
    topics: list[str | None]
    is_note: bytes
    topic_end: bytes
    cue_start: bytes
    body_start: bytes
    body_length: bytes


def block_of(rows: Sequence[Row]) -> Block:
    """Pack some rows."""
    audiences: dict[tuple[str, str], int] = {}
    audience = [audiences.setdefault((row.memory, row.agent_key), len(audiences)) for row in rows]
    return Block(
        ids=_pack([row.id for row in rows]),
        born=_pack([row.born for row in rows]),
        died=_pack([row.died or _NEVER for row in rows]),
        audience=_pack(audience),
        audiences=list(audiences),
        topics=[row.topic for row in rows],
        is_note=_pack([row.topic is not None for row in rows]),
        topic_end=_pack([row.topic_end for row in rows]),
        cue_start=_pack([row.cue_start for row in rows]),
        body_start=_pack([row.body_start for row in rows]),
        body_length=_pack([row.length - row.body_start for row in rows]),
    )


def unpack(*columns: bytes) -> NDArray[np.int32]:
    """Return the numbers in these columns, one after another, as a read-only array."""
    return np.frombuffer(b"".join(columns), _NUMBER)


def _pack(numbers: Sequence[int]) -> bytes:
    return np.array(numbers, _NUMBER).tobytes()
