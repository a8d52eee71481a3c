"""Joining workspace memories: one becomes an alias of the other, and its records move there.

The alias is kept for ever. Old URIs, pending writes and other machines' changes all follow it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from msgspec.structs import astuple, replace

from memd.markdown import layout
from memd.markdown.places import Alias, Place
from memd.records import Author, Change, Edit, Entry, Note, Record
from memd.rules import budgets, merging
from memd.rules.aliases import Aliases, placed_at, redirect, redirect_change, target_of
from memd.rules.budgets import Pool
from memd.rules.workspaces import Places, differences
from memd.store.files import FileRef
from memd.store.tables import Tables
from memd.transactions import eviction, to_wire
from memd.transactions.admission import Admission, check_files
from memd.transactions.context import Context
from memd.transactions.inbox import hold
from memd.transactions.revision import Revision
from memd_client.errors import InvalidInput
from memd_client.wire.shapes import Mention

MERGER = Author("owner", "workspace-merge")


@dataclass
class Settled:
    """How things stand after records have arrived or moved. `Workspaces` must be told of it."""

    rev: int
    files: list[FileRef]
    places: Places
    aliases: Aliases
    moved: int
    # The records that were archived to keep within budget, and the pools that pins keep over.
    archived: list[Mention]
    overfull: list[Pool]


class Regrouping:
    """The workspaces' places and aliases, while one transaction changes them."""

    def __init__(self, context: Context) -> None:
        self.places = dict(context.workspaces.places)
        self.aliases = dict(context.workspaces.aliases)

    def join(self, source: str, alias: Alias) -> None:
        """Make a memory an alias of another, and hand its places over."""
        self.aliases[source] = alias
        target = target_of(source, self.aliases)
        places: list[Place] = [*self.places.get(target, []), *self.places.get(source, [])]
        self.places |= {target: list(dict.fromkeys(places)), source: []}


def merge_workspaces(context: Context, source: str, target: str, tables: Tables) -> Settled:
    """Merge one workspace memory into another, as one revision."""
    regrouping = Regrouping(context)
    if unknown := [memory for memory in (source, target) if memory not in regrouping.places]:
        raise InvalidInput(f"there is no memory `{unknown[0]}`; see `memctl workspace list`")
    source, target = (target_of(memory, regrouping.aliases) for memory in (source, target))
    if source == target:
        raise InvalidInput(f"those are one memory already, `{target}`")
    records = [*records_in(tables, source), *records_in(tables, target)]
    check_files(tables, [Edit(record.ref, record, None) for record in records])
    regrouping.join(source, Alias(target))
    return settle(context, tables, regrouping, Revision(context, tables, MERGER), [])


def settle(
    context: Context, tables: Tables, regrouping: Regrouping, revision: Revision, edits: list[Edit]
) -> Settled:
    """Commit a revision that has these edits, empty the aliases, and keep within the budgets."""
    grown = [pool for pool, added in budgets.growth(edits).items() if added.units > 0]
    files: list[FileRef] = []
    rev = None
    if _Mover(context, tables, regrouping, revision, edits).has_work():
        # What has arrived is first published where it is, so that sync sees it leave an alias,
        # and so that it can be undone, which the moves can't.
        if edits:
            (rev, files), edits = revision.commit(), []
        revision = Revision(context, tables, MERGER)
    moves = _Mover(context, tables, regrouping, revision, edits).run()
    edits = [*edits, *moves]
    grown += (pool for pool, added in budgets.growth(moves).items() if added.units > 0)
    pools = [pool for pool in dict.fromkeys(grown) if pool.memory not in regrouping.aliases]
    admission = Admission(context, tables, revision.current, publishing=True)
    evictions, overfull = admission.shed(pools, edits)
    if any(edit.after == tables.versions.record(edit.ref) for edit in evictions):
        # A record that was restored elsewhere goes straight back to the archive. In one revision
        # that would be no change, and sync would never tell the other machines.
        arrived = revision.commit()
        rev, files = rev or arrived.rev, [*files, *arrived.files]
        revision = Revision(context, tables, revision.author)
    event = eviction.event(context.now(), revision.author)
    revision.put(evictions, tables.ledger.add_edits(event, evictions))
    committed = revision.commit()
    files += [*committed.files, *_save(context, tables, regrouping)]
    return Settled(
        rev or committed.rev,
        files,
        differences(context.workspaces.places, regrouping.places),
        regrouping.aliases,
        moved=sum(edit.after is None for edit in moves),
        archived=[to_wire.mention(context, edit.after) for edit in evictions if edit.after],
        overfull=overfull,
    )


