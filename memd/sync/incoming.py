"""Merging the remote's tip into the head, as one transaction that also makes the tip the base.

`plan` only reads, so it can first be run off the writer thread, until no more files are wanted.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import permutations

from msgspec.structs import replace

from memd.markdown import layout
from memd.records import Author, Change, Edit, Entry, Note, Record, Ref, iso_time
from memd.rules import describing, merging, prose
from memd.rules.aliases import placed_at, target_of
from memd.store.files import FileRef
from memd.store.tables import Tables
from memd.sync import guards, outlines, places, reversals, tombstones
from memd.sync.reconcile import Outcome, reconcile
from memd.sync.sides import Finder, Group, Sides
from memd.sync.trees import Remote, Unreadable, file_at
from memd.transactions.context import Context
from memd.transactions.inbox import hold
from memd.transactions.revision import Revision, action_of
from memd.transactions.workspace_merge import Regrouping, Settled, fact_of, settle
from memd_client.wire.requests import SyncMerge


class FilesWanted(Exception):
    """The merge needs more of the remote's files, and has changed nothing."""


@dataclass
class Arrived(Settled):
    """What a merge did. `problems` has the reason for each of the remote's files passed over."""

    records: int
    conflicts: int
    # The target of each memory with records that has become an alias.
    merged: dict[str, str]
    problems: dict[str, str]


@dataclass
class Plan:
    """What a merge will do."""

    regrouping: Regrouping
    graveyard: tombstones.Graveyard
    # What each ref that changes will hold.
    records: dict[Ref, Record | None] = field(default_factory=dict)
    # Each overlap, as the edit that would put the local version back, with the ref that it had.
    displaced: list[tuple[Ref, Edit]] = field(default_factory=list)
    skipped: dict[Ref, Record | None] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)
    deletions: int = 0


def plan(context: Context, remote: Remote, request: SyncMerge, tables: Tables) -> Plan:
    """Work out a merge. It is void if `remote` then wants more files."""
    changed, memories = list(map(file_at, request.changed)), _changed_memories(request)
    result = Plan(Regrouping(context), tombstones.Graveyard(remote, tables))
    for memory in reversals.overtaken(context.workspaces.aliases, remote, memories):
        memories.add(memory)
        del result.regrouping.aliases[memory]
    for memory in sorted(memories):
        try:
            places.take(result.regrouping, remote, memory, context.workspaces.machine)
        except Unreadable as failure:
            result.problems[failure.path] = failure.why
    places.join_shared_remotes(result.regrouping, tables, memories)
    finder = Finder(remote, tables, changed, tables.sync.skipped() if request.base else {})
    groups = finder.groups(result.regrouping.aliases)
    for group in groups:
        _plan_group(context, tables, result, group, has_base=request.base is not None)
    _plan_purges(tables, result)
    _plan_twins(tables, result, finder, groups, tables.sync.since(request.base) or 0)
    result.problems |= finder.problems
    return result


def merge(context: Context, remote: Remote, request: SyncMerge, tables: Tables) -> Arrived:
    """Merge the tip, or raise FilesWanted."""
    since = tables.sync.since(request.base) or 0
    merges = reversals.overtaken(context.workspaces.aliases, remote, _changed_memories(request))
    files = reversals.take_back(context, tables, merges, since)
    planned = plan(context, remote, request, tables)
    if remote.wanted:
        raise FilesWanted
    reversals.make_again(planned.regrouping, merges)
    if not request.allow_deletions:
        guards.check_deletions(planned.deletions, tables, "on this machine")
    inbox_before = tables.inbox.count()
    _hold_displaced(context, tables, planned)
    revision = Revision(context, tables, _author(request.machine))
    edits = [Edit(ref, revision.current(ref), record) for ref, record in planned.records.items()]
    for edit in edits:
        record = edit.after or edit.before
        path = str(FileRef(edit.ref.memory, record.file if record else ""))
        author = _author(request.changed.get(path, request.machine))
        event = context.event(action_of(edit), "sync", author)
        revision.put([edit], [tables.ledger.add_edit(event, edit)])
    settled = settle(context, tables, planned.regrouping, revision, edits)
    settled.files += files
    for path, machine in request.changed.items():
        if not prose.has_outline((file := file_at(path)).path):
            continue
        try:
            if outlines.take(context, tables, remote, file, _author(machine)):
                settled.files.append(file)
        except Unreadable as failure:
            planned.problems[failure.path] = failure.why
    tables.sync.save_tombstones(planned.graveyard.changes())
    tables.sync.set_skipped(planned.skipped)
    if request.tip:
        tables.sync.record_tip(request.tip, since)
    conflicts = tables.inbox.count() - inbox_before
    merged = {
        memory: target_of(memory, settled.aliases)
        for memory in settled.aliases.keys() - context.workspaces.aliases.keys()
        if tables.versions.has_any(memory)
    }
    return Arrived(
        **vars(settled),
        records=len(edits),
        conflicts=conflicts,
        merged=merged,
        problems=planned.problems,
    )


