"""A change while a method is putting it together, inside the write's transaction."""

from msgspec.structs import replace

from memd.records import Change, Edit, Lookup, Record, Ref
from memd.rules import merging
from memd.store.pending import Staged
from memd.store.sessions import Seen, Session
from memd.store.tables import Tables
from memd.transactions import to_wire
from memd.transactions.admission import Admission
from memd.transactions.context import Context
from memd.transactions.view import Caller, Resolved, View
from memd_client.errors import Conflict, InvalidInput


class Draft:
    def __init__(self, context: Context, tables: Tables, caller: Caller, session: Session) -> None:
        self.context = context
        self.config = context.config
        self.now = context.now()
        self.session = session
        self.view = View(tables, caller)
        self.room = Admission(context, tables, self.view.get, session.id)
        self.staged: list[Staged] = []
        self.lookups: list[Lookup] = []
        self.source: str | None = None
        self._sent: list[tuple[Ref, Record | None]] = []
        self._found: dict[Ref, Resolved] = {}

    def lookup(self, ref: Ref) -> Resolved:
        """A record in the live view, as it was before this change."""
        if ref not in self._found:
            self._found[ref] = self.view.lookup(ref)
        return self._found[ref]

    def base(self, ref: Ref, base_rev: int | None) -> Record | None:
        """The text that the session is changing: all that it can mean to overwrite."""
        tables = self.view.tables
        found = self.lookup(ref)
        current, version = found.record, found.version
        if base_rev is not None:
            if base_rev > self.view.rev:
                raise InvalidInput(
                    f"there is no revision {base_rev} yet; use a `rev` that was read"
                )
            base = self.view.lookup(ref, base_rev).record
        elif seen := found.sent or tables.sessions.seen(self.session.id, ref):
            base = seen.record
        elif version and version.born > self.session.rev:
            base = tables.versions.record(ref, self.session.rev)
        else:
            base = version.record if version else None
        if base is None or current is None:
            return base
        # Where a record lies is no part of its text, so a move is never what a write undoes.
        return replace(base, archived=current.archived, file=current.file)

    def add(self, record: Record) -> None:
        """Add a record whose key can't be in use."""
        self.staged.append(Staged(Edit(record.ref, None, record), None))

    def move(self, moved: Record) -> None:
        """Archive or restore a record, whose text the session may never have seen."""
        found = self.lookup(moved.ref)
        self.staged.append(found.followed_by(Edit(moved.ref, found.record, moved)))

    def edit(
        self, ref: Ref, base: Record | None, sent: Record | None, appended: str | None = None
    ) -> Edit:
        """Change a record from `base` to `sent`, keeping what others have published meanwhile."""
        found = self.lookup(ref)
        try:
            if base is None and sent is None:
                raise merging.Overlap
            after = merging.apply(Edit(ref, base, sent, appended), found.record)
        except merging.Overlap:
            raise self._conflict(ref, found) from None
        edit = Edit(ref, found.record, after, appended)
        self.staged.append(found.followed_by(edit, Seen(sent)))
        self._sent.append((ref, sent))
        return edit

    def change(self, action: str) -> Change:
        edits = [staged.edit for staged in self.staged]
        return Change(action, edits, tuple(self.lookups), tuple(self._sent), self.source)

    def _conflict(self, ref: Ref, found: Resolved) -> Conflict:
        current = found.record
        rev = found.version.born if found.version else self.view.rev
        what = f"`{ref.key}`" if ref.kind == "note" else "that entry"
        return Conflict(
            f"{what} has been {'changed' if current else 'deleted'} by someone else, in a way "
            f"that overlaps this change; redo it on the current version, with baseRev {rev}",
            current=current and to_wire.record(self.context, current),
            rev=rev,
        )
