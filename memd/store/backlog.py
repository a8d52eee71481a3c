"""The pending queue as the writer sees it, with an outline of each session's part in memory.

Most writes are of a new record under a new opId, and the outline says so without a query.
"""

import sqlite3
from collections.abc import Iterator

from memd.records import Ref
from memd.store.queue import Queue, Staged
from memd.store.sessions import Reply


class _Outline:
    def __init__(self) -> None:
        self.changes: set[int] = set()
        self.ops: set[str | None] = set()
        self.keys: set[tuple[str, str]] = set()

    def add(self, change: int, op: str | None, memory: str, key: str) -> None:
        self.changes.add(change)
        self.ops.add(op)
        self.keys.add((memory, key.lower()))


class _Outlines(dict[str, _Outline]):
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def __missing__(self, session: str) -> _Outline:
        outline = _Outline()
        sql = "SELECT change, op, memory, key FROM pending WHERE session = ?"
        for row in self._db.execute(sql, [session]):
            outline.add(*row)
        self[session] = outline
        return outline


class Backlog(Queue):
    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db, remembers=True)
        self._outlines = _Outlines(db)

    def length(self, session: str) -> int:
        return len(self._outlines[session].changes)

    def add(self, session: str, action: str, staged: list[Staged], reply: Reply | None) -> None:
        outline = self._outlines[session]
        super().add(session, action, staged, reply)
        for each in staged:
            outline.add(staged[0].seq, reply and reply.op, each.edit.ref.memory, each.edit.ref.key)

    def newest_first(self, session: str, ref: Ref) -> Iterator[Staged]:
        return super().newest_first(session, ref) if self._may_hold(session, ref) else iter(())

    def topics_like(self, session: str, ref: Ref) -> list[str]:
        return super().topics_like(session, ref) if self._may_hold(session, ref) else []

    def reply(self, session: str, op: str) -> Reply | None:
        return super().reply(session, op) if op in self._outlines[session].ops else None

    def clear(self, session: str) -> None:
        super().clear(session)
        self._outlines.pop(session, None)

    def erase(self, ref: Ref) -> None:
        super().erase(ref)
        self._outlines.clear()

    def _may_hold(self, session: str, ref: Ref) -> bool:
        return (ref.memory, ref.key.lower()) in self._outlines[session].keys