def _changed_memories(request: SyncMerge) -> set[str]:
    files = map(file_at, request.changed)
    return {file.memory for file in files if file.memory and layout.concerns_memd(file.path)}


def _author(machine: str) -> Author:
    return Author(f"sync:{machine}", f"sync:{machine}")


def _plan_group(
    context: Context, tables: Tables, result: Plan, group: Group, *, has_base: bool
) -> None:
    members, base, local, remote = group
    if remote and has_base and not base:
        result.graveyard.lift_if_rewritten(remote.ref)
    if any(result.graveyard.is_purged(each.ref) for each in members):
        for each in _spared_by_purge(result.graveyard, members):
            _plan_group(context, tables, result, each.alone(), has_base=has_base)
        return
    if failure := _why_not_taken(context, group):
        result.problems[failure.path] = failure.why
        result.skipped |= {each.ref: each.base for each in members}
        return
    if not base and local and remote and _was_here(tables, remote):
        # The remote has only an older version of ours, as when it has been put back from a backup.
        base = remote
    outcome = reconcile(base, local, remote, context.config)
    record = _completed(context, outcome, local)
    for each in members:
        if each.local and (record is None or record.ref != each.ref):
            result.records[each.ref] = None
    if record and record != tables.versions.record(record.ref):
        result.records[record.ref] = record
    if local and not record:
        result.deletions += 1
    if record and outcome.displaced:
        ref = next(each.ref for each in members if each.local)
        back = Edit(record.ref, record, placed_at(record.ref, outcome.displaced))
        result.displaced.append((ref, back))


def _spared_by_purge(graveyard: tombstones.Graveyard, members: list[Sides]) -> list[Sides]:
    """Let a purge follow a note through a merge of workspaces, and list the refs that it spares."""
    for old, new in permutations(members, 2):
        if old.base and (new.local or new.remote):
            graveyard.follow_move(old.ref, new.ref, moved_here=new.local is not None)
    return [each for each in members if not graveyard.is_purged(each.ref)]


def _why_not_taken(context: Context, group: Group) -> Unreadable | None:
    if failure := next((each.failure for each in group.members if each.failure), None):
        return failure
    remote = group.remote
    if remote is None or merging.same_content(remote, group.local):
        return None
    if finding := guards.finding_in_record(remote, context.config):
        name = describing.name_of(remote, context.config)
        why = f"{name} has {finding}, so it was not taken; take that out there"
        return Unreadable(FileRef(remote.memory, remote.file), why)
    return None


def _was_here(tables: Tables, record: Record) -> bool:
    versions = tables.versions.history(record.kind, record.ref.key)
    return any(merging.same_content(version.record, record) for version in versions)


def _completed(context: Context, outcome: Outcome, local: Record | None) -> Record | None:
    """Fill in the bookkeeping that someone who edits the remote by hand leaves out."""
    record, now = outcome.record, context.now()
    if record is None or record == local:
        return record
    if isinstance(record, Note):
        budget = record.write_budget or context.config.default_write_budget
        return replace(record, updated=record.updated or iso_time(now), write_budget=budget)
    if isinstance(local, Entry) and record.text != local.text and record.version <= local.version:
        record = replace(record, version=local.version + 1)
    return replace(record, created_at=record.created_at or now, updated_at=record.updated_at or now)


def _plan_purges(tables: Tables, result: Plan) -> None:
    """Delete the records that other machines have purged."""
    for tombstone in result.graveyard.changes():
        for ref in () if tombstone.lifted else tombstones.living(tombstone.ref, tables):
            if ref not in result.records:
                result.deletions += 1
            result.records[ref] = None


def _plan_twins(
    tables: Tables, result: Plan, finder: Finder, groups: list[Group], since: int
) -> None:
    """Let each entry that was never pushed give way to an arriving one that is the same fact."""
    aliases = result.regrouping.aliases
    arriving: defaultdict[object, list[Entry]] = defaultdict(list)
    for group in groups:
        entry = group.remote and not group.local and result.records.get(group.remote.ref)
        if isinstance(entry, Entry) and not group.base:
            arriving[target_of(entry.memory, aliases), fact_of(entry)].append(entry)
    for ref in tables.versions.changed_since(since) if arriving else ():
        ours = tables.versions.record(ref) if ref.kind == "entry" else None
        if not isinstance(ours, Entry):
            continue
        if twins := arriving.get((target_of(ref.memory, aliases), fact_of(ours))):
            sides = finder.sides(ref)
            if not (sides.base or sides.remote or sides.failure or ref in result.records):
                twin = twins.pop(0)
                result.records |= {ref: None, twin.ref: merging.absorb(twin, ours)}


def _hold_displaced(context: Context, tables: Tables, planned: Plan) -> None:
    for ref, edit in planned.displaced:
        head = tables.versions.latest(ref)
        assert head is not None
        author = tables.versions.revision(head.born).author
        why = "another machine changed the same text first"
        hold(context, tables, author, Change(action_of(edit), [edit]), "conflict", why)
