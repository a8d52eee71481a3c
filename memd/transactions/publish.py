"""Turning a session's pending queue into a revision."""

from typing import NamedTuple

from memd.records import Change, Record, Ref
from memd.rules import budgets
from memd.rules.merging import Overlap
from memd.store.sessions import Session
from memd.store.tables import Tables
from memd.transactions.admission import Admission
from memd.transactions.context import Context
from memd.transactions.inbox import hold
from memd.transactions.revision import Committed, Revision
from memd_client.errors import InvalidInput


class Publication(NamedTuple):
    made: Committed
    published: int
    conflicts: list[str]


def publish(context: Context, tables: Tables, session: Session) -> Publication:
    """A change that no longer applies or fits goes whole to the inbox, and the rest publish."""
    revision = Revision(context, tables, session.author)
    room = Admission(context, tables, revision.current, reserving=False)
    published, conflicts = 0, []
    sent: dict[Ref, Record | None] = {}
    for action, staged in tables.pending.changes(session.id):
        sent |= {each.edit.ref: each.sent.record for each in staged if each.sent}
        as_staged = [each.edit for each in staged]
        try:
            edits = revision.merged(as_staged)
            room.admit(edits)
        except (Overlap, InvalidInput, *budgets.BUDGET_ERRORS) as error:
            shown = Change(action, revision.rebased(as_staged))
            item, _ = hold(context, tables, session.author, shown, "conflict", why(error))
            conflicts.append(item.id)
        else:
            revision.put(edits, (each.seq for each in staged))
            published += 1
    made = revision.commit()
    tables.pending.clear(session.id)
    tables.sessions.see(session.id, made.rev, sent.items())
    return Publication(made, published, conflicts)


def why(error: Exception) -> str:
    return "someone else changed the same text first" if isinstance(error, Overlap) else str(error)
