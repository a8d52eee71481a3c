"""`import`, `export` and `adapter.list`."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import msgspec
import trio
from msgspec.structs import replace

from memd.adapters import envelope, payloads
from memd.adapters.registry import Adapter, Converted, NewNote, Registry
from memd.adapters.secrets import adapt_without_secrets
from memd.markdown import fields, layout
from memd.markdown.places import Place
from memd.records import Entry, Note, Record, Ref, iso_time, scope_of, updated_at
from memd.rpc.peer import Peer
from memd.rules import budgets, recall_fields, validation
from memd.rules.budgets import Pool
from memd.service.service import Service
from memd.service.writes import Answer
from memd.store.tables import Tables
from memd.transactions import to_wire
from memd.transactions.admission import Admission
from memd.transactions.context import Context
from memd.transactions.draft import Draft
from memd.transactions.stage import Steps
from memd.transactions.view import Caller, View
from memd_client.wire import requests, results
from memd_client.wire.shapes import BudgetChange, NewEntry


async def list_adapters(
    service: Service, peer: Peer, request: requests.AdapterList
) -> results.Adapters:
    """List the formats that can be imported and exported, and any adapters that failed to load."""
    plugins = service.plugins
    return results.Adapters([adapter.info for adapter in plugins.registry], plugins.broken)


# import


class _Read(NamedTuple):
    """What an adapter has read from a payload."""

    adapter: str
    converted: Converted
    left_out: list[results.LeftOut]


class _Imported(NamedTuple):
    """What a planned import will add."""

    read: _Read
    entries: list[Entry]
    notes: list[Note]
    skipped: int
    # What each pool that grows held beforehand.
    used_before: dict[Pool, int]


async def import_(
    service: Service, peer: Peer, request: requests.Import
) -> Answer[results.Imported]:
    """Convert another tool's memory, and add the records that aren't there already."""
    # A call with no session is refused before the cost of converting.
    service.writes.session_of(request)
    read = await trio.to_thread.run_sync(_convert, service.plugins.registry, request)
    steps = Steps("seed", partial(_plan_import, read), _imported)
    return await service.writes.submit(
        peer,
        # The payload is not stored, and would be refused for the credentials that were left out.
        replace(request, payload=None) if request.skip_secrets else request,
        steps,
        converted=read.converted,
        dry_run=request.dry_run,
        names_workspaces=_names_workspaces(read.converted),
    )


def _convert(registry: Registry, request: requests.Import) -> _Read:
    """Run the payload through its adapter, and apply the request's overrides."""
    payload = payloads.normalised(request.payload)
    adapter = (
        registry.get(request.adapter) if request.adapter else registry.detect(payload, request.name)
    )
    converted = adapter.adapt(payload, request.name)
    _check_limits(converted, request)
    left_out: list[results.LeftOut] = []
    if request.skip_secrets:
        converted, left_out = adapt_without_secrets(adapter, payload, request.name)
    for record in _records(converted):
        record.archived |= request.archived
        if request.scope:
            record.scope, record.workspace_key = request.scope, None
        if request.track and isinstance(record, NewEntry):
            record.track = request.track
    return _Read(adapter.id, converted, left_out)


def _check_limits(converted: Converted, request: requests.Import) -> None:
    """Refuse too many records, or one that can't be stored, before any text is screened."""
    validation.check_batch([request.archived or record.archived for record in _records(converted)])
    for entry in converted.entries:
        validation.check_entry(entry.text, entry.tags)
    for note in converted.notes:
        validation.check_note(note.topic, note.summary, note.tags)
    for record in _records(converted):
        recall_fields.check(record)


def _records(converted: Converted) -> list[NewEntry | NewNote]:
    return [*converted.entries, *converted.notes]


def _names_workspaces(converted: Converted) -> bool:
    return bool(converted.workspaces) or any(each.workspace_key for each in _records(converted))


def _plan_import(read: _Read, draft: Draft, request: requests.Import) -> _Imported:
    converted = read.converted
    draft.source = read.adapter
    if draft.view.caller.owner:
        for workspace in converted.workspaces:
            draft.join_workspaces([Place(path, workspace.remote) for path in workspace.paths])
    entries = list(_add_entries(draft, converted.entries))
    notes = list(_add_notes(draft, converted.notes))
    skipped = len(converted.entries) + len(converted.notes) - len(entries) - len(notes)
    pools = budgets.growth(staged.edit for staged in draft.staged)
    used_before = {pool: _used_and_limit(draft.admission, pool)[0] for pool in pools}
    return _Imported(read, entries, notes, skipped, used_before)


def _imported(draft: Draft, planned: _Imported, receipt: results.Receipt) -> results.Imported:
    return results.Imported(
        adapter=planned.read.adapter,
        added=len(planned.entries) + len(planned.notes),
        skipped=planned.skipped,
        entries=[to_wire.entry(draft.context, draft.view, entry) for entry in planned.entries],
        notes=[to_wire.listing(draft.context, note) for note in planned.notes],
        budgets=[_budget_change(draft, pool, used) for pool, used in planned.used_before.items()],
        left_out=planned.read.left_out,
        status=receipt.status,
        pending_writes=receipt.pending_writes,
        review_id=receipt.review_id,
    )


