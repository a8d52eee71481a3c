"""All of the journal's queries, over one connection."""

import sqlite3
from typing import Self

import msgspec

from memd.markdown.places import Place
from memd.records import Ref
from memd.store.backlog import Backlog
from memd.store.base import Table, encode
from memd.store.files import Files
from memd.store.inbox import Inbox
from memd.store.ledger import Ledger
from memd.store.pending import Queue
from memd.store.sessions import Sessions
from memd.store.versions import Versions


class Meta(Table):
    def get(self, key: str) -> str | None:
        value: str | None = self._value("SELECT value FROM meta WHERE key = ?", key)
        return value

    def set(self, key: str, value: str) -> None:
        self._run("REPLACE INTO meta VALUES (?, ?)", key, value)


class Workspaces(Table):
    def all(self) -> dict[str, list[Place]]:
        rows = self._run("SELECT memory, places FROM workspaces ORDER BY memory")
        return {memory: msgspec.json.decode(places, type=list[Place]) for memory, places in rows}

    def save(self, memory: str, places: list[Place]) -> None:
        self._run("REPLACE INTO workspaces VALUES (?, ?)", memory, encode(places))


class Uses(Table):
    """When each record was last read and, for an entry, how often."""

    def of_entries(self) -> dict[Ref, tuple[int, int]]:
        rows = self._run("SELECT memory, key, count, ts FROM uses WHERE kind = 'entry'")
        return {Ref(memory, "entry", key): (count, ts) for memory, key, count, ts in rows}

    def last(self, ref: Ref) -> int:
        sql = "SELECT ts FROM uses WHERE memory = ? AND kind = ? AND key = ?"
        return self._value(sql, *ref) or 0

    def save(self, ref: Ref, count: int, ts: int) -> None:
        self._run("REPLACE INTO uses VALUES (?, ?, ?, ?, ?)", *ref, count, ts)


class Tables:
    def __init__(self, db: sqlite3.Connection, *, writer: bool = False) -> None:
        self.db = db
        self.meta = Meta(db)
        self.versions = Versions(db, remembers=writer)
        self.uses = Uses(db)
        self.workspaces = Workspaces(db)
        self.sessions = Sessions(db, remembers=writer)
        self.pending = Backlog(db) if writer else Queue(db)
        self.inbox = Inbox(db)
        self.ledger = Ledger(db)
        self.files = Files(db, remembers=writer)

    def __enter__(self) -> Self:
        """Have several reads see one state, whatever is committed meanwhile. Never await inside."""
        self.db.execute("BEGIN")
        return self

    def __exit__(self, *exc_info: object) -> None:
        # Unlike rollback(), this keeps its prepared statement.
        if self.db.in_transaction:
            self.db.execute("ROLLBACK")
