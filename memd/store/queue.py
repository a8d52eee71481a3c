"""The pending queue: changes that have been acknowledged, and wait to be published."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

import msgspec

from memd.records import Change, Edit, Ref
from memd.rules.budgets import Pool, Size, growth
from memd.store.table import NEVER, Table, encode

_decode_edit = msgspec.json.Decoder(Edit).decode


class Staged(NamedTuple):
    """A pending edit, with the id of the head version that it was staged on."""

    edit: Edit
    onto: int | None


class Queue(Table):
    def length(self, session: str) -> int | None:
        """How many changes a session has pending, or None if it isn't open."""
        count: int | None = self._value(
            "SELECT pending FROM sessions WHERE id = ? AND result IS NULL", session
        )
        return count

    def total(self) -> int:
        return (
            self._value("SELECT count(*) FROM (SELECT DISTINCT session, change FROM pending)") or 0
        )

    def add(
        self, session: str, number: int, action: str, staged: Iterable[Staged], first_seq: int
    ) -> None:
        """Stage a session's change number `number`, whose ledger rows start at `first_seq`."""
        self._db.executemany(
            "INSERT INTO pending VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                (seq, session, number, action, *edit.ref, onto, *_claim(edit), encode(edit))
                for seq, (edit, onto) in enumerate(staged, first_seq)
            ),
        )
        self._run("UPDATE sessions SET pending = ? WHERE id = ?", number, session)

    def newest_first(self, session: str, ref: Ref) -> Iterator[Staged]:
        rows = self._run(
            "SELECT edit, onto FROM pending INDEXED BY pending_by_key WHERE session = ?1 AND "
            "key = ?4 AND key = ?4 COLLATE BINARY AND memory = ?2 AND kind = ?3 ORDER BY seq DESC",
            session,
            *ref,
        )
        return (Staged(_decode_edit(edit), onto) for edit, onto in rows)

    def refs(self, session: str) -> list[Ref]:
        rows = self._run(
            "SELECT memory, kind, key FROM pending WHERE session = ? ORDER BY seq", session
        )
        return list(dict.fromkeys(Ref(*row) for row in rows))

    def topics_like(self, session: str, memory: str, topic: str) -> list[str]:
        rows = self._run(
            "SELECT key FROM pending INDEXED BY pending_by_key WHERE session = ?1 AND key = ?3 "
            "AND key != ?3 COLLATE BINARY AND memory = ?2 AND kind = 'note'",
            *(session, memory, topic),
        )
        return [key for (key,) in rows]

    def claims(self, pool: Pool, session: str | None) -> tuple[Size, Size]:
        """What this session's pending changes add to a pool, and what all others reserve."""
        own = reserved = Size()
        # Room that an edit frees is no longer its to give once the head has moved on.
        for owner, *size in self._run(
            "SELECT session, sum(records), sum(units), sum(bytes) FROM pending "
            "INDEXED BY pending_by_pool WHERE memory = ? AND pool = ? AND "
            "(units > 0 OR bytes > 0 OR onto IS NULL OR NOT EXISTS (SELECT 1 FROM versions "
            f"WHERE id = onto AND died BETWEEN born + 1 AND {NEVER - 1})) GROUP BY session, change",
            *pool,
        ):
            if owner == session:
                own = own.plus(Size(*size))
            else:
                reserved = reserved.plus(Size(*(max(0, amount) for amount in size)))
        return own, reserved

    def changes(self, session: str) -> Iterator[tuple[Change, list[int]]]:
        """A session's changes in order, each with its edits' rows in the ledger."""
        seqs = self._run("SELECT seq FROM pending WHERE session = ?", session).fetchall()
        sql = "SELECT change, action, seq, edit FROM pending WHERE seq = ?"
        rows = (self._row(sql, seq) for (seq,) in sorted(seqs))
        for (_, action), group in groupby(rows, key=lambda row: row[:2]):
            edits = [(seq, _decode_edit(edit)) for _, _, seq, edit in group]
            yield Change(action, [edit for _, edit in edits]), [seq for seq, _ in edits]

    def clear(self, session: str) -> None:
        self._run("DELETE FROM pending WHERE session = ?", session)
        self._run("UPDATE sessions SET pending = 0 WHERE id = ?", session)

    def edits_of(self, kind: str, key: str) -> list[Edit]:
        """Every session's pending edits of the records with this key."""
        sql = "SELECT edit FROM pending WHERE kind = ? AND key = ? COLLATE BINARY"
        return [_decode_edit(edit) for (edit,) in self._run(sql, kind, key)]

    def erase(self, ref: Ref) -> None:
        sql = (
            "SELECT seq, session, change, action, edit FROM pending "
            "WHERE memory = ? AND kind = ? AND key = ? COLLATE BINARY"
        )
        for seq, session, change, action, edit in self._run(sql, *ref).fetchall():
            self._run("DELETE FROM pending WHERE seq = ?", seq)
            if Change(action, [_decode_edit(edit)]).rests_on(ref):
                self._run("DELETE FROM pending WHERE session = ? AND change = ?", session, change)
        # The count is also the next change's number, so close up any gap that this left.
        for (session,) in self._run("SELECT id FROM sessions WHERE pending > 0").fetchall():
            sql = "SELECT DISTINCT change FROM pending WHERE session = ? ORDER BY change"
            numbers = self._run(sql, session).fetchall()
            self._db.executemany(
                "UPDATE pending SET change = ? WHERE session = ? AND change = ?",
                ((new, session, old) for new, (old,) in enumerate(numbers, 1) if new != old),
            )
            self._run("UPDATE sessions SET pending = ? WHERE id = ?", len(numbers), session)


def _claim(edit: Edit) -> tuple[object, ...]:
    """No call moves a record from one pool to another, so an edit has one claim at most."""
    for pool, size in growth([edit]).items():
        if any(size):
            return pool.name, *size
    return None, *Size()
