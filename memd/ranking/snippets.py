"""Choosing the passage to show for a match."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

Occurrence = tuple[int, int, str]

_ELLIPSIS = "…"


class Snippet(NamedTuple):
    """The text to show, and the start and end of each match within it."""

    text: str
    highlights: list[tuple[int, int]]


def snippet(
    text: str, found: Sequence[Occurrence], weights: Mapping[str, float], size: int, near: int = 0
) -> Snippet:
    """Cut out the part of a text that has the most heavily weighted matches.

    The result has at most `size` characters, ellipses included. `found` must be in order. With no
    match, the part starts at `near`.
    """
    start, end = 0, len(text)
    if end > size:
        room = max(1, size - 2 * len(_ELLIPSIS))
        first, last = _best_run(found, weights, room) if found else (near, near)
        start, end = _widen(text, first, last, room)
    before = _ELLIPSIS if start and size > 2 else ""
    after = _ELLIPSIS if end < len(text) and size > 2 else ""
    highlights: list[tuple[int, int]] = []
    for i, j, _ in found:
        if start <= i < end:
            i, j = i - start + len(before), min(j, end) - start + len(before)
            if highlights and i <= highlights[-1][1]:
                i, earlier_end = highlights.pop()
                j = max(j, earlier_end)
            highlights.append((i, j))
    return Snippet(before + text[start:end] + after, highlights)


def _best_run(
    found: Sequence[Occurrence], weights: Mapping[str, float], room: int
) -> tuple[int, int]:
    """Return the span of the matches that fit in `room` and cover the most of the query."""
    best, best_weight, weight, first = (0, 0), 0.0, 0.0, 0
    inside = defaultdict[str, int](int)
    for last, (_, end, term) in enumerate(found):
        weight += 0 if inside[term] else weights[term]
        inside[term] += 1
        while first < last and end - found[first][0] > room:
            leaving = found[first][2]
            inside[leaving] -= 1
            weight -= 0 if inside[leaving] else weights[leaving]
            first += 1
        if weight > best_weight + 1e-9:
            best, best_weight = (found[first][0], min(end, found[first][0] + room)), weight
    return best


def _widen(text: str, first: int, last: int, room: int) -> tuple[int, int]:
    """Add context, starting at a line and stopping between words where it can."""
    spare = room - (last - first)
    line_start = text.rfind("\n", 0, first) + 1
    start = line_start
    if first - line_start > spare:
        start = min(first - spare // 3, len(text) - room)
        start = text.find(" ", start, first) + 1 or start
    end = min(len(text), start + room)
    if end < len(text) and (gap := max(text.rfind(c, last, end + 1) for c in " \n")) > end - 20:
        end = max(gap, last, start + 1)
    return start, end
