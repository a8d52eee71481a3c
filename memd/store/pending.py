"""The pending queue: changes that have been acknowledged, and wait to be published.

A write pays for each table that it touches. So the text as it was sent and the reply, which
outlast the change, stay in its rows here until publishing moves them to the session's tables.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import msgspec

from memd.records import Change, Edit, Record, Ref
from memd.rules.budgets import NOTHING, Pool, Size, growth_of
from memd.store.base import Table, encode, remembered
from memd.store.sessions import Reply, Seen

_decode_edit = msgspec.json.Decoder(Edit).decode
_decode_sent = msgspec.json.Decoder(Record | None).decode
_AS_STAGED = b""
_NO_CLAIM = None, *NOTHING
_NO_REPLY = None, None, None


class Staged(msgspec.Struct):
    """A pending edit, with the id of the head version that it was staged on."""

    edit: Edit
    onto: int | None
    # The text that the session knows, if the edit was one of the text.
    sent: Seen | None = None
    # Its row in the ledger, once it has one.
    seq: int = 0


class Claim(NamedTuple):
    """What a session's changes add to a pool, and the same with no credit for shrinkage."""

    net: Size = NOTHING
    growth: Size = NOTHING


class Queue(Table):
    def length(self, session: str) -> int:
        sql = "SELECT count(DISTINCT change) FROM pending WHERE session = ?"
        return int(self._value(sql, session))

    def has_any(self, session: str) -> bool:
        return bool(self._value("SELECT 1 FROM pending WHERE session = ?", session))

    def total(self) -> int:
        return int(self._value("SELECT count(DISTINCT change) FROM pending"))

    def add(self, session: str, action: str, staged: list[Staged], reply: Reply | None) -> None:
        first = staged[0]
        for each in staged:
            edit, claim = each.edit, _claim(each.edit)
            # Not through `_run`: what is remembered stands, unless the edit has a claim.
            self._db.execute(
                "INSERT INTO pending VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    *(each.seq, session, first.seq, action, *edit.ref, each.onto, *claim),
                    *(encode(edit), _encode_sent(each.sent, edit)),
                    *(reply if reply and each is first else _NO_REPLY),
                ),
            )
            if claim is not _NO_CLAIM:
                self.forget()

    def newest_first(self, session: str, ref: Ref) -> Iterator[Staged]:
        rows = self._run(
            "SELECT edit, onto, sent, seq FROM pending INDEXED BY pending_by_key "
            "WHERE session = ?1 AND key = ?4 AND key = ?4 COLLATE BINARY AND memory = ?2 "
            "AND kind = ?3 ORDER BY change DESC, seq DESC",
            *(session, *ref),
        )
        return (_staged(*row) for row in rows)

    def see(self, seq: int, record: Record) -> bool:
        """Note that the session has read this text on top of an edit, if that is still pending."""
        sql = "UPDATE pending SET sent = ? WHERE seq = ?"
        return bool(self._run(sql, encode(record), seq).rowcount)

    def reply(self, session: str, op: str) -> Reply | None:
        """A pending change's reply. Any other, a held write's too, is with its session."""
        if seq := self._ops_of(session).get(op):
            return Reply(*self._row("SELECT op, method, result FROM pending WHERE seq = ?", seq))
        return None

    def refs(self, session: str) -> list[Ref]:
        rows = self._run(
            "SELECT memory, kind, key FROM pending WHERE session = ? ORDER BY seq", session
        )
        return list(dict.fromkeys(Ref(*row) for row in rows))

    def topics_like(self, session: str, ref: Ref) -> list[str]:
        rows = self._run(
            "SELECT key FROM pending INDEXED BY pending_by_key WHERE session = ?1 AND key = ?4 "
            "AND key != ?4 COLLATE BINARY AND memory = ?2 AND kind = ?3",
            *(session, *ref),
        )
        return [key for (key,) in rows]

    @remembered
    def claims(self, pool: Pool, head: int) -> dict[str, Claim]:
        """Each session's claim on a pool."""
        claims: dict[str, Claim] = {}
        # Admission that an edit frees is no longer its to give once the head has moved on.
        for session, *size in self._run(
            "SELECT session, sum(records), sum(units), sum(bytes) FROM pending "
            "INDEXED BY pending_by_pool WHERE memory = ? AND pool = ? AND "
            "(units > 0 OR bytes > 0 OR onto IS NULL OR NOT EXISTS (SELECT 1 FROM versions "
            "WHERE id = onto AND died BETWEEN born + 1 AND ?)) GROUP BY change",
            *(*pool, head),
        ):
            earlier = claims.get(session, Claim())
            grown = Size(*(max(0, amount) for amount in size))
            claims[session] = Claim(earlier.net.plus(Size(*size)), earlier.growth.plus(grown))
        return claims

    def changes(self, session: str) -> Iterator[tuple[str, list[Staged]]]:
        """A session's changes in order: each one's action, and its edits."""
        seqs = self._run("SELECT seq FROM pending WHERE session = ?", session).fetchall()
        sql = "SELECT change, action, edit, onto, sent, seq FROM pending WHERE seq = ?"
        rows = (self._row(sql, seq) for (seq,) in sorted(seqs))
        for (_, action), group in groupby(rows, key=lambda row: row[:2]):
            yield action, [_staged(*row[2:]) for row in group]

    def clear(self, session: str) -> None:
        self._release_replies("session = ?", session)
        self._run("DELETE FROM pending WHERE session = ?", session)

    def edits_of(self, kind: str, key: str) -> list[Edit]:
        """Every session's pending edits of the records with this key."""
        sql = "SELECT edit FROM pending WHERE kind = ? AND key = ? COLLATE BINARY"
        return [_decode_edit(edit) for (edit,) in self._run(sql, kind, key)]

    def erase(self, ref: Ref) -> None:
        """Afterwards, every reply that could quote the record is in the sessions' table."""
        self._release_replies("true")
        self._run("UPDATE pending SET op = NULL, method = NULL, result = NULL WHERE op IS NOT NULL")
        sql = (
            "SELECT seq, change, action, edit FROM pending "
            "WHERE memory = ? AND kind = ? AND key = ? COLLATE BINARY"
        )
        for seq, change, action, edit in self._run(sql, *ref).fetchall():
            self._run("DELETE FROM pending WHERE seq = ?", seq)
            if Change(action, [_decode_edit(edit)]).rests_on(ref):
                self._run("DELETE FROM pending WHERE change = ?", change)

    def _ops_of(self, session: str) -> dict[str, int]:
        """The row that holds each opId's reply."""
        sql = "SELECT op, seq FROM pending WHERE session = ? AND op IS NOT NULL"
        return dict(self._run(sql, session))

    def _release_replies(self, where: str, *values: object) -> None:
        self._run(
            "REPLACE INTO replies SELECT session, op, method, result FROM pending "
            f"WHERE op IS NOT NULL AND {where}",
            *values,
        )


def _staged(edit: bytes, onto: int | None, sent: bytes | None, seq: int) -> Staged:
    staged = Staged(_decode_edit(edit), onto, None, seq)
    if sent is not None:
        staged.sent = Seen(staged.edit.after if sent == _AS_STAGED else _decode_sent(sent))
    return staged


def _encode_sent(sent: Seen | None, edit: Edit) -> bytes | None:
    if sent is None:
        return None
    return _AS_STAGED if sent.record == edit.after else encode(sent.record)


def _claim(edit: Edit) -> tuple[object, ...]:
    """No call moves a record from one pool to another, so an edit has one claim at most."""
    for pool, size in growth_of(edit).items():
        if size != NOTHING:
            return pool.name, *size
    return _NO_CLAIM
