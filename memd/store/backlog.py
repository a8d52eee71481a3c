"""The pending queue as the writer sees it.

Every write needs its session's count of changes, and to know that its opId is new. An index for
each would cost each commit two more pages, so the writer keeps both in memory.
"""

import sqlite3

from memd.records import Ref
from memd.store.pending import Queue, Staged
from memd.store.sessions import Reply


class Backlog(Queue):
    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db, remembers=True)
        self._lengths: dict[str, int] = {}
        self._ops: dict[str, dict[str, int]] = {}

    def length(self, session: str) -> int:
        if session not in self._lengths:
            self._lengths[session] = super().length(session)
        return self._lengths[session]

    def add(self, session: str, action: str, staged: list[Staged], reply: Reply | None) -> None:
        self._lengths[session] = self.length(session) + 1
        if reply:
            self._ops_of(session)[reply.op] = staged[0].seq
        super().add(session, action, staged, reply)

    def clear(self, session: str) -> None:
        super().clear(session)
        self._lengths.pop(session, None)
        self._ops.pop(session, None)

    def erase(self, ref: Ref) -> None:
        super().erase(ref)
        self._lengths.clear()
        self._ops.clear()

    def _ops_of(self, session: str) -> dict[str, int]:
        if session not in self._ops:
            self._ops[session] = super()._ops_of(session)
        return self._ops[session]
