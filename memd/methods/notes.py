"""The `note.*` methods."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from itertools import islice
from typing import Any

from msgspec.structs import replace

from memd.markdown import layout
from memd.records import Note, Record, Ref, iso_time, scope_of
from memd.rpc.peer import Peer
from memd.rpc.server import Later
from memd.rules import limits, merging, validation
from memd.service import reads, writes
from memd.service.service import Service
from memd.store.files import FileRef
from memd.store.tables import Tables
from memd.transactions import to_wire
from memd.transactions.draft import Draft
from memd.transactions.view import View, note_candidates, note_places
from memd_client.errors import InvalidInput, NoteNotFound
from memd_client.wire import requests, results
from memd_client.wire.shapes import Scope


async def write(
    memd: Service, peer: Peer, request: requests.NoteWrite
) -> Later[results.NoteWritten]:
    def plan(draft: Draft) -> Callable[..., results.NoteWritten]:
        ref = _target(draft, request)
        content = validation.body(request.content)
        base = draft.base(ref, request.base_rev)
        sent = _as_sent(
            draft, request, base if isinstance(base, Note) else blank(draft, ref), content
        )
        edit = draft.edit(ref, base, sent, appended=content if request.append else None)
        note, replaces = edit.after, None if request.append else _replaced(draft, ref)
        assert isinstance(note, Note)
        return lambda **receipt: results.NoteWritten(
            uri=draft.config.uri(ref.memory, ref.key),
            action="updated" if edit.before else "created",
            merged=not merging.same_content(note, sent),
            usage=draft.room.note_usage(note),
            replaces=replaces,
            **receipt,
        )

    return await writes.write(memd, peer, request, "write", plan)


async def delete(
    memd: Service, peer: Peer, request: requests.NoteDelete
) -> Later[results.NoteChanged]:
    def plan(draft: Draft) -> Callable[..., results.NoteChanged]:
        note = _existing(draft, request.topic, request.scope)
        draft.edit(note.ref, draft.base(note.ref, request.base_rev), None)
        return _changed(draft, note)

    return await writes.write(memd, peer, request, "delete", plan)


async def archive(
    memd: Service, peer: Peer, request: requests.NoteArchive
) -> Later[results.NoteChanged]:
    def plan(draft: Draft) -> Callable[..., results.NoteChanged]:
        note = _existing(draft, request.topic, request.scope)
        moved = layout.shelved(note, archived=request.archived)
        draft.move(replace(moved, orphan=False, missing_file=False))
        return _changed(draft, note)

    action = "archive" if request.archived else "restore"
    return await writes.write(memd, peer, request, action, plan)


async def read(memd: Service, peer: Peer, request: requests.NoteRead) -> results.NoteReading:
    caller = await memd.reader(peer, request)
    tables = memd.journal.tables
    topic, memories = note_places(caller, request.topic, request.scope, memd.config, tables)
    session = caller.session
    if caller.live or session is None:
        # A snapshot's rows never change, so only the live view needs a transaction.
        with tables:
            return _read_live(memd, View(tables, caller), topic, memories)
    if not (published := tables.versions.note(topic, memories, session.rev)):
        raise _not_found(View(tables, caller), topic, memories)
    born, note = published
    reading = _reading(memd, note, born)
    reads.note_read(memd, session, note.ref, session.rev)
    return reading


async def list_notes(memd: Service, peer: Peer, request: requests.NoteList) -> results.NotePage:
    caller = await memd.reader(peer, request)
    limit = limits.page_size(request.limit, default=limits.PAGE.most)
    memories = caller.within(request.scope)
    topic, slash, memory = (request.cursor or "").partition("/")
    if request.cursor is not None and not slash:
        raise InvalidInput("that is not this method's cursor; pass the last page's `cursor`")

    def page(tables: Tables) -> list[Note]:
        view = View(tables, caller)
        notes: Iterable[Record]
        if request.archived:
            stored = tables.versions.archived_notes(memories, view.rev, topic)
            pending = sorted(view.pending_on("note", True, memories), key=_order)
            notes = heapq.merge(
                (n for n in stored if n.ref not in view.pending), pending, key=_order
            )
        else:
            notes = sorted((n for n in view.notes(False, memories) if n.indexed), key=_order)
        later = (n for n in notes if isinstance(n, Note) and _order(n) > (topic, memory))
        return list(islice(later, limit + 1))

    notes = await memd.journal.read(page)
    cursor = "/".join(_order(notes[limit - 1])) if len(notes) > limit else None
    return results.NotePage([to_wire.listing(memd, note) for note in notes[:limit]], cursor)


def blank(draft: Draft, ref: Ref) -> Note:
    return Note(
        memory=ref.memory,
        topic=ref.key,
        file=layout.note_file(ref.key, archived=False),
        text="",
        write_budget=draft.config.default_write_budget,
    )


def _read_live(
    memd: Service, view: View, topic: str, memories: tuple[str, ...]
) -> results.NoteReading:
    for memory in memories:
        found = view.lookup(Ref(memory, "note", topic))
        if isinstance(note := found.record, Note):
            reading = _reading(memd, note, found.version.born if found.version else view.rev)
            if session := view.caller.session:
                reads.note_found(memd, session, found, view.rev)
            return reading
    raise _not_found(view, topic, memories)


def _reading(memd: Service, note: Note, rev: int) -> results.NoteReading:
    if note.missing_file:
        _check_readable(memd.journal.tables, note.memory, note.file)
    return results.NoteReading(to_wire.note(memd, note), scope_of(note.memory), note.archived, rev)


def _as_sent(draft: Draft, request: requests.NoteWrite, base: Note, content: str) -> Note:
    """The note that the session means to leave, going by what it has seen."""
    fields: dict[str, Any] = {
        "updated": iso_time(draft.now),
        "orphan": False,
        "missing_file": False,
    }
    fields["text"] = merging.join(base.text, content) if request.append else content
    if request.summary is not None:
        fields["summary"] = validation.summary(request.summary)
    if request.tags is not None:
        fields["tags"] = validation.note_tags(request.tags)
    if request.budget is not None:
        fields["write_budget"] = request.budget
    if request.archived is not None:
        base = layout.shelved(base, archived=request.archived)
    return replace(base, **fields)


def _target(draft: Draft, request: requests.NoteWrite) -> Ref:
    """The note that exists, else the one that the session knew, else a new one."""
    view = draft.view
    if request.scope:
        view.caller.memory_to_write(request.scope)
    refs = note_candidates(view.caller, request.topic, request.scope, draft.config, view.tables)
    new = refs[0 if request.default_scope == "workspace" else -1]
    for ref in refs:
        if draft.lookup(ref).record:
            return ref
    for ref in refs:
        if ref is not new and draft.base(ref, None):
            return ref
    return new


def _existing(draft: Draft, topic_or_uri: str, scope: Scope | None) -> Note:
    view = draft.view
    topic, memories = note_places(view.caller, topic_or_uri, scope, draft.config, view.tables)
    for memory in memories:
        if isinstance(note := draft.lookup(Ref(memory, "note", topic)).record, Note):
            return note
    raise _not_found(view, topic, memories)


def _changed(draft: Draft, note: Note) -> Callable[..., results.NoteChanged]:
    uri = draft.config.uri(note.memory, note.topic)
    return lambda **receipt: results.NoteChanged(uri=uri, **receipt)


def _replaced(draft: Draft, ref: Ref) -> results.Replaced | None:
    version = draft.lookup(ref).version
    if version is None or version.record is None:
        return None
    author = draft.view.tables.versions.revision(version.born).author
    return results.Replaced(version.born, author.agent)


def _order(note: Record) -> tuple[str, str]:
    return note.ref.key, note.memory


def _check_readable(tables: Tables, memory: str, path: str) -> None:
    """A file that has never been understood must not pass for an empty or a missing note."""
    if problem := tables.files.problems(memory).get(path):
        raise to_wire.problem_error(FileRef(memory, path), problem)


def _not_found(view: View, topic: str, tried: tuple[str, ...]) -> NoteNotFound:
    tables, session, memories = view.tables, view.caller.session, view.caller.memories
    refs = [Ref(memory, "note", topic) for memory in tried]
    for ref in refs:
        _check_readable(tables, ref.memory, layout.note_file(topic, archived=True))
    known = {note.topic for note in view.notes(False, memories)}
    known.update(tables.versions.neighbours(topic, memories, view.rev))
    by_case = {other.lower(): other for other in known}
    near = [by_case[match] for match in get_close_matches(topic.lower(), by_case)]
    newest = (next(tables.pending.newest_first(session.id, r), None) for r in refs if session)
    pending = any(staged and staged.edit.after for staged in newest)
    if pending:
        advice = "this session has it pending, so read the live view"
    elif not view.caller.live and any(map(tables.versions.record, refs)):
        advice = "it was published after this snapshot, so read the live view"
    else:
        advice = f"did you mean {', '.join(near)}?" if near else "list or search the notes"
    return NoteNotFound(
        f"there is no note `{topic}`; {advice}", topic=topic, near=near, pending=pending
    )
