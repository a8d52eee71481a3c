"""Undo: a new revision that reverts earlier ones, and keeps what came after them."""

from msgspec.structs import replace

from memd.markdown import layout
from memd.records import Author, Change, Edit, Entry, Ref
from memd.rpc.peer import Peer
from memd.rules import budgets, merging
from memd.service.service import Service
from memd.store.files import FileRef
from memd.store.tables import Tables
from memd.transactions.admission import Admission
from memd.transactions.context import Context
from memd.transactions.inbox import hold
from memd.transactions.publish import why
from memd.transactions.revision import Revision
from memd_client.errors import InvalidInput
from memd_client.wire import requests, results

_OWNER = Author("owner", "undo")


async def undo(memd: Service, peer: Peer, request: requests.Undo) -> results.Undone:
    versions, held = memd.journal.tables.versions, []
    if (request.rev is None) == (request.session_id is None):
        raise InvalidInput("give either `rev` or `sessionId`; `memctl audit` shows both")
    # Left pending, a session's writes would come back after the undo. Published, they are history.
    if session := memd.sessions.find(request.session_id):
        held = (await memd.sessions.commit(session)).conflicts
    if request.rev is None:
        revs = versions.revisions_of(request.session_id or "")
    else:
        revs = [request.rev] if 0 < request.rev <= versions.head() else []
    if not (revs or session):
        raise InvalidInput("nothing was published by that revision or session; see `memctl audit`")
    await memd.mirror.catch_up(memd.every_memory(memd.journal.tables))
    result, files = await memd.journal.write(lambda tables: _Undo(memd, tables).run(revs))
    unwritten = await memd.mirror.flush(files)
    return replace(result, conflicts=held + result.conflicts, unwritten=unwritten)


class _Undo:
    def __init__(self, context: Context, tables: Tables) -> None:
        self._context = context
        self._tables = tables
        self._revision = Revision(context, tables, _OWNER)
        self._room = Admission(context, tables, self._revision.current)
        self._result = results.Undone(0, 0, [], [], [])

    def run(self, revs: list[int]) -> tuple[results.Undone, list[FileRef]]:
        versions = self._tables.versions
        revs = [rev for rev in revs if not versions.is_undone(rev)]
        steps: dict[Ref, list[Edit]] = {}
        for rev in reversed(revs):
            for version in versions.made_by(rev):
                step = Edit(version.ref, version.record, versions.before(version))
                steps.setdefault(version.ref, []).append(step)
        edits = filter(None, map(self._reversal, steps.values()))
        # What frees room goes first, so that all that can fit does.
        for edit in sorted(edits, key=lambda e: sum(s.units for s in budgets.growth([e]).values())):
            self._apply(edit)
        made = self._revision.commit()
        if self._result.reverted:
            versions.mark_undone(revs, by=made.rev)
        return replace(self._result, rev=made.rev), made.files

    def _reversal(self, steps: list[Edit]) -> Edit | None:
        """One record's steps back, newest first, as one edit of what it is now."""
        ref = steps[0].ref
        current = record = self._revision.current(ref)
        try:
            for step in steps:
                record = merging.apply(step, record)
        except merging.Overlap as overlap:
            self._hold(Edit(ref, steps[0].before, steps[-1].after), overlap)
            return None
        if record == current:
            return None
        if isinstance(record, Entry) and isinstance(current, Entry):
            # An entry's version never goes back, even when its text does.
            record = replace(record, version=current.version + 1, updated_at=self._context.now())
        return Edit(ref, current, record)

    def _apply(self, edit: Edit) -> None:
        try:
            self._room.admit([edit], check_notes=False)
        except InvalidInput as error:
            self._hold(edit, error)
            return
        except budgets.BUDGET_ERRORS:
            assert edit.after is not None
            edit = replace(edit, after=layout.shelved(edit.after, archived=True))
            self._room.admit([edit], check_notes=False)
            memory, kind, key = edit.ref
            self._result.archived.append(
                self._context.config.uri(memory, key) if kind == "note" else key
            )
        event = self._context.event("undo", "owner", _OWNER)
        self._revision.put([edit], self._tables.ledger.add_edits(event, [edit]))
        self._result.reverted += 1

    def _hold(self, edit: Edit, error: Exception) -> None:
        change = Change("undo", self._revision.rebased([edit]))
        item, _ = hold(self._context, self._tables, _OWNER, change, "conflict", why(error))
        self._result.conflicts.append(item.id)
