"""Cutting a record into the texts that are embedded. A record is as near as its nearest one."""

from collections.abc import Iterator
from typing import NamedTuple

from memd.records import Note, Record

# Raise this with any change to how a record is cut, or which of its chunks are embedded.
VERSION = 2
CHUNK_CHARS = 500

# A chunk ends at the best kind of break that there is in its second half.
_BREAKS = ("\n\n", "\n", ". ", "。", " ")


class Chunk(NamedTuple):
    """A text to embed, and where it starts in its record's text. Labels count as its start."""

    start: int
    text: str


def chunks_of(record: Record) -> list[Chunk]:
    """List a record's chunks: its text in pieces, its cues, and a note's topic and summary."""
    labels = [", ".join(record.cues)]
    if isinstance(record, Note):
        labels.append(f"{record.topic.replace('-', ' ')}: {record.summary}")
    return [*pieces_of(record.text), *(Chunk(0, text) for text in labels if text)]


def pieces_of(text: str) -> Iterator[Chunk]:
    """Cut a text into pieces of at most `CHUNK_CHARS`, leaving out the blank ones."""
    start = 0
    while start < len(text):
        end = _end_of_piece(text, start)
        if piece := text[start:end].strip():
            yield Chunk(text.index(piece[0], start), piece)
        start = end


def _end_of_piece(text: str, start: int) -> int:
    limit = start + CHUNK_CHARS
    if limit < len(text):
        for mark in _BREAKS:
            if (at := text.rfind(mark, start + CHUNK_CHARS // 2, limit)) >= 0:
                return at + len(mark)
    return limit
