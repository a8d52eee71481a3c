"""What reads leave behind. It is all deferred, so that no read waits for the disk."""

from __future__ import annotations

from memd.records import Record
from memd.service.core import Core
from memd.service.views import Caller, View
from memd.store.queue import Staged
from memd.store.tables import Tables


def note_read(core: Core, view: View, record: Record, pending: Staged | None) -> None:
    """Count a use of a record, and take its text as the base of the session's next change.

    `pending` is the session's last edit of it, if the text includes that.
    """
    session = view.caller.session
    if session is None:
        return
    ref, rev = record.ref, view.rev
    use = core.uses.count(ref, core.now())

    def save(tables: Tables) -> None:
        tables.uses.save(ref, *use)
        if pending is None:
            tables.sessions.see(session.id, rev, [(ref, record)])
        elif not tables.queue.see(pending.seq, record):
            tables.sessions.see(session.id, tables.versions.head(), [(ref, record)])

    core.journal.defer(save, key=(session.id, ref, rev, pending and pending.seq))


def note_search(core: Core, caller: Caller, query: str, hits: int) -> None:
    if session := caller.session:
        event = core.event("recalled", f"hits: {hits}", session.author)
        core.journal.defer(lambda tables: tables.ledger.add(event, query))
