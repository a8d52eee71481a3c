"""`import`, `export` and `adapter.list`."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

import msgspec
import trio
from msgspec.structs import replace

from memd.adapters import envelope, payloads
from memd.adapters.registry import Adapter, Converted, NewNote
from memd.markdown import fields, layout
from memd.markdown.places import Place
from memd.methods import entries, notes
from memd.records import Entry, Note, Record, Ref, iso_time, scope_of, updated_at
from memd.rpc.peer import Peer
from memd.rpc.server import Later
from memd.rules import budgets, validation
from memd.rules.budgets import Pool
from memd.service import writes
from memd.service.service import Service
from memd.store.tables import Tables
from memd.transactions import to_wire
from memd.transactions.admission import Admission
from memd.transactions.draft import Draft
from memd.transactions.view import Caller, View
from memd_client.wire import requests, results
from memd_client.wire.shapes import BudgetChange, NewEntry


async def list_adapters(
    memd: Service, peer: Peer, request: requests.AdapterList
) -> results.Adapters:
    return results.Adapters(
        [adapter.info for adapter in memd.plugins.registry], memd.plugins.broken
    )


async def import_(memd: Service, peer: Peer, request: requests.Import) -> Later[results.Imported]:
    caller, _ = writes.writer(memd, peer, request)
    adapter, converted = await trio.to_thread.run_sync(_convert, memd, request)
    records: list[NewEntry | NewNote] = [*converted.entries, *converted.notes]
    entries.check_count([record.archived for record in records])
    if caller.owner:
        for workspace in converted.workspaces:
            memd.workspaces.join([Place(path, workspace.remote) for path in workspace.paths])
    homes = entries.workspace_memories(memd, caller, (record.workspace_key for record in records))

    def plan(draft: Draft) -> Callable[..., results.Imported]:
        draft.source = adapter.id
        new_entries = list(_add_entries(draft, converted.entries, homes))
        new_notes = list(_add_notes(draft, converted.notes, homes))
        pools = budgets.growth(staged.edit for staged in draft.staged)
        before = {pool: _used(draft.room, pool)[0] for pool in pools}
        added = len(new_entries) + len(new_notes)
        return lambda **receipt: results.Imported(
            adapter=adapter.id,
            added=added,
            skipped=len(records) - added,
            entries=[to_wire.entry(memd, entry) for entry in new_entries],
            notes=[to_wire.listing(memd, note) for note in new_notes],
            budgets=[
                BudgetChange(
                    draft.config.public_id(pool.memory),
                    scope_of(pool.memory),
                    pool.name,
                    used,
                    *_used(draft.room, pool),
                )
                for pool, used in before.items()
            ],
            **receipt,
        )

    return await writes.write(
        memd, peer, request, "seed", plan, converted=converted, dry_run=request.dry_run
    )


async def export(memd: Service, peer: Peer, request: requests.Export) -> results.Exported:
    caller = await memd.reader(peer, request)
    adapter = memd.plugins.registry.get(request.adapter or envelope.id)

    def wanted(record: Record) -> bool:
        # Only the envelope can say that a record is archived. Elsewhere it would pass for current.
        if record.archived and adapter.id != envelope.id:
            return False
        on_track = request.track is None or (
            isinstance(record, Entry) and record.track == request.track
        )
        return (
            on_track
            and record.kind in adapter.kinds
            and request.scope in (None, scope_of(record.memory))
        )

    def convert(tables: Tables) -> results.Exported:
        view = View(tables, caller)
        stored = sorted(view.everything(caller.memories), key=updated_at)
        omitted = Counter(record.kind for record in stored if not wanted(record))
        # A note whose file is missing has no text to give.
        payload = adapter.export([_exported(memd, r) for r in stored if wanted(r) and r.text])
        if adapter.id == envelope.id:
            payload |= _about_the_store(memd, view, caller)
        return results.Exported(payload, omitted["note"], omitted["entry"])

    return await memd.journal.read(convert)


def _convert(memd: Service, request: requests.Import) -> tuple[Adapter, Converted]:
    registry, payload = memd.plugins.registry, payloads.normalised(request.payload)
    adapter = (
        registry.get(request.adapter) if request.adapter else registry.detect(payload, request.name)
    )
    converted = adapter.adapt(payload, request.name)
    records: list[NewEntry | NewNote] = [*converted.entries, *converted.notes]
    for record in records:
        record.archived |= request.archived
        if request.scope:
            record.scope, record.workspace_key = request.scope, None
        if request.track and isinstance(record, NewEntry):
            record.track = request.track
    return adapter, converted


def _add_entries(draft: Draft, new: list[NewEntry], homes: dict[str, str]) -> Iterator[Entry]:
    """Add those that aren't there. Two of a kind are two entries, so they are counted."""

    def identity(entry: Entry) -> tuple[str, str, str, int]:
        return entry.memory, entry.track, entry.agent_key, hash(entry.text.strip())

    made = [entries.create(draft, entry, homes) for entry in new]
    memories = tuple({entry.memory for entry in made})
    shelves = (draft.view.entries(archived, memories) for archived in (False, True))
    there = Counter(identity(entry) for shelf in shelves for entry in shelf)
    for entry in made:
        if there[key := identity(entry)]:
            there[key] -= 1
        else:
            draft.add(entry)
            yield entry


