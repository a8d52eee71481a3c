"""The `entry.*` methods."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Iterable
from typing import Any

from msgspec.structs import replace

from memd.markdown import layout
from memd.markdown.places import Place
from memd.records import GLOBAL, Entry, Lookup, Ref, scope_of
from memd.rpc.peer import Peer
from memd.rpc.server import Later
from memd.rules import limits, matching, validation
from memd.rules.workspaces import find_memory
from memd.service import reads, writes
from memd.service.service import Service
from memd.store.tables import Tables
from memd.transactions import to_wire
from memd.transactions.draft import Draft
from memd.transactions.view import Caller, Resolved, View
from memd_client.errors import InvalidInput
from memd_client.wire import requests, results
from memd_client.wire.shapes import NewEntry, Scope, Track

_MAX_MATCHES = 20
_DEFAULT_PAGE = 20


async def add(memd: Service, peer: Peer, request: requests.EntryAdd) -> Later[results.EntryWritten]:
    def plan(draft: Draft) -> Callable[..., results.EntryWritten]:
        new = NewEntry(request.track, request.scope, request.text, request.source, request.tags)
        entry = create(draft, new, {}, archived=request.archived)
        draft.add(entry)
        return lambda **receipt: results.EntryWritten(**_written(draft, entry), **receipt)

    return await writes.write(memd, peer, request, "add", plan)


async def replace_entry(
    memd: Service, peer: Peer, request: requests.EntryReplace
) -> Later[results.EntryReplaced]:
    def plan(draft: Draft) -> Callable[..., results.EntryReplaced]:
        text, tags = validation.entry_text(request.text), validation.entry_tags(request.tags)
        previous = _find(draft, request.track, request.scope, request.match)
        base = _base(draft, previous, request.base_rev)
        sent = replace(
            base,
            text=text,
            tags=base.tags if request.tags is None else tags,
            version=base.version + 1,
            updated_at=max(draft.now, previous.updated_at),
            session_id=draft.session.id,
        )
        entry = draft.edit(previous.ref, base, sent).after
        assert isinstance(entry, Entry)
        return lambda **receipt: results.EntryReplaced(
            previous=to_wire.entry(memd, previous), **_written(draft, entry), **receipt
        )

    return await writes.write(memd, peer, request, "replace", plan)


async def remove(
    memd: Service, peer: Peer, request: requests.EntryRemove
) -> Later[results.EntryWritten]:
    def plan(draft: Draft) -> Callable[..., results.EntryWritten]:
        entry = _find(draft, request.track, request.scope, request.match)
        draft.edit(entry.ref, _base(draft, entry, request.base_rev), None)
        return lambda **receipt: results.EntryWritten(**_written(draft, entry), **receipt)

    return await writes.write(memd, peer, request, "remove", plan)


async def consolidate(
    memd: Service, peer: Peer, request: requests.EntryConsolidate
) -> Later[results.EntriesConsolidated]:
    def plan(draft: Draft) -> Callable[..., results.EntriesConsolidated]:
        track, scope = request.track, request.scope
        if not 1 <= len(request.matches) <= _MAX_MATCHES:
            raise InvalidInput(f"`matches` must name 1 to {_MAX_MATCHES} entries")
        entry = create(draft, NewEntry(track, scope, request.text, tags=request.tags), {})
        removed = list(dict.fromkeys(_find(draft, track, scope, m) for m in request.matches))
        for target in removed:
            draft.edit(target.ref, _base(draft, target, request.base_rev), None)
        draft.add(entry)
        return lambda **receipt: results.EntriesConsolidated(
            removed=[to_wire.entry(memd, target) for target in removed],
            **_written(draft, entry),
            **receipt,
        )

    return await writes.write(memd, peer, request, "consolidate", plan)


async def archive(
    memd: Service, peer: Peer, request: requests.EntryArchive
) -> Later[results.EntryWritten]:
    def plan(draft: Draft) -> Callable[..., results.EntryWritten]:
        restoring = not request.archived
        found = _find(draft, request.track, request.scope, request.match, restoring=restoring)
        draft.move(entry := layout.shelved(found, archived=request.archived))
        return lambda **receipt: results.EntryWritten(**_written(draft, entry), **receipt)

    action = "archive" if request.archived else "restore"
    return await writes.write(memd, peer, request, action, plan)


async def seed(memd: Service, peer: Peer, request: requests.EntrySeed) -> Later[results.Seeded]:
    check_count([request.archived or new.archived for new in request.entries])
    caller, _ = writes.writer(memd, peer, request)
    homes = workspace_memories(memd, caller, (new.workspace_key for new in request.entries))

    def plan(draft: Draft) -> Callable[..., results.Seeded]:
        if not request.entries:
            raise InvalidInput("`entries` is empty; give at least one")
        entries = [create(draft, new, homes, archived=request.archived) for new in request.entries]
        for entry in entries:
            draft.add(entry)
        return lambda **receipt: results.Seeded(
            added=len(entries), entries=[to_wire.entry(memd, e) for e in entries], **receipt
        )

    return await writes.write(memd, peer, request, "seed", plan)


async def query(memd: Service, peer: Peer, request: requests.EntryQuery) -> results.EntryPage:
    caller = await memd.reader(peer, request)
    limits.QUERY.check(len(text := request.text or ""))
    limit = limits.page_size(request.limit, _DEFAULT_PAGE)
    # A page's hits only move up the order, so later pages still start where this one ends.
    start = validation.cursor_number(request.cursor) or 0

    def find(tables: Tables) -> tuple[list[Resolved], int, int]:
        view = View(tables, caller)
        shelf = view.entries(request.archived, caller.within(request.scope))
        ranked = sorted(
            (memd.recalls.of(entry.ref)[0], entry.updated_at, place, entry.memory, entry.id)
            for place, entry in enumerate(matching.containing(text, shelf))
            if request.track in (None, entry.track)
        )[::-1]
        page = (
            view.lookup(Ref(memory, "entry", key)) for *_, memory, key in ranked[start:][:limit]
        )
        return list(page), len(ranked), view.rev

    found, total, rev = await memd.journal.read(find)
    if caller.session:
        for each in found:
            reads.note_found(memd, caller.session, each, rev)
    reads.note_search(memd, caller, text, total)
    more = start + limit < total
    page = [to_wire.entry(memd, each.record) for each in found if isinstance(each.record, Entry)]
    return results.EntryPage(page, total, more, str(start + limit) if more else None)


def check_count(archived: list[bool]) -> None:
    limits.IMPORT.check(archived.count(False))
    limits.ARCHIVE_IMPORT.check(len(archived))


def workspace_memories(memd: Service, caller: Caller, keys: Iterable[str | None]) -> dict[str, str]:
    """The memory of each workspace path that the caller may write to."""
    assert caller.session is not None
    homes = {}
    for key in filter(None, set(keys)):
        if key == caller.session.workspace:
            memory = caller.session.memory
        elif caller.owner:
            memory = memd.workspaces.memory_for(Place(key))
        else:
            memory = find_memory(Place(key), memd.workspaces.places)
        if memory and (caller.owner or memory in caller.memories):
            homes[key] = memory
    return homes


def home_of(draft: Draft, scope: Scope, workspace_key: str | None, homes: dict[str, str]) -> str:
    if scope == "user-global":
        return GLOBAL
    if workspace_key and workspace_key not in homes:
        raise InvalidInput("an agent can't write to another workspace; leave `workspaceKey` out")
    return homes[workspace_key] if workspace_key else draft.view.caller.memory_to_write(scope)


def create(draft: Draft, new: NewEntry, homes: dict[str, str], *, archived: bool = False) -> Entry:
    session, archived = draft.session, archived or new.archived
    agent_key = session.agent_key
    if draft.view.caller.owner and new.agent_key is not None:
        agent_key = new.agent_key
    elif new.agent_key and new.agent_key != agent_key:
        raise InvalidInput("an agent can't write under another `agentKey`; leave it out")
    memory = home_of(draft, new.scope, new.workspace_key, homes)
    entry_id = str(uuid.uuid4())
    return Entry(
        memory=memory,
        id=entry_id,
        file=layout.entry_file(entry_id, new.track, archived=archived),
        archived=archived,
        track=new.track,
        text=validation.entry_text(new.text),
        tags=validation.entry_tags(new.tags),
        workspace_key=(new.workspace_key or session.workspace or "") if memory else "",
        agent_key=agent_key,
        source=new.source or session.agent,
        created_at=draft.now,
        updated_at=draft.now,
        session_id=session.id,
    )


def resolve(view: View, memory: str, track: Track, match: str, *, restoring: bool) -> Entry:
    """The one entry that has `match` as its id, or in its text."""
    by_id = view.get(Ref(memory, "entry", match))
    if isinstance(by_id, Entry) and by_id.track == track:
        return by_id

    def shelf(archived: bool) -> Iterable[Entry]:
        return (entry for entry in view.entries(archived, (memory,)) if entry.track == track)

    return matching.only_match(match, track, scope_of(memory), shelf, restoring=restoring)


def _find(
    draft: Draft, track: Track, scope: Scope, match: str, *, restoring: bool = False
) -> Entry:
    caller = draft.view.caller
    match = validation.entry_text(match, "match")
    entry = resolve(draft.view, caller.memory_to_write(scope), track, match, restoring=restoring)
    draft.lookups.append(Lookup(entry.ref, track, match, restoring, caller.agent_key))
    return entry


def _base(draft: Draft, found: Entry, base_rev: int | None) -> Entry:
    """An entry that is newer than the snapshot was matched in the live view, and so seen there."""
    base = draft.base(found.ref, base_rev)
    return base if isinstance(base, Entry) else found


def _written(draft: Draft, entry: Entry) -> dict[str, Any]:
    usage = draft.room.track_usage(entry.memory, entry.track)
    return {"entry": to_wire.entry(draft.context, entry), "usage": usage}
