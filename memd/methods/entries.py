"""The `entry.*` methods."""

from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from memd.markdown import layout
from memd.records import Entry, Lookup, Ref
from memd.rpc.peer import Peer
from memd.rules import limits, matching, validation
from memd.service.service import Service
from memd.service.writes import Answer
from memd.store.tables import Tables
from memd.transactions import to_wire
from memd.transactions.context import Context
from memd.transactions.draft import Draft
from memd.transactions.stage import Steps
from memd.transactions.view import Caller, Resolved, View
from memd_client.errors import InvalidInput
from memd_client.wire import requests, results
from memd_client.wire.shapes import NewEntry, Scope, Track

_MAX_MATCHES = 20
_DEFAULT_PAGE = 20

# entry.add, entry.remove and entry.archive


async def add(
    service: Service, peer: Peer, request: requests.EntryAdd
) -> Answer[results.EntryWritten]:
    """Add one entry."""
    return await service.writes.submit(peer, request, Steps("add", _plan_add, _written))


async def remove(
    service: Service, peer: Peer, request: requests.EntryRemove
) -> Answer[results.EntryWritten]:
    """Delete the one entry that matches."""
    return await service.writes.submit(peer, request, Steps("remove", _plan_remove, _written))


async def archive(
    service: Service, peer: Peer, request: requests.EntryArchive
) -> Answer[results.EntryWritten]:
    """Move the one entry that matches to the archive, or back to its track."""
    action = "archive" if request.archived else "restore"
    return await service.writes.submit(peer, request, Steps(action, _plan_archive, _written))


def _plan_add(draft: Draft, request: requests.EntryAdd) -> Entry:
    new = NewEntry(request.track, request.scope, request.text, request.source, request.tags)
    entry = draft.new_entry(new, archived=request.archived)
    draft.add(entry)
    return entry


def _plan_remove(draft: Draft, request: requests.EntryRemove) -> Entry:
    entry = _find(draft, request.track, request.scope, request.match)
    draft.edit(entry.ref, _base(draft, entry, request.base_rev), None)
    return entry


def _plan_archive(draft: Draft, request: requests.EntryArchive) -> Entry:
    restoring = not request.archived
    found = _find(draft, request.track, request.scope, request.match, restoring=restoring)
    moved = layout.shelved(found, archived=request.archived)
    draft.move(moved)
    return moved


def _written(draft: Draft, entry: Entry, receipt: results.Receipt) -> results.EntryWritten:
    return results.EntryWritten(
        entry=to_wire.entry(draft.context, draft.view, entry),
        usage=draft.admission.track_usage(entry.memory, entry.track),
        status=receipt.status,
        pending_writes=receipt.pending_writes,
        review_id=receipt.review_id,
    )


# entry.replace and entry.consolidate


class _Replacement(NamedTuple):
    """An entry that a planned change will leave, and those that it takes the place of."""

    entry: Entry
    replaced: list[Entry]


async def replace_entry(
    service: Service, peer: Peer, request: requests.EntryReplace
) -> Answer[results.EntryReplaced]:
    """Rewrite the one entry that matches."""
    return await service.writes.submit(peer, request, Steps("replace", _plan_replace, _replaced))


async def consolidate(
    service: Service, peer: Peer, request: requests.EntryConsolidate
) -> Answer[results.EntriesConsolidated]:
    """Put one new entry in the place of several."""
    steps = Steps("consolidate", _plan_consolidate, _consolidated)
    return await service.writes.submit(peer, request, steps)


def _plan_replace(draft: Draft, request: requests.EntryReplace) -> _Replacement:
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
    return _Replacement(entry, [previous])


def _plan_consolidate(draft: Draft, request: requests.EntryConsolidate) -> _Replacement:
    track, scope = request.track, request.scope
    if not 1 <= len(request.matches) <= _MAX_MATCHES:
        raise InvalidInput(f"`matches` must name 1 to {_MAX_MATCHES} entries")
    entry = draft.new_entry(NewEntry(track, scope, request.text, tags=request.tags))
    removed = list(dict.fromkeys(_find(draft, track, scope, match) for match in request.matches))
    for target in removed:
        draft.edit(target.ref, _base(draft, target, request.base_rev), None)
    draft.add(entry)
    return _Replacement(entry, removed)


def _replaced(
    draft: Draft, planned: _Replacement, receipt: results.Receipt
) -> results.EntryReplaced:
    entry = planned.entry
    return results.EntryReplaced(
        entry=to_wire.entry(draft.context, draft.view, entry),
        usage=draft.admission.track_usage(entry.memory, entry.track),
        previous=to_wire.entry(draft.context, draft.view, planned.replaced[0]),
        status=receipt.status,
        pending_writes=receipt.pending_writes,
        review_id=receipt.review_id,
    )


