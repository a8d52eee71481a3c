"""The audit ledger. A row is only ever added, stamped with its revision, or purged."""

import hashlib
from collections.abc import Callable, Iterable
from typing import NamedTuple

from msgspec import Struct

from memd.records import Author, Edit, Entry, Ref
from memd.rules.screening import redact
from memd.store.base import NEVER, Table
from memd_client.wire.shapes import Kind, Track

PURGED = "[purged]"


class Event(Struct):
    ts: int
    action: str
    outcome: str
    author: Author


class Row(NamedTuple):
    seq: int
    ts: int
    action: str
    outcome: str
    agent: str
    source: str
    session: str | None
    memory: str | None
    kind: Kind | None
    key: str | None
    track: Track | None
    rev: int | None
    text: str


class Ledger(Table):
    def add_edit(self, event: Event, edit: Edit) -> int:
        """A row with the text that an edit leaves or, if none, that it deletes."""
        author, record = event.author, edit.after or edit.before
        track, source = None, author.source
        if isinstance(record, Entry):
            track, source = record.track, record.source if edit.before is None else source
        seq = self._run(
            "INSERT INTO ledger VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL, ?)",
            *(event.ts, event.action, event.outcome, author.agent, source, author.session),
            *(*edit.ref, track, redact(record.text) if record else ""),
        ).lastrowid
        assert seq is not None
        return seq

    def add_edits(self, event: Event, edits: Iterable[Edit]) -> list[int]:
        return [self.add_edit(event, edit) for edit in edits]

    def add(self, event: Event, text: str = "", digest: bytes | None = None) -> None:
        """A row that is about no one record."""
        author = event.author
        self._run(
            "INSERT INTO ledger (ts, action, outcome, agent, source, session, digest, text) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            *(event.ts, event.action, event.outcome, author.agent, author.source, author.session),
            *(digest, redact(text)),
        )

    def add_refusal(self, event: Event, track: Track | None, memory: str | None) -> None:
        """A refusal that came before the change could be worked out."""
        self.add(event)
        sql = "UPDATE ledger SET track = ?, memory = ? WHERE seq = last_insert_rowid()"
        self._run(sql, track, memory)

    def add_prompt(self, event: Event, text: str) -> bytes:
        digest = hashlib.sha256(text.encode()).digest()[:16]
        self._run("INSERT OR IGNORE INTO prompt_texts VALUES (?, ?)", digest, text)
        self.add(event, digest=digest)
        return digest

    def stamp(self, seqs: Iterable[int], rev: int) -> None:
        self._run_each("UPDATE ledger SET rev = ? WHERE seq = ?", ((rev, n) for n in seqs))

    def page(self, before: int | None, limit: int, **filters: str | None) -> list[Row]:
        """Newest first. `filters` are columns that must have the value given, if one is."""
        given = {column: value for column, value in filters.items() if value is not None}
        rows = self._run(
            "SELECT seq, ts, action, outcome, agent, source, session, memory, kind, key, track, "
            "rev, coalesce(prompt_texts.text, ledger.text) FROM ledger "
            "LEFT JOIN prompt_texts USING (digest) WHERE seq < ?"
            + "".join(f" AND {column} = ?" for column in given)
            + " ORDER BY seq DESC LIMIT ?",
            *(before or NEVER, *given.values(), limit),
        )
        return [Row(*row) for row in rows]

    def texts_of(self, kind: Kind, key: str) -> list[tuple[str, str]]:
        """The memory and the text of each row about a record with this key."""
        sql = "SELECT DISTINCT memory, text FROM ledger WHERE kind = ? AND key = ?"
        return self._run(sql, kind, key).fetchall()

    def erase(
        self,
        ref: Ref,
        texts: Iterable[str],
        quotes_it: Callable[[str], bool],
        scrub_prompt: Callable[[str], str],
    ) -> None:
        """Blank a record's rows, refused tries at storing its text, and searches that quote it."""
        blank = f"UPDATE ledger SET text = '{PURGED}' WHERE "
        self._run(blank + "memory = ? AND kind = ? AND key = ?", *ref)
        refusals = "(action GLOB '*-denied' OR action GLOB '*-held') AND text = ?"
        self._run_each(blank + refusals, zip(texts))
        searches = self._run("SELECT seq, text FROM ledger WHERE action = 'recalled'")
        self._run_each(blank + "seq = ?", [(n,) for n, text in searches if quotes_it(text)])
        for digest, text in self._run("SELECT digest, text FROM prompt_texts").fetchall():
            if (scrubbed := scrub_prompt(text)) != text:
                self._run("UPDATE prompt_texts SET text = ? WHERE digest = ?", scrubbed, digest)
