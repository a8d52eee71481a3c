"""Undo: a new revision that reverts earlier ones, and keeps what came after them.

Each version that those revisions made is turned round, into an edit from the new text to the old,
and merged against the head like any other edit.
"""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from memd.markdown import layout
from memd.records import Author, Change, Edit, Entry, Ref
from memd.rules import budgets, merging
from memd.rules.aliases import redirect_edit
from memd.store.files import FileRef
from memd.store.tables import Tables
from memd.transactions import to_wire
from memd.transactions.admission import Admission, check_files
from memd.transactions.context import Context
from memd.transactions.inbox import hold_conflict
from memd.transactions.revision import Revision
from memd.transactions.view import Caller, View, memories_with, records_meant
from memd.transactions.workspace_merge import MERGER
from memd_client.errors import Conflict, InvalidInput
from memd_client.wire.requests import Revert

_OWNER = Author("owner", "undo")


class Reverted(NamedTuple):
    """What an undo did."""

    # The head afterwards.
    rev: int
    records: int
    # The inbox ids of the reversals that overlap later changes.
    conflicts: list[str]
    # The URIs and ids of the records that came back archived, because they no longer fit.
    archived: list[str]
    files: list[FileRef]


def undo(context: Context, revs: list[int], tables: Tables) -> Reverted:
    """Revert these revisions, less any that have been undone already."""
    return _Undo(context, tables).run(revs)


def revert(context: Context, caller: Caller, request: Revert, tables: Tables) -> Reverted:
    """Put one record back as a revision left it."""
    versions = tables.versions
    ref = records_meant(caller, request, context.config, tables, memories_with)[0]
    wanted, head = versions.record(ref, request.rev), versions.latest(ref)
    if wanted is None or head is None:
        raise InvalidInput(f"it didn't exist at revision {request.rev}; see `memctl history`")
    if request.base_rev is not None and head.born > request.base_rev:
        current = head.record and to_wire.record(context, View(tables, caller), head.record)
        message = "it has changed meanwhile, so nothing was done; look at its history again"
        raise Conflict(message, current=current, rev=head.born)
    edit = redirect_edit(Edit(ref, head.record, wanted), tables.workspaces.aliases())
    check_files(tables, [edit])
    return _Undo(context, tables).carry_out([[edit]])


def is_permanent(author: Author) -> bool:
    """Return whether the revisions that this author makes can't be undone."""
    return author == MERGER


class _Undo:
    """One undo in progress."""

    def __init__(self, context: Context, tables: Tables) -> None:
        self._context = context
        self._tables = tables
        self._revision = Revision(context, tables, _OWNER)
        self._admission = Admission(context, tables, self._revision.current)
        self._reverted = 0
        self._conflicts: list[str] = []
        self._archived: list[str] = []

    def run(self, revs: list[int]) -> Reverted:
        versions = self._tables.versions
        revs = [rev for rev in revs if not versions.is_undone(rev)]
        steps: dict[Ref, list[Edit]] = {}
        aliases = self._tables.workspaces.aliases()
        for rev in reversed(revs):
            if is_permanent(versions.revision(rev).author):
                raise InvalidInput(
                    "a merge of workspaces can't be undone; move records with `memctl export`"
                )
            for version in reversed(versions.made_by(rev)):
                step = Edit(version.ref, version.record, versions.before(version))
                step = redirect_edit(step, aliases)
                steps.setdefault(step.ref, []).append(step)
        done = self.carry_out(steps.values())
        if done.records:
            versions.mark_undone(revs, by=done.rev)
        return done

    def carry_out(self, steps_back: Iterable[list[Edit]]) -> Reverted:
        """Make one revision of some records' steps back."""
        edits = filter(None, map(self._reversal, steps_back))
        # What frees room goes first, so that all that can fit does.
        for edit in sorted(edits, key=_units_added):
            self._apply(edit)
        rev, files = self._revision.commit()
        return Reverted(rev, self._reverted, self._conflicts, self._archived, files)

    def _reversal(self, steps: list[Edit]) -> Edit | None:
        """Combine one record's steps back, newest first, into one edit of what it is now."""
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
            self._admission.admit([edit], check_notes=False)
        except InvalidInput as error:
            self._hold(edit, error)
            return
        except budgets.BUDGET_ERRORS as error:
            assert edit.after is not None
            if edit.after.pinned:
                self._hold(edit, error)
                return
            edit = replace(edit, after=layout.shelved(edit.after, archived=True))
            self._admission.admit([edit], check_notes=False)
            memory, kind, key = edit.ref
            self._archived.append(self._context.config.uri(memory, key) if kind == "note" else key)
        event = self._context.event("undo", "owner", _OWNER)
        self._revision.put([edit], self._tables.ledger.add_edits(event, [edit]))
        self._reverted += 1

    def _hold(self, edit: Edit, error: Exception) -> None:
        change = Change("undo", self._revision.rebased([edit]))
        self._conflicts.append(hold_conflict(self._context, self._tables, _OWNER, change, error))


def _units_added(edit: Edit) -> int:
    return sum(size.units for size in budgets.growth([edit]).values())