class _Mover:
    """Moves every record that is left in an alias to the alias's target."""

    def __init__(
        self,
        context: Context,
        tables: Tables,
        regrouping: Regrouping,
        revision: Revision,
        earlier: list[Edit],
    ) -> None:
        self._context = context
        self._tables = tables
        self._aliases = regrouping.aliases
        self._revision = revision
        self._earlier = earlier
        self._edits: list[Edit] = []

    def has_work(self) -> bool:
        return any(map(self._now_in, self._aliases))

    def run(self) -> list[Edit]:
        for source in list(self._aliases):
            target = target_of(source, self._aliases)
            if target != source and (leaving := self._now_in(source)):
                self._move_all(source, target, leaving)
        return self._edits

    def _now_in(self, memory: str) -> list[Record]:
        refs = [record.ref for record in records_in(self._tables, memory)]
        refs += (e.ref for e in [*self._earlier, *self._edits] if e.ref.memory == memory)
        return list(filter(None, map(self._revision.current, dict.fromkeys(refs))))

    def _move_all(self, source: str, target: str, leaving: list[Record]) -> None:
        there = self._now_in(target)
        facts = {fact_of(entry): entry for entry in there if isinstance(entry, Entry)}
        notes = {note.topic.lower(): note for note in there if isinstance(note, Note)}
        # A new name must be free, and must not be one that an alias leads away from.
        reserved = {topic.lower() for alias in self._aliases.values() for topic in alias.renamed}
        reserved |= {record.ref.key.lower() for record in leaving}
        for record in leaving:
            ref = redirect(record.ref, self._aliases)
            if isinstance(record, Entry):
                twin = self._revision.current(ref) or facts.get(fact_of(record))
            elif (twin := notes.get(ref.key.lower())) and not _says_the_same(twin, record):
                twin, ref = None, ref._replace(key=_free_topic(ref.key, {*notes, *reserved}))
            self._put(Edit(record.ref, record, None))
            if twin:
                ref = twin.ref
                self._absorb(twin, record)
            else:
                self._put(Edit(ref, None, moved := placed_at(ref, record)))
                if isinstance(moved, Note):
                    notes[ref.key.lower()] = moved
            if record.kind == "note" and ref != redirect(record.ref, self._aliases):
                into, renamed = astuple(self._aliases[source])
                self._aliases[source] = Alias(into, renamed | {record.ref.key: ref.key})

    def _absorb(self, twin: Record, record: Record) -> None:
        """Let a record give way to its twin, or to the inbox if they have one id and differ."""
        if twin.text.strip() != record.text.strip():
            change = Change("replace", [Edit(twin.ref, twin, placed_at(twin.ref, record))])
            why = "both of the merged workspaces had this entry, in different words"
            hold(self._context, self._tables, self._revision.author, change, "conflict", why)
        elif (joined := merging.absorb(twin, record)) != twin:
            self._put(Edit(twin.ref, twin, joined))

    def _put(self, edit: Edit) -> None:
        event = self._context.event("merge", "owner", self._revision.author)
        self._revision.put([edit], self._tables.ledger.add_edits(event, [edit]))
        self._edits.append(edit)


def fact_of(entry: Entry) -> tuple[object, ...]:
    """Return what two entries of one memory must share to be the same fact."""
    return entry.track, entry.agent_key, entry.text.strip(), entry.tags, entry.paths


def _says_the_same(a: Note, b: Record) -> bool:
    return isinstance(b, Note) and (a.text, a.summary, a.entry_body) == (
        b.text,
        b.summary,
        b.entry_body,
    )


def _free_topic(topic: str, taken: set[str]) -> str:
    numbered = (f"{topic[:58]}-{number}" for number in count(2))
    return next(name for name in numbered if name.lower() not in taken)


def records_in(tables: Tables, memory: str, rev: int | None = None) -> Iterator[Record]:
    """Yield a memory's records at a revision, or else at the head, the archived ones too."""
    rev = rev or tables.versions.head()
    for archived in (False, True):
        yield from tables.versions.shelf(memory, "note", archived, rev)
        yield from tables.versions.shelf(memory, "entry", archived, rev)


def _save(context: Context, tables: Tables, regrouping: Regrouping) -> list[FileRef]:
    """Store the new places and aliases, and return the `workspace.json` files to write."""
    before, aliases = context.workspaces, regrouping.aliases
    changed = dict(differences(before.places, regrouping.places))
    if aliases != before.aliases:
        for memory in aliases.keys() | before.aliases.keys():
            if aliases.get(memory) != before.aliases.get(memory):
                tables.workspaces.save_alias(memory, aliases.get(memory))
                changed[memory] = regrouping.places[memory]
        for _, item in list(tables.inbox.after(0)):
            if (change := redirect_change(item.change, aliases)) != item.change:
                tables.inbox.update(replace(item, change=change))
    files = []
    for memory, places in changed.items():
        tables.workspaces.save(memory, places)
        # A memory that was only visited here has no folder, and needs none.
        if tables.versions.has_any(memory) or (memory in aliases and memory not in before.places):
            files.append(FileRef(memory, layout.WORKSPACE_FILE))
    tables.files.mark_unwritten(files, tables.versions.head())
    return files
