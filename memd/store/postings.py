"""The search index: terms in FTS5, in a database of its own.

For each version it has a row in `docs`, its `terms` for ranking, and its `grams` for finding
substrings. Reading every row is too slow for the first search after a start, so `blocks` has them
again, packed by ranges of ids. Any change to a row empties its block. A few blocks may stay empty,
and are read from `docs`, so that a publish needn't pack any.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec

from memd.ranking.blocks import Block, Row, block_of
from memd.ranking.grams import Clue
from memd.store.index_file import IndexFile, Position, reporting

_IDS_IN_A_BLOCK = 512
_EMPTY_BLOCKS_TOLERATED = 3
_SCHEMA = f"""
CREATE TABLE docs (
    id INTEGER PRIMARY KEY, born, died, memory, agent_key, topic,
    topic_end, cue_start, body_start, length
);
CREATE VIRTUAL TABLE terms USING fts5(
    text, content = '', columnsize = 0, tokenize = "ascii tokenchars '.+#'"
);
CREATE VIRTUAL TABLE occurrences USING fts5vocab(terms, instance);
CREATE VIRTUAL TABLE grams USING fts5(
    text, content = '', columnsize = 0, detail = none,
    tokenize = "ascii tokenchars '!#$%&()*+,-./:;<=>?@[\\]^_`{{|}}~'"
);
CREATE TABLE blocks (number INTEGER PRIMARY KEY, packed BLOB);
CREATE INDEX empty_blocks ON blocks (number) WHERE packed IS NULL;
CREATE TRIGGER doc_added AFTER INSERT ON docs
    BEGIN REPLACE INTO blocks VALUES (new.id / {_IDS_IN_A_BLOCK}, NULL); END;
CREATE TRIGGER doc_changed AFTER UPDATE ON docs
    BEGIN REPLACE INTO blocks VALUES (old.id / {_IDS_IN_A_BLOCK}, NULL); END;
CREATE TRIGGER doc_removed AFTER DELETE ON docs
    BEGIN REPLACE INTO blocks VALUES (old.id / {_IDS_IN_A_BLOCK}, NULL); END;
"""

_decode_block = msgspec.msgpack.Decoder(Block).decode


class Tokens(NamedTuple):
    """A version's terms and its grams, each with spaces between."""

    id: int
    terms: str
    grams: str


class PostingsFile(IndexFile):
    """The search index's database."""

    layout = 4
    schema = _SCHEMA

    def add(
        self,
        rows: Iterable[Row],
        tokens: Sequence[Tokens],
        deaths: Mapping[int, int],
        position: Position,
    ) -> None:
        """Add versions' `docs` rows and tokens, and mark when earlier ones died, all at once."""
        with self._transaction() as db:
            db.executemany("INSERT INTO docs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
            sql = "INSERT INTO {} (rowid, text) VALUES (?, ?)"
            db.executemany(sql.format("terms"), ((t.id, t.terms) for t in tokens))
            db.executemany(sql.format("grams"), ((t.id, t.grams) for t in tokens))
            self._move_on(deaths, position)
            self._fill_blocks()

    def remove(self, tokens: Sequence[Tokens]) -> None:
        """Remove versions. FTS5 keeps no copy of their tokens, so it must be given them again."""
        with self._transaction() as db:
            db.executemany("DELETE FROM docs WHERE id = ?", ((t.id,) for t in tokens))
            sql = "INSERT INTO {0} ({0}, rowid, text) VALUES ('delete', ?, ?)"
            db.executemany(sql.format("terms"), ((t.id, t.terms) for t in tokens))
            db.executemany(sql.format("grams"), ((t.id, t.grams) for t in tokens))
            self._fill_blocks()

    def compact(self) -> None:
        """Rewrite the tokens, without the markers that removed versions leave among them."""
        with reporting():
            self._connect().execute("INSERT INTO terms (terms) VALUES ('optimize')")
            self._connect().execute("INSERT INTO grams (grams) VALUES ('optimize')")

    def blocks(self) -> list[Block]:
        """Return all the `docs` rows, in order of id."""
        with reporting():
            stored = self._connect().execute("SELECT number, packed FROM blocks ORDER BY number")
            return [_decode_block(packed) if packed else self._pack(n) for n, packed in stored]

    def fitting(self, clues: Sequence[Clue]) -> str:
        """Return the ids of the versions whose grams fit any of the clues, with commas between."""
        match = " OR ".join(map(_expression, clues))
        sql = "SELECT group_concat(rowid) FROM grams WHERE grams MATCH ?"
        with reporting():
            return self._connect().execute(sql, [match]).fetchone()[0] or ""

    def occurrences(self, term: str, offset_bits: int) -> str:
        """Return every occurrence of a term, as numbers with commas between.

        Each number is a version's id shifted left by `offset_bits`, plus the term's position. One
        string is far quicker to fetch than a Python tuple for each occurrence.
        """
        sql = "SELECT group_concat(doc << ? | offset) FROM occurrences WHERE term = ?"
        with reporting():
            return self._connect().execute(sql, [offset_bits, term]).fetchone()[0] or ""

    def _fill_blocks(self) -> None:
        """Pack the empty blocks again, if there are too many. Those with no rows are dropped."""
        db = self._connect()
        empty = db.execute("SELECT number FROM blocks WHERE packed IS NULL").fetchall()
        if len(empty) <= _EMPTY_BLOCKS_TOLERATED:
            return
        for (number,) in empty:
            block = self._pack(number)
            if block.ids:
                packed = msgspec.msgpack.encode(block)
                db.execute("UPDATE blocks SET packed = ? WHERE number = ?", [packed, number])
            else:
                db.execute("DELETE FROM blocks WHERE number = ?", [number])

    def _pack(self, number: int) -> Block:
        first = number * _IDS_IN_A_BLOCK
        sql = "SELECT * FROM docs WHERE id >= ? AND id < ? ORDER BY id"
        rows = self._connect().execute(sql, [first, first + _IDS_IN_A_BLOCK])
        return block_of(list(map(Row._make, rows)))


def _expression(clue: Clue) -> str:
    """Write a clue as an FTS5 query. A gram has no quotes, so it is only text between two."""
    wanted = [f'"{gram}"' for gram in clue.grams] + [f'"{start}"*' for start in clue.prefixes]
    return f"({' AND '.join(wanted)})"
