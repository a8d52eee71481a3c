"""Sessions, and what each has seen, been told and been served."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

from memd.records import GLOBAL, Author, Record, Ref
from memd.store.base import Table, decode_record, encode, remembered
from memd_client.wire.results import PromptText

_SEE = (
    "INSERT INTO seen SELECT id, ?2, ?3, ?4, ?5, ?6 FROM sessions "
    "WHERE id = ?1 AND result IS NULL ON CONFLICT (session, memory, kind, key) "
    "DO UPDATE SET rev = excluded.rev, record = excluded.record WHERE excluded.rev >= rev"
)


class Session(msgspec.Struct):
    id: str
    agent: str
    agent_key: str
    key: str | None
    workspace: str | None
    memory: str | None
    rev: int
    last_call: int
    # Inbox items from publishes that no call asked for, until a commit or a close reports them.
    untold: tuple[str, ...] = ()

    @property
    def memories(self) -> tuple[str, ...]:
        """The memories that it sees, the workspace's first."""
        return (GLOBAL,) if self.memory is None else (self.memory, GLOBAL)

    @property
    def author(self) -> Author:
        return Author(self.agent, self.agent, self.id)


class Seen(msgspec.Struct):
    record: Record | None


class Reply(NamedTuple):
    """What a write was told, for a retry with the same opId."""

    op: str
    method: str
    result: bytes


class Sessions(Table):
    def all_open(self) -> Iterator[Session]:
        for (data,) in self._run("SELECT session FROM sessions WHERE result IS NULL"):
            yield msgspec.json.decode(data, type=Session)

    @remembered
    def is_open(self, session: str) -> bool:
        return bool(self._value("SELECT 1 FROM sessions WHERE id = ? AND result IS NULL", session))

    def save(self, session: Session) -> None:
        self._run(
            "INSERT INTO sessions (id, session) VALUES (?1, ?2) "
            "ON CONFLICT (id) DO UPDATE SET session = ?2",
            *(session.id, encode(session)),
        )

    def end(self, session: str, result: bytes, now: int) -> None:
        self._run("UPDATE sessions SET result = ?, ended = ? WHERE id = ?", result, now, session)
        for table in ("seen", "replies", "prompts"):
            self._run(f"DELETE FROM {table} WHERE session = ?", session)

    def result(self, session: str) -> bytes | None:
        result: bytes | None = self._value("SELECT result FROM sessions WHERE id = ?", session)
        return result

    def forget_ended(self, before: int) -> None:
        self._run("DELETE FROM sessions WHERE ended < ?", before)

    def seen(self, session: str, ref: Ref) -> Seen | None:
        row = self._row(
            "SELECT CASE WHEN record IS NOT x'' THEN record ELSE (SELECT record FROM versions "
            "WHERE memory = ?2 AND kind = ?3 AND key = ?4 AND born <= rev ORDER BY born DESC) END "
            "FROM seen WHERE session = ?1 AND memory = ?2 AND kind = ?3 AND key = ?4",
            *(session, *ref),
        )
        return row and Seen(row[0] and decode_record(row[0]))

    def see(self, session: str, rev: int, records: Iterable[tuple[Ref, Record | None]]) -> None:
        """Note texts that were current at `rev`, unless newer ones are known."""
        rows = ((session, *ref, rev, record and encode(record)) for ref, record in records)
        self._run_each(_SEE, rows)

    def see_published(self, session: str, rev: int, ref: Ref) -> None:
        """The same for the text that a revision has, which needs no copy."""
        self._run(_SEE, session, *ref, rev, b"")

    def reply(self, session: str, op: str) -> Reply | None:
        sql = "SELECT op, method, result FROM replies WHERE session = ? AND op = ?"
        row = self._row(sql, session, op)
        return row and Reply(*row)

    def save_reply(self, session: str, reply: Reply) -> None:
        self._run("REPLACE INTO replies VALUES (?, ?, ?, ?)", session, *reply)

    def drop_reply(self, session: str, op: str) -> None:
        self._run("DELETE FROM replies WHERE session = ? AND op = ?", session, op)

    def replies_mentioning(self, key: str) -> list[tuple[str, Reply]]:
        sql = "SELECT session, op, method, result FROM replies WHERE instr(result, ?)"
        return [(session, Reply(*reply)) for session, *reply in self._run(sql, key.encode())]

    def prompt(self, session: str, cap: str) -> PromptText | None:
        row = self._row(
            "SELECT text, omitted FROM prompts JOIN prompt_texts USING (digest) "
            "WHERE session = ? AND cap = ?",
            *(session, cap),
        )
        return row and PromptText(*row)

    def save_prompt(self, session: str, cap: str, omitted: int, digest: bytes) -> None:
        self._run(
            "REPLACE INTO prompts SELECT id, ?2, ?3, ?4 FROM sessions "
            "WHERE id = ?1 AND result IS NULL",
            *(session, cap, omitted, digest),
        )

    def drop_prompts(self, session: str) -> None:
        self._run("DELETE FROM prompts WHERE session = ?", session)

    def erase(self, ref: Ref) -> None:
        self._run("DELETE FROM seen WHERE memory = ? AND kind = ? AND key = ?", *ref)
