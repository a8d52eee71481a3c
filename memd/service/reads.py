"""What reads leave behind. It is all deferred, so that no read waits for the disk."""

from functools import partial

from memd.records import Record, Ref
from memd.store.sessions import Session
from memd.store.tables import Tables
from memd.transactions.context import Context
from memd.transactions.view import Caller, Resolved


def note_read(context: Context, session: Session, ref: Ref, rev: int) -> None:
    """Note when a record was used, and take its text at `rev` as the base of the next change."""
    read, now = (session.id, ref, rev), session.last_call
    count = context.recalls.count(ref, now) if ref.kind == "entry" else 0
    context.journal.defer(partial(_save, *read, count, now), read)


def note_found(context: Context, session: Session, found: Resolved, rev: int) -> None:
    """The same for a record that the session's pending writes may have changed."""
    record, pending = found.record, found.pending
    assert record is not None
    note_read(context, session, record.ref, rev)
    if pending:
        save = partial(_save_pending, session.id, record, pending.seq)
        context.journal.defer(save, (session.id, pending.seq))


def _save(session: str, ref: Ref, rev: int, count: int, now: int, tables: Tables) -> None:
    tables.uses.save(ref, count, now)
    tables.sessions.see_published(session, rev, ref)


def _save_pending(session: str, record: Record, seq: int, tables: Tables) -> None:
    if not tables.pending.see(seq, record):
        tables.sessions.see(session, tables.versions.head(), [(record.ref, record)])


def note_search(context: Context, caller: Caller, query: str, hits: int) -> None:
    if session := caller.session:
        event = context.event("recalled", f"hits: {hits}", session.author)
        context.journal.defer(lambda tables: tables.ledger.add(event, query))
