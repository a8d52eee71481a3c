"""Admission: whether a change fits, in the memory as one transaction finds it."""

from collections.abc import Callable

from memd.markdown import layout
from memd.records import Edit, Note, Record, Ref, iso_time, updated_at
from memd.rules import budgets
from memd.rules.budgets import NOTHING, Pool, Size
from memd.store.files import FileRef, Problem
from memd.store.tables import Tables
from memd.transactions import to_wire
from memd.transactions.context import Context
from memd_client.errors import DiskError, InvalidInput
from memd_client.wire.shapes import IndexUsage, Kind, Track, TrackUsage, WriteUsage

_SUGGESTIONS = 5

# Looks up what a record is now, for whoever is making the change.
Current = Callable[[Ref], Record | None]


class Admission:
    """The head, plus the caller's pending changes, plus whatever has been admitted.

    Other sessions' pending growth is reserved, except at publishing, when a change is claiming
    the room that it reserved itself.
    """

    def __init__(
        self,
        context: Context,
        tables: Tables,
        current: Current,
        session: str | None = None,
        *,
        reserving: bool = True,
    ) -> None:
        self._config = context.config
        self._tables = tables
        self._current = current
        self._session = session
        self._reserving = reserving
        self._pools: dict[Pool, tuple[Size, Size]] = {}

    def admit(self, edits: list[Edit], *, check_notes: bool = True) -> None:
        """Take the room for edits, or raise and take none."""
        growth = budgets.growth(edits)
        for edit in edits:
            if isinstance(note := edit.after, Note):
                self._check_names(edit, note)
                if (
                    check_notes
                    and not budgets.fits(note, self._config)
                    and budgets.rewrites_body(edit)
                ):
                    added = growth.get(Pool(note.memory, "index"), NOTHING)
                    raise budgets.oversized(note.topic, self.note_usage(note, added))
        for pool, added in growth.items():
            if added.units > 0 or added.bytes > 0:
                self._check_pool(pool, added, edits)
        for pool, added in growth.items():
            used, reserved = self._measure(pool)
            self._pools[pool] = used.plus(added), reserved

    def index_usage(self, memory: str, added: Size = NOTHING) -> IndexUsage:
        sections = self._measure(Pool(memory, "index"))[0].plus(added)
        text = self._tables.files.index_text(memory)
        return budgets.rewritten_index(text, memory, sections, self._config)

    def note_usage(self, note: Note, added: Size = NOTHING) -> WriteUsage:
        return budgets.write_usage(note, self.index_usage(note.memory, added), self._config)

    def track_usage(self, memory: str, track: Track) -> TrackUsage:
        used, _ = self._measure(Pool(memory, track))
        return budgets.track_usage(memory, track, used, self._config)

    def note_like(self, ref: Ref) -> Record | None:
        """A note whose topic differs only in case, and so could come to share this one's file."""
        alike = self._tables.versions.topics_like(ref)
        if self._session:
            alike += self._tables.pending.topics_like(self._session, ref)
        for topic in alike:
            if twin := self._current(ref._replace(key=topic)):
                return twin
        return None

    def _measure(self, pool: Pool) -> tuple[Size, Size]:
        if pool not in self._pools:
            versions = self._tables.versions
            used, reserved = versions.used(pool), NOTHING
            if self._reserving:
                for session, claim in self._tables.pending.claims(pool, versions.head()).items():
                    if session == self._session:
                        used = used.plus(claim.net)
                    else:
                        reserved = reserved.plus(claim.growth)
            self._pools[pool] = used, reserved
        return self._pools[pool]

    def _check_pool(self, pool: Pool, added: Size, edits: list[Edit]) -> None:
        _, reserved = self._measure(pool)
        if pool.name != "index":
            usage = self.track_usage(pool.memory, pool.name)
            if added.units > 0 and usage.used + reserved.units + added.units > usage.limit:
                unused = self._least_used(pool)
                raise budgets.full_track(usage, added.units, reserved.units, unused)
        elif budgets.index_overflows(self.index_usage(pool.memory, added.plus(reserved)), added):
            note = next(e.after for e in edits if budgets.pool_of(e.after) == pool)
            assert isinstance(note, Note)
            topics = [record.ref.key for record in self._least_used(pool)]
            raise budgets.full_index(
                pool.memory, self.note_usage(note, added.plus(reserved)), reserved, topics
            )

    def _least_used(self, pool: Pool) -> list[Record]:
        versions = self._tables.versions
        kind: Kind = "note" if pool.name == "index" else "entry"
        refs = [r.ref for r in versions.shelf(pool.memory, kind, False, versions.head())]
        if self._session:
            refs += self._tables.pending.refs(self._session)
        records = filter(None, map(self._current, dict.fromkeys(refs)))

        def last_use(record: Record) -> str:
            return max(updated_at(record), iso_time(self._tables.uses.last(record.ref)))

        return sorted((r for r in records if budgets.pool_of(r) == pool), key=last_use)[
            :_SUGGESTIONS
        ]

    def _check_names(self, edit: Edit, note: Note) -> None:
        before = edit.before
        if before is None and (twin := self.note_like(edit.ref)):
            raise InvalidInput(
                f"`{note.topic}` differs from the note `{twin.ref.key}` only in case; "
                "use that topic, or choose another"
            )
        if not note.archived and (before is None or before.file != note.file):
            for other in self._tables.versions.in_file(note.memory, note.file):
                if (
                    other.ref != note.ref
                    and (now := self._current(other.ref))
                    and now.file == note.file
                ):
                    raise InvalidInput(
                        f"{note.file} is the file of the note `{other.ref.key}`; "
                        "use that topic, or choose another"
                    )


def check_files(tables: Tables, edits: list[Edit]) -> None:
    """Refuse edits that need a file which memd is leaving alone."""
    for edit in edits:
        ref, before, after = edit.ref, edit.before, edit.after
        if isinstance(before, Note) and before.foreign_file and after is not None:
            raise to_wire.problem_error(FileRef(ref.memory, layout.INDEX), foreign_file(before))
        if problems := tables.files.problems(ref.memory):
            paths = [*layout.files_of(before), *layout.files_of(after)]
            if ref.kind == "note":
                paths += [layout.note_file(ref.key, archived=state) for state in (False, True)]
            for path in paths:
                if problem := problems.get(path):
                    raise to_wire.problem_error(FileRef(ref.memory, path), problem)


def foreign_file(note: Note) -> Problem:
    return Problem(
        DiskError.code,
        f"`{note.topic}` names the file {note.file}, which is outside this memory, another "
        "record's or memd's own; correct its `file` line, or delete the note",
    )
