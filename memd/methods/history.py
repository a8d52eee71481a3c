"""Reading the past: the ledger, and a record's versions."""

import math
from collections.abc import Callable
from typing import Any

import msgspec
from msgspec.structs import replace

from memd.methods.status import what_happened
from memd.records import GLOBAL, Note, Ref, scope_of
from memd.rpc.peer import Peer
from memd.rules import limits, screening, validation
from memd.service.service import Service
from memd.store.ledger import Row
from memd.store.tables import Tables
from memd.store.versions import Version
from memd.transactions import to_wire
from memd.transactions.context import Context
from memd.transactions.view import Caller, note_candidates
from memd_client.errors import EntryNotFound, InvalidInput, NoteNotFound
from memd_client.wire import requests, results, shapes

_DEFAULT_PAGE = 100


async def audit(memd: Service, peer: Peer, request: requests.AuditList) -> results.AuditPage:
    limit = limits.page_size(request.limit, _DEFAULT_PAGE)
    before = validation.cursor_number(request.cursor)
    filters = {"session": request.session_id, "agent": request.agent}
    if request.topic is not None:
        memory_id, topic = validation.address(request.topic)
        memory = GLOBAL if memory_id == memd.config.memory_id else memory_id
        filters |= {"kind": "note", "key": topic, "memory": memory}
    await memd.mirror.settle()
    await memd.journal.try_to_flush(patience=math.inf)

    def page(tables: Tables) -> results.AuditPage:
        rows = tables.ledger.page(before, limit + 1, **filters)
        cursor = str(rows[limit - 1].seq) if len(rows) > limit else None
        return results.AuditPage([_audit_row(memd, tables, row) for row in rows[:limit]], cursor)

    return await memd.journal.read(page)


async def history(memd: Service, peer: Peer, request: requests.History) -> results.Versions:
    await memd.mirror.settle()
    caller = memd.caller(peer, request.session, live=True)

    def versions(tables: Tables) -> results.Versions:
        def memories_with(kind: shapes.Kind, key: str) -> set[str]:
            return {version.ref.memory for version in tables.versions.history(kind, key)}

        ref = records_meant(memd, tables, caller, request, memories_with)[0]
        found = tables.versions.history(ref.kind, ref.key)
        return results.Versions([_version(tables, v) for v in found if v.ref == ref])

    return await memd.journal.read(versions)


def records_meant(
    context: Context,
    tables: Tables,
    caller: Caller,
    request: requests.AboutRecord[Any],
    memories_with: Callable[[shapes.Kind, str], set[str]],
) -> list[Ref]:
    """The records, living or not, that a request could mean, the likeliest first."""
    if request.topic is None and request.entry_id is not None:
        key = request.entry_id
        if refs := [Ref(memory, "entry", key) for memory in sorted(memories_with("entry", key))]:
            return refs
        raise EntryNotFound("no entry has had that id; `memctl entry list` shows ids", match=key)
    if request.topic is None or request.entry_id is not None:
        raise InvalidInput("give either `topic` or `entryId`")
    _, topic = validation.address(request.topic)
    found = memories_with("note", topic)
    if caller.session is None:
        caller = replace(caller, memories=(GLOBAL, *sorted(found - {GLOBAL})))
    candidates = note_candidates(caller, request.topic, request.scope, context.config, tables)
    if refs := [ref for ref in candidates if ref.memory in found]:
        return sorted(refs, key=lambda ref: tables.versions.record(ref) is None)
    raise NoteNotFound(
        f"there has been no note `{topic}` here; check the topic and the scope",
        topic=topic,
        near=[],
        pending=False,
    )


def _version(tables: Tables, version: Version) -> shapes.RecordVersion:
    ts, author = tables.versions.revision(version.born)
    record = version.record
    return shapes.RecordVersion(
        rev=version.born,
        ts=ts,
        action=what_happened(tables, version),
        agent=author.agent,
        source=author.source,
        session_id=author.session,
        text=record.text if record else None,
        summary=record.summary if isinstance(record, Note) else None,
        tags=list(record.tags) if record else [],
        archived=bool(record and record.archived),
    )


def _audit_row(context: Context, tables: Tables, row: Row) -> shapes.AuditRow:
    uri = published = None
    if row.memory is not None and row.kind and row.key:
        uri = context.config.uri(row.memory, row.key) if row.kind == "note" else None
        if row.rev and (
            record := tables.versions.record(Ref(row.memory, row.kind, row.key), row.rev)
        ):
            fields = msgspec.to_builtins(to_wire.record(context, record)) | {
                "archived": record.archived
            }
            published = {
                k: screening.redact(v) if isinstance(v, str) else v for k, v in fields.items()
            }
    return shapes.AuditRow(
        seq=row.seq,
        ts=row.ts,
        action=row.action,
        track=row.track,
        scope=None if row.memory is None else scope_of(row.memory),
        entry_id=row.key if row.kind == "entry" else None,
        text=row.text,
        outcome=row.outcome,
        source=row.source,
        session_id=row.session,
        agent=row.agent,
        uri=uri,
        rev=row.rev,
        record=published,
    )