def _consolidated(
    draft: Draft, planned: _Replacement, receipt: results.Receipt
) -> results.EntriesConsolidated:
    entry = planned.entry
    return results.EntriesConsolidated(
        entry=to_wire.entry(draft.context, draft.view, entry),
        usage=draft.admission.track_usage(entry.memory, entry.track),
        removed=[to_wire.entry(draft.context, draft.view, target) for target in planned.replaced],
        status=receipt.status,
        pending_writes=receipt.pending_writes,
        review_id=receipt.review_id,
    )


def _find(
    draft: Draft, track: Track, scope: Scope, match: str, *, restoring: bool = False
) -> Entry:
    """Return the one entry that `match` means, and record in the draft how it was found."""
    caller = draft.view.caller
    match = validation.entry_text(match, "match")
    memory = caller.memory_to_write(scope)
    entry = draft.view.entry_matching(memory, track, match, restoring=restoring)
    draft.lookups.append(Lookup(entry.ref, track, match, restoring, caller.agent_key))
    return entry


def _base(draft: Draft, found: Entry, base_rev: int | None) -> Entry:
    """Return an entry's base. One that is newer than the snapshot is taken as it was matched."""
    base = draft.base(found.ref, base_rev)
    return base if isinstance(base, Entry) else found


# entry.seed


async def seed(service: Service, peer: Peer, request: requests.EntrySeed) -> Answer[results.Seeded]:
    """Add a list of entries, all or nothing."""
    validation.check_batch([request.archived or new.archived for new in request.entries])
    steps = Steps("seed", _plan_seed, _seeded)
    names_workspaces = any(new.workspace_key for new in request.entries)
    return await service.writes.submit(peer, request, steps, names_workspaces=names_workspaces)


def _plan_seed(draft: Draft, request: requests.EntrySeed) -> list[Entry]:
    if not request.entries:
        raise InvalidInput("`entries` is empty; give at least one")
    entries = [draft.new_entry(new, archived=request.archived) for new in request.entries]
    for entry in entries:
        draft.add(entry)
    return entries


def _seeded(draft: Draft, entries: list[Entry], receipt: results.Receipt) -> results.Seeded:
    return results.Seeded(
        added=len(entries),
        entries=[to_wire.entry(draft.context, draft.view, entry) for entry in entries],
        status=receipt.status,
        pending_writes=receipt.pending_writes,
        review_id=receipt.review_id,
    )


# entry.query


class _Page(NamedTuple):
    """Some of the entries that a query matches, how many there are in all, and the revision."""

    found: list[Resolved]
    total: int
    rev: int


async def query(service: Service, peer: Peer, request: requests.EntryQuery) -> results.EntryPage:
    """List a page of the entries that contain some text, and count a recall for each."""
    caller, context = await service.caller_of_read(peer, request), service.context
    limits.QUERY.check(len(request.text or ""))
    # A page's hits only move up the order, so later pages still start where this one ends.
    start = validation.cursor_number(request.cursor) or 0
    end = start + limits.page_size(request.limit, _DEFAULT_PAGE)
    page = await service.journal.read(partial(_page, context, caller, request, slice(start, end)))
    if caller.session:
        for found in page.found:
            service.reads.record_read(caller.session, found, page.rev)
    service.reads.record_search(caller, request.text or "", page.total)
    view = View(service.journal.tables, caller)
    records = (found.record for found in page.found)
    entries = [to_wire.entry(context, view, entry) for entry in records if isinstance(entry, Entry)]
    more = end < page.total
    return results.EntryPage(entries, page.total, more, str(end) if more else None)


def _page(
    context: Context, caller: Caller, request: requests.EntryQuery, wanted: slice, tables: Tables
) -> _Page:
    """Order the matching entries, the most recalled and then the newest first, and take some."""
    view = View(tables, caller)
    shelf = view.entries(request.archived, caller.within(request.scope))
    ranked: list[tuple[int, int, int, Ref]] = [
        (context.recalls.of(entry.ref)[0], entry.updated_at, position, entry.ref)
        for position, entry in enumerate(matching.containing(request.text or "", shelf))
        if request.track in (None, entry.track)
    ]
    ranked.sort(reverse=True)
    return _Page([view.lookup(ref) for *_, ref in ranked[wanted]], len(ranked), view.rev)
