"""Turning a session's pending queue into a revision."""

from typing import NamedTuple

from msgspec.structs import replace

from memd.rules import budgets
from memd.rules.merging import Overlap
from memd.service.core import Core
from memd.service.holding import hold
from memd.service.revision import Made, Revision
from memd.service.room import Room
from memd.store.sessions import Session
from memd.store.tables import Tables
from memd_client.errors import InvalidInput


class Publication(NamedTuple):
    made: Made
    published: int
    conflicts: list[str]


def publish(core: Core, tables: Tables, session: Session) -> Publication:
    """A change that no longer applies or fits goes whole to the inbox, and the rest publish."""
    revision = Revision(core, tables, session.author)
    room = Room(core, tables, revision.current, reserving=False)
    published, conflicts = 0, []
    for change, ledger_rows in tables.queue.changes(session.id):
        try:
            edits = revision.merged(change.edits)
            room.admit(edits)
        except (Overlap, InvalidInput, *budgets.BUDGET_ERRORS) as error:
            shown = replace(change, edits=revision.rebased(change.edits))
            conflicts.append(hold(core, tables, session.author, shown, "conflict", why(error))[0])
        else:
            revision.put(edits, ledger_rows)
            published += 1
    made = revision.commit()
    tables.queue.clear(session.id)
    tables.sessions.mark_published(session.id, made.rev)
    return Publication(made, published, conflicts)


def why(error: Exception) -> str:
    return "someone else changed the same text first" if isinstance(error, Overlap) else str(error)
