"""What becomes of a session's pending queue: it is published as one revision, or dropped."""

from typing import NamedTuple

import msgspec

from memd.markdown import layout
from memd.records import Change, Record, Ref
from memd.rules import budgets
from memd.rules.merging import Overlap
from memd.store.files import FileRef
from memd.store.sessions import Session
from memd.store.tables import Tables
from memd.transactions.admission import Admission
from memd.transactions.context import Context
from memd.transactions.inbox import hold_conflict
from memd.transactions.revision import Revision
from memd.transactions.stage import session_not_open
from memd_client.errors import InvalidInput
from memd_client.wire.results import Closed

DAY_MS = 86_400_000


class Publication(NamedTuple):
    """What one publish did."""

    # The head afterwards.
    rev: int
    # How many changes were published, and the inbox ids of those that weren't.
    published: int
    conflicts: list[str]
    # The files to write, if they are behind.
    files: list[FileRef]


def publish(context: Context, session: Session, tables: Tables) -> Publication:
    """Merge a session's pending changes against the head, and make one revision of them.

    A change that no longer applies or fits goes whole to the inbox, and the others still publish.
    """
    revision = Revision(context, tables, session.author)
    admission = Admission(context, tables, revision.current, reserving=False)
    published, conflicts = 0, []
    sent: dict[Ref, Record | None] = {}
    for action, staged in tables.pending.changes(session.id):
        sent |= {each.edit.ref: each.sent.record for each in staged if each.sent}
        as_staged = [each.edit for each in staged]
        try:
            edits = revision.merged(as_staged)
            admission.admit(edits)
        except (Overlap, InvalidInput, *budgets.BUDGET_ERRORS) as error:
            change = Change(action, revision.rebased(as_staged))
            conflicts.append(hold_conflict(context, tables, session.author, change, error))
        else:
            revision.put(edits, (each.seq for each in staged))
            published += 1
    committed = revision.commit()
    tables.pending.clear(session.id)
    tables.sessions.see(session.id, committed.rev, sent.items())
    files = [*committed.files, *_workspace_files(session)]
    return Publication(committed.rev, published, conflicts, files)


def nothing_published(session: Session, tables: Tables) -> Publication:
    """Return what `publish` would for an empty queue, without writing anything."""
    return Publication(tables.versions.head(), 0, [], _workspace_files(session))


def publish_and_end(context: Context, session: Session, tables: Tables) -> Publication:
    """Publish a session's pending changes, and end it in the same transaction."""
    done = publish(context, session, tables)
    end(context, session, Closed(done.rev, done.published, done.conflicts, [], None), tables)
    return done


def end(context: Context, session: Session, result: Closed, tables: Tables) -> None:
    """Mark a session as ended, with the result that a repeated close will get.

    Results that are older than a session may live are thrown away at the same time.
    """
    now = context.now()
    tables.sessions.end(session.id, msgspec.json.encode(result), now)
    tables.sessions.forget_ended(before=int(now - context.config.sessions.expire_days * DAY_MS))


def abort(context: Context, session: Session, tables: Tables) -> int:
    """End a session without publishing, and return how many pending changes were dropped."""
    if not tables.sessions.is_open(session.id):
        raise session_not_open()
    dropped = tables.pending.length(session.id)
    event = context.event("abort", "dropped", session.author)
    tables.ledger.add(event, f"pending writes dropped: {dropped}")
    tables.pending.clear(session.id)
    tables.sessions.end(session.id, b"", context.now())
    return dropped


def _workspace_files(session: Session) -> list[FileRef]:
    """List the session's `workspace.json`, to which its opening may have added a folder."""
    return [FileRef(session.memory, layout.WORKSPACE_FILE)] if session.memory else []
