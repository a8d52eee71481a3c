"""Undo: a new revision that reverts earlier ones, and keeps what came after them."""

from msgspec.structs import replace

from memd.markdown import layout
from memd.records import Author, Change, Edit, Entry, Note, Record, Ref
from memd.rpc.peer import Peer
from memd.rules import budgets, merging
from memd.service.core import Core
from memd.service.holding import hold
from memd.service.memd import Memd
from memd.service.publishing import why
from memd.service.revision import Revision
from memd.service.room import Room
from memd.store.files import FileRef
from memd.store.tables import Tables
from memd_client.errors import InvalidInput
from memd_client.wire import requests, results

_OWNER = Author("owner", "undo")


async def undo(memd: Memd, peer: Peer, request: requests.Undo) -> results.Undone:
    if (request.rev is None) == (request.session_id is None):
        raise InvalidInput("give either `rev` or `sessionId`; `memctl audit` shows both")
    # Left pending, a session's writes would come back after the undo. Published, they are history.
    if session := memd.sessions.find(request.session_id):
        await memd.sessions.commit(session)
    await memd.mirror.catch_up(memd.every_memory(memd.journal.tables))
    result, files = await memd.journal.write(lambda tables: _undo(memd, tables, request))
    return replace(result, unwritten=await memd.mirror.flush(files))


def _undo(
    core: Core, tables: Tables, request: requests.Undo
) -> tuple[results.Undone, list[FileRef]]:
    revision = Revision(core, tables, _OWNER)
    room = Room(core, tables, revision.current)
    edits, conflicts, archived = [], [], []

    def hold_back(edit: Edit, error: Exception) -> None:
        change = Change("undo", revision.rebased([edit]))
        conflicts.append(hold(core, tables, _OWNER, change, "conflict", why(error))[0])

    for ref, steps in _reversals(tables, request).items():
        current = record = revision.current(ref)
        try:
            for step in steps:
                record = merging.apply(step, record)
        except merging.Overlap as overlap:
            hold_back(Edit(ref, steps[0].before, steps[-1].after), overlap)
        else:
            if not merging.same_content(record, current) or _budget(record) != _budget(current):
                edits.append(Edit(ref, current, _next_version(record, current, core.now())))

    reverted = 0
    # What frees room goes first, so that all that can fit does.
    for edit in sorted(
        edits, key=lambda edit: sum(s.units for s in budgets.growth([edit]).values())
    ):
        try:
            room.admit([edit], check_notes=False)
        except InvalidInput as error:
            hold_back(edit, error)
            continue
        except budgets.BUDGET_ERRORS:
            assert edit.after is not None
            edit = replace(edit, after=layout.shelved(edit.after, archived=True))
            room.admit([edit], check_notes=False)
            is_note = edit.ref.kind == "note"
            archived.append(
                core.config.uri(edit.ref.memory, edit.ref.key) if is_note else edit.ref.key
            )
        revision.put([edit], tables.ledger.add_edits(core.event("undo", "owner", _OWNER), [edit]))
        reverted += 1
    made = revision.commit()
    return results.Undone(made.rev, reverted, conflicts, archived, []), made.files


def _reversals(tables: Tables, request: requests.Undo) -> dict[Ref, list[Edit]]:
    """For each record, the edits that take it back, newest first."""
    versions = tables.versions
    if request.rev is None:
        revs = versions.revisions_of(request.session_id or "")
    else:
        revs = [request.rev] if 0 < request.rev <= versions.head() else []
    if not revs:
        raise InvalidInput("nothing was published by that revision or session; see `memctl audit`")
    reversals: dict[Ref, list[Edit]] = {}
    for rev in reversed(revs):
        for version in versions.made_by(rev):
            step = Edit(version.ref, version.record, versions.before(version))
            reversals.setdefault(version.ref, []).append(step)
    return reversals


def _budget(record: Record | None) -> int | None:
    return record.write_budget if isinstance(record, Note) else None


def _next_version(record: Record | None, current: Record | None, now: int) -> Record | None:
    """An entry's version never goes back, even when its text does."""
    if isinstance(record, Entry) and isinstance(current, Entry):
        return replace(record, version=current.version + 1, updated_at=now)
    return record
