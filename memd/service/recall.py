"""What reads leave behind. It is all deferred, so that no read waits for the disk."""

from functools import partial

from memd.records import Record, Ref
from memd.service.core import Core
from memd.service.views import Caller, Found
from memd.store.sessions import Session
from memd.store.tables import Tables


def note_read(core: Core, session: Session, ref: Ref, rev: int) -> None:
    """Note when a record was used, and take its text at `rev` as the base of the next change."""
    read, now = (session.id, ref, rev), session.last_call
    count = core.recalls.count(ref, now) if ref.kind == "entry" else 0
    core.journal.defer(partial(_save, *read, count, now), read)


def note_found(core: Core, session: Session, found: Found, rev: int) -> None:
    """The same for a record that the session's pending writes may have changed."""
    record, pending = found.record, found.pending
    assert record is not None
    note_read(core, session, record.ref, rev)
    if pending:
        save = partial(_save_pending, session.id, record, pending.seq)
        core.journal.defer(save, (session.id, pending.seq))


def _save(session: str, ref: Ref, rev: int, count: int, now: int, tables: Tables) -> None:
    tables.uses.save(ref, count, now)
    tables.sessions.see_published(session, rev, ref)


def _save_pending(session: str, record: Record, seq: int, tables: Tables) -> None:
    if not tables.queue.see(seq, record):
        tables.sessions.see(session, tables.versions.head(), [(record.ref, record)])


def note_search(core: Core, caller: Caller, query: str, hits: int) -> None:
    if session := caller.session:
        event = core.event("recalled", f"hits: {hits}", session.author)
        core.journal.defer(lambda tables: tables.ledger.add(event, query))