def _add_entries(draft: Draft, new: list[NewEntry]) -> Iterator[Entry]:
    """Add the entries that aren't there. Duplicates are legal, so copies are counted."""

    def identity(entry: Entry) -> tuple[str, str, str, int]:
        return entry.memory, entry.track, entry.agent_key, hash(entry.text.strip())

    made = [draft.new_entry(entry) for entry in new]
    memories = tuple({entry.memory for entry in made})
    shelves = (draft.view.entries(archived, memories) for archived in (False, True))
    there = Counter(identity(entry) for shelf in shelves for entry in shelf)
    for entry in made:
        if there[key := identity(entry)]:
            there[key] -= 1
        else:
            draft.add(entry)
            yield entry


@dataclass
class _Numbering:
    """How far the numbered topics of one stem are known to be taken, and by which texts."""

    next: int = 2
    bodies: set[str] = field(default_factory=set)


def _add_notes(draft: Draft, new: list[NewNote]) -> Iterator[Note]:
    """Add the notes that aren't there. One whose topic has another text gets a numbered topic."""
    added: dict[tuple[str, str], Note] = {}
    numberings: defaultdict[tuple[str, str], _Numbering] = defaultdict(_Numbering)

    def note_at(ref: Ref) -> Record | None:
        return (
            draft.lookup(ref).record
            or draft.admission.case_twin(ref)
            or added.get((ref.memory, ref.key.lower()))
        )

    for note in new:
        memory = draft.home_of(note.scope, note.workspace_key)
        _, topic = validation.address(note.topic)
        body = validation.body(note.body)
        ref, stem = Ref(memory, "note", topic), topic[:58]
        twin = note_at(ref)
        if twin and twin.text != body:
            # Go on from where the last note with this stem stopped, so each number is tried once.
            numbering = numberings[memory, stem.lower()]
            while twin and body not in numbering.bodies:
                ref = Ref(memory, "note", f"{stem}-{numbering.next}")
                twin = note_at(ref)
                numbering.next += 1
                numbering.bodies.add(twin.text if twin else body)
        if twin is None:
            made = added[memory, ref.key.lower()] = _note(draft, ref, note, body)
            draft.edit(ref, None, made)
            yield made


def _note(draft: Draft, ref: Ref, note: NewNote, body: str) -> Note:
    blank = layout.shelved(draft.new_note(ref), archived=note.archived)
    return replace(
        recall_fields.with_fields(blank, note),
        text=body,
        summary=validation.summary(note.summary),
        tags=validation.note_tags(note.tags),
        updated=iso_time(draft.now),
        write_budget=max(note.write_budget or blank.write_budget, len(body)),
        entry_body=fields.clean_entry_body(note.entry_body),
    )


def _budget_change(draft: Draft, pool: Pool, before: int) -> BudgetChange:
    after, limit = _used_and_limit(draft.admission, pool)
    memory_id = draft.config.public_id(pool.memory)
    return BudgetChange(memory_id, scope_of(pool.memory), pool.name, before, after, limit)


def _used_and_limit(admission: Admission, pool: Pool) -> tuple[int, int]:
    if pool.name == "index":
        index = admission.index_usage(pool.memory)
        return index.lines, index.line_cap
    track = admission.track_usage(pool.memory, pool.name)
    return track.used, track.limit


# export


async def export(service: Service, peer: Peer, request: requests.Export) -> results.Exported:
    """Give the records in view in an adapter's format, and count those that it leaves out."""
    caller = await service.caller_of_read(peer, request)
    adapter = service.plugins.registry.get(request.adapter or envelope.id)
    return await service.journal.read(partial(_export, service.context, caller, request, adapter))


def _export(
    context: Context, caller: Caller, request: requests.Export, adapter: Adapter, tables: Tables
) -> results.Exported:
    view = View(tables, caller)
    exported = []
    omitted: Counter[str] = Counter()
    for record in sorted(view.everything(caller.memories), key=updated_at):
        if not _is_wanted(record, request, adapter):
            omitted[record.kind] += 1
        # A note whose file is missing has no text to give.
        elif record.text:
            exported.append(_for_adapter(context, view, record))
    payload = adapter.export(exported)
    if adapter.id == envelope.id:
        payload |= _about_the_store(context, view)
    return results.Exported(payload, omitted["note"], omitted["entry"])


def _is_wanted(record: Record, request: requests.Export, adapter: Adapter) -> bool:
    # Only the envelope can say that a record is archived. Elsewhere it would pass for current.
    if record.archived and adapter.id != envelope.id:
        return False
    if request.track and not (isinstance(record, Entry) and record.track == request.track):
        return False
    return record.kind in adapter.kinds and request.scope in (None, scope_of(record.memory))


def _for_adapter(context: Context, view: View, record: Record) -> dict[str, Any]:
    wire: dict[str, Any] = msgspec.to_builtins(to_wire.record(context, view, record))
    return {
        "kind": record.kind,
        "scope": scope_of(record.memory),
        "workspaceKey": context.workspaces.path_of(record.memory),
        "archived": record.archived,
        **to_wire.recall_fields(record),
        **wire,
    }


def _about_the_store(context: Context, view: View) -> dict[str, Any]:
    caller = view.caller
    session = caller.session.id if caller.session and caller.live else None
    admission = Admission(context, view.tables, view.get, session)
    memories = sorted(caller.memories)
    return {
        "exportedAt": iso_time(context.now()),
        "budgets": [admission.track_usage(m, t) for m in memories for t in layout.TRACK_FILES],
        "workspaces": [to_wire.workspace(context, memory) for memory in memories if memory],
    }
