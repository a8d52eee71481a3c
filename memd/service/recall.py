"""What reads leave behind. It is all deferred, so that no read waits for the disk."""

from functools import partial

from memd.records import Record
from memd.service.core import Core
from memd.service.views import Caller
from memd.store.queue import Staged
from memd.store.sessions import Session
from memd.store.tables import Tables


def note_read(
    core: Core, session: Session, record: Record, rev: int, pending: Staged | None = None
) -> None:
    """Count a use of a record, and take its text as the base of the session's next change.

    `pending` is the session's last edit of it, if the text includes that.
    """
    ref, seq = record.ref, pending.seq if pending else None
    save = partial(_save, session.id, rev, seq, record, core.uses.count(ref, session.last_call))
    core.journal.defer(save, (session.id, rev, seq, ref))


def _save(
    session: str, rev: int, seq: int | None, record: Record, use: tuple[int, int], tables: Tables
) -> None:
    tables.uses.save(record.ref, *use)
    if seq is None:
        tables.sessions.see(session, rev, [(record.ref, record)])
    elif not tables.queue.see(seq, record):
        tables.sessions.see(session, tables.versions.head(), [(record.ref, record)])


def note_search(core: Core, caller: Caller, query: str, hits: int) -> None:
    if session := caller.session:
        event = core.event("recalled", f"hits: {hits}", session.author)
        core.journal.defer(lambda tables: tables.ledger.add(event, query))
