"""Comparing two texts by line, in bounded time."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

# difflib's time grows with the product of the lengths. Past this, what differs is one hunk.
_MOST_PAIRS = 1500 * 1500


class Hunk(NamedTuple):
    """Lines that take the place of old[start:end]."""

    start: int
    end: int
    lines: tuple[str, ...]


def hunks(old: Sequence[str], new: Sequence[str]) -> Iterator[Hunk]:
    """Yield the hunks that turn `old` into `new`, in order."""
    prefix = common_start(old, new)
    suffix = common_start(old[prefix:][::-1], new[prefix:][::-1])
    old, new = old[prefix : len(old) - suffix], new[prefix : len(new) - suffix]
    if len(old) * len(new) > _MOST_PAIRS:
        yield Hunk(prefix, prefix + len(old), tuple(new))
        return
    for tag, start, end, i, j in SequenceMatcher(None, old, new).get_opcodes():
        if tag != "equal":
            yield Hunk(prefix + start, prefix + end, tuple(new[i:j]))


def common_start(a: Sequence[str], b: Sequence[str]) -> int:
    """Return how many lines at the start of `a` and `b` are the same."""
    differing = (n for n, (x, y) in enumerate(zip(a, b, strict=False)) if x != y)
    return next(differing, min(len(a), len(b)))
