"""Whether a change fits, in memory as one transaction finds it.

Each budget is a *pool*: a memory's index, or one of its two tracks. A change must fit in what is
left of each pool that it grows, after three things:

- what the head uses;
- the net effect of its own session's pending changes, so that "archive one, add one" is a swap;
- the growth in other sessions' pending changes, which is their *claim* (see `rules/claims.py`).

Others' shrinkage doesn't count, because they may yet abort. So whatever has been acknowledged has
room to be published, in any order.
"""

from collections.abc import Callable

from memd.markdown import layout
from memd.records import Edit, Note, Record, Ref, iso_time, updated_at
from memd.rules import budgets
from memd.rules.budgets import NOTHING, Pool, Size
from memd.rules.claims import Claims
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
    """Keeps count of the pools through one transaction, as changes are admitted to them.

    A publish passes `reserving=False`, which leaves pending changes out of the count: its own are
    the very ones being admitted, into the room that they reserved.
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
        self._levels: dict[Pool, Size] = {}

    def admit(self, edits: list[Edit], *, check_notes: bool = True) -> None:
        """Take the room that these edits need, or raise and take none.

        Raises a budget error, or InvalidInput if a note's topic or file is another's. Without
        `check_notes`, a note may be longer than its own budget.
        """
        growth = budgets.growth(edits)
        for edit in edits:
            if not isinstance(note := edit.after, Note):
                continue
            self._check_names(edit, note)
            if check_notes and budgets.rewrites_body(edit) and not budgets.fits(note, self._config):
                added = growth.get(Pool(note.memory, "index"), NOTHING)
                raise budgets.oversized(note.topic, self.note_usage(note, added))
        for pool, added in growth.items():
            if added.units > 0 or added.bytes > 0:
                self._check_pool(pool, added, edits)
        for pool, added in growth.items():
            self._levels[pool] = self._used(pool).plus(added)

    def index_usage(self, memory: str, added: Size = NOTHING) -> IndexUsage:
        """Return the size that a memory's index will have, with `added` on top."""
        sections = self._used(Pool(memory, "index")).plus(added)
        text = self._tables.files.index_text(memory)
        return budgets.rewritten_index(text, memory, sections, self._config)

    def note_usage(self, note: Note, added: Size = NOTHING) -> WriteUsage:
        """Return a note's size against its budgets, together with its index's."""
        return budgets.write_usage(note, self.index_usage(note.memory, added), self._config)

    def track_usage(self, memory: str, track: Track) -> TrackUsage:
        """Return what a track will hold, and its limit."""
        used = self._used(Pool(memory, track))
        return budgets.track_usage(memory, track, used, self._config)

    def case_twin(self, ref: Ref) -> Record | None:
        """Return a note whose topic differs only in case. On some disks the two share a file."""
        alike = self._tables.versions.topics_like(ref)
        if self._session:
            alike += self._tables.pending.topics_like(self._session, ref)
        for topic in alike:
            if twin := self._current(ref._replace(key=topic)):
                return twin
        return None

    def _used(self, pool: Pool) -> Size:
        """Return what a pool will hold once this session's changes so far are published."""
        if pool not in self._levels:
            self._levels[pool] = self._tables.versions.used(pool).plus(
                self._claims(pool).net(self._session)
            )
        return self._levels[pool]

    def _claims(self, pool: Pool) -> Claims:
        if not self._reserving:
            return Claims()
        return self._tables.pending.claims(pool, self._tables.versions.head())

    def _check_pool(self, pool: Pool, added: Size, edits: list[Edit]) -> None:
        arriving = [e.ref.key for e in edits if budgets.growth_of(e).get(pool, NOTHING).records > 0]
        reserved = self._claims(pool).reserved(self._session, arriving)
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
        """List the few records in a pool that were written or read longest ago."""
        versions = self._tables.versions
        kind: Kind = "note" if pool.name == "index" else "entry"
        refs = [r.ref for r in versions.shelf(pool.memory, kind, False, versions.head())]
        if self._session:
            refs += self._tables.pending.refs(self._session)
        records = filter(None, map(self._current, dict.fromkeys(refs)))
        in_pool = [record for record in records if budgets.pool_of(record) == pool]

        def last_use(record: Record) -> str:
            return max(updated_at(record), iso_time(self._tables.uses.last(record.ref)))

        return sorted(in_pool, key=last_use)[:_SUGGESTIONS]

    def _check_names(self, edit: Edit, note: Note) -> None:
        """Refuse a note that would share a file with another."""
        before = edit.before
        if before is None and (twin := self.case_twin(edit.ref)):
            raise InvalidInput(
                f"`{note.topic}` differs from the note `{twin.ref.key}` only in case; "
                "use that topic, or choose another"
            )
        if note.archived or (before and before.file == note.file):
            return
        for other in self._tables.versions.in_file(note.memory, note.file):
            now = self._current(other.ref)
            if other.ref != note.ref and now and now.file == note.file:
                raise InvalidInput(
                    f"{note.file} is the file of the note `{other.ref.key}`; "
                    "use that topic, or choose another"
                )


def check_files(tables: Tables, edits: list[Edit]) -> None:
    """Refuse edits that need a file which memd can't read, and so must not overwrite."""
    problems = {memory: tables.files.problems(memory) for memory in {e.ref.memory for e in edits}}
    for edit in edits:
        ref, before, after = edit.ref, edit.before, edit.after
        if isinstance(before, Note) and before.foreign_file and after is not None:
            raise to_wire.problem_error(FileRef(ref.memory, layout.INDEX), foreign_file(before))
        paths = [*layout.files_of(before), *layout.files_of(after)]
        if ref.kind == "note":
            paths += [layout.note_file(ref.key, archived=state) for state in (False, True)]
        for path in paths:
            if problem := problems[ref.memory].get(path):
                raise to_wire.problem_error(FileRef(ref.memory, path), problem)


def foreign_file(note: Note) -> Problem:
    """Describe the problem of a note whose `file` line names a file that isn't its to use."""
    return Problem(
        DiskError.code,
        f"`{note.topic}` names the file {note.file}, which is outside this memory, another "
        "record's or memd's own; correct its `file` line, or delete the note",
    )