def _add_notes(draft: Draft, new: list[NewNote], homes: dict[str, str]) -> Iterator[Note]:
    """A note whose topic is taken by another text gets a numbered one. Nothing is overwritten."""
    added: dict[tuple[str, str], Note] = {}
    for note in new:
        memory = entries.home_of(draft, note.scope, note.workspace_key, homes)
        _, topic = validation.address(note.topic)
        body = validation.body(note.body)
        for number in count(1):
            ref = Ref(memory, "note", topic if number == 1 else f"{topic[:58]}-{number}")
            twin = (
                draft.lookup(ref).record
                or draft.room.note_like(ref)
                or added.get((memory, ref.key.lower()))
            )
            if twin is None:
                made = added[memory, ref.key.lower()] = _note(draft, ref, note, body)
                draft.edit(ref, None, made)
                yield made
            if twin is None or twin.text == body:
                break


def _note(draft: Draft, ref: Ref, note: NewNote, body: str) -> Note:
    blank = layout.shelved(notes.blank(draft, ref), archived=note.archived)
    return replace(
        blank,
        text=body,
        summary=validation.summary(note.summary),
        tags=validation.note_tags(note.tags),
        updated=iso_time(draft.now),
        write_budget=max(note.write_budget or blank.write_budget, len(body)),
        entry_body=fields.clean_entry_body(note.entry_body),
    )


def _used(room: Admission, pool: Pool) -> tuple[int, int]:
    if pool.name == "index":
        index = room.index_usage(pool.memory)
        return index.lines, index.line_cap
    track = room.track_usage(pool.memory, pool.name)
    return track.used, track.limit


def _exported(memd: Service, record: Record) -> dict[str, Any]:
    place = {
        "scope": scope_of(record.memory),
        "workspaceKey": memd.workspaces.path_of(record.memory),
    }
    wire: dict[str, Any] = msgspec.to_builtins(to_wire.record(memd, record))
    return {"kind": record.kind, **place, "archived": record.archived} | wire


def _about_the_store(memd: Service, view: View, caller: Caller) -> dict[str, Any]:
    session = caller.session.id if caller.session and caller.live else None
    room = Admission(memd, view.tables, view.get, session)
    memories = sorted(caller.memories)
    return {
        "exportedAt": iso_time(memd.now()),
        "budgets": [room.track_usage(m, track) for m in memories for track in layout.TRACK_FILES],
        "workspaces": [to_wire.workspace(memd, memory) for memory in memories if memory],
    }
