"""What reads leave behind. It is all deferred, so that no read waits for the disk."""

from collections.abc import Iterable
from functools import partial

from memd.records import Record
from memd.service.core import Core
from memd.service.views import Caller, View
from memd.store.table import NEVER
from memd.store.tables import Tables


def note_read(core: Core, view: View, records: Iterable[Record]) -> None:
    """Count a use of each record, and take its text as the base of the session's next change."""
    session = view.caller.session
    if session is None:
        return
    now = core.now()
    for record in records:
        ref = record.ref
        use = core.uses.count(ref, now)
        unpublished = view.caller.live and any(view.tables.queue.newest_first(session.id, ref))
        rev = NEVER if unpublished else view.rev
        core.journal.defer(partial(_save, session.id, rev, record, use), key=(session.id, ref, rev))


def _save(session: str, rev: int, record: Record, use: tuple[int, int], tables: Tables) -> None:
    tables.uses.save(record.ref, *use)
    tables.sessions.see(session, rev, [(record.ref, record)])


def note_search(core: Core, caller: Caller, query: str, hits: int) -> None:
    if session := caller.session:
        event = core.event("recalled", f"hits: {hits}", session.author)
        core.journal.defer(lambda tables: tables.ledger.add(event, query))
