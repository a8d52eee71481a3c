"""How things stand: budgets, what others have published, nudges and the daemon's status."""

import os
from collections.abc import Iterator
from itertools import islice
from typing import Literal

from msgspec.structs import replace

from memd.markdown import layout
from memd.records import GLOBAL, Note, scope_of
from memd.rpc.peer import Peer
from memd.rules import budgets, limits
from memd.rules.nudges import nudge_for
from memd.service.service import Service
from memd.service.sessions import DAY_MS
from memd.store.files import FileRef
from memd.store.sessions import Session
from memd.store.tables import Tables
from memd.store.versions import Version
from memd.transactions import to_wire
from memd.transactions.admission import Admission, foreign_file
from memd.transactions.context import Context
from memd.transactions.view import Caller, View
from memd_client.version import PROTOCOL, __version__
from memd_client.wire import requests, results, shapes

_NOTICE_DAYS = 7
_UNWRITTEN_SHOWN = 20


async def hello(memd: Service, peer: Peer, request: requests.Hello) -> results.Greeting:
    rev = memd.journal.tables.versions.head()
    return results.Greeting(__version__, PROTOCOL, memd.root, memd.config.memory_id, rev)


async def budget(memd: Service, peer: Peer, request: requests.Budget) -> results.BudgetReport:
    if session := memd.sessions.find(request.session):
        await memd.sessions.writes_settled(session)
    caller = memd.caller(peer, request.session, live=True)
    if request.workspace and caller.session is None:
        memory = await memd.sessions.memory_for(request.workspace, request.remote)
        caller = replace(caller, memories=(memory, GLOBAL))
    await memd.mirror.catch_up(caller.memories)
    with memd.journal.tables as tables:
        return _budget(memd, tables, caller)


async def changes(memd: Service, peer: Peer, request: requests.SessionChanges) -> results.Changes:
    session = memd.sessions.use(request.session).state
    await memd.mirror.settle()
    caller, most = memd.caller(peer, session.id, live=True), limits.PAGE.most
    found = await memd.journal.read(lambda t: list(islice(_changes(memd, t, caller), most + 1)))
    return results.Changes(found[:most][::-1], truncated=len(found) > most)


async def nudge(memd: Service, session: Session) -> shapes.Nudge | None:
    def look(tables: Tables) -> shapes.Nudge | None:
        caller = Caller(False, session, session.memories, session.agent_key, live=True)
        count = len(list(islice(_changes(memd, tables, caller), limits.PAGE.most)))
        return nudge_for(session.id, _budget(memd, tables, caller), count)

    return await memd.journal.read(look) if memd.config.nudge.enabled else None


async def status(memd: Service, peer: Peer, request: requests.Status) -> results.StatusReport:
    owner = memd.caller(peer, None, live=True)
    await memd.mirror.catch_up(owner.memories)
    sessions = [
        shapes.SessionInfo(
            session=session.state.id,
            agent=session.state.agent,
            agent_key=session.state.agent_key,
            key=session.state.key,
            workspace=session.state.workspace,
            rev=session.state.rev,
            pending_writes=memd.journal.tables.pending.length(session.state.id),
            attached=len(session.peers),
            last_call_at=session.state.last_call,
        )
        for session in memd.sessions
    ]

    def report(tables: Tables) -> results.StatusReport:
        memories = _budget(memd, tables, owner).memories
        unreadable = [file for memory in memories for file in memory.anomalies.unreadable_files]
        unwritten = {str(file): why for file, why in tables.files.unwritten().items()}
        oldest, count = tables.inbox.oldest(), tables.versions.count
        return results.StatusReport(
            version=__version__,
            pid=os.getpid(),
            root=memd.root,
            rev=tables.versions.head(),
            sessions=sessions,
            inbox=tables.inbox.count(),
            inbox_age_seconds=None if oldest is None else max(0, memd.now() - oldest) // 1000,
            records=results.RecordCounts(
                count("note", False),
                count("entry", False),
                count("note", True),
                count("entry", True),
            ),
            problems=[
                *_recovery_notice(memd, tables),
                *(f"{f.path}{f', line {f.line}' * bool(f.line)}: {f.message}" for f in unreadable),
                *(
                    f"{path} is not written yet: {why or 'memd is working on it'}"
                    for path, why in islice(unwritten.items(), _UNWRITTEN_SHOWN)
                ),
            ],
            unreadable_files=unreadable,
            unwritten=list(unwritten),
        )

    return await memd.journal.read(report)


def _recovery_notice(context: Context, tables: Tables) -> list[str]:
    """What was lost with the last database, for as long as that is news."""
    notice, built_at = tables.meta.get("notice"), int(tables.meta.get("built") or 0)
    return [notice] if notice and context.now() - built_at < _NOTICE_DAYS * DAY_MS else []


def what_happened(tables: Tables, version: Version) -> Literal["created", "updated", "deleted"]:
    if version.record is None:
        return "deleted"
    return "updated" if tables.versions.before(version) else "created"


def _changes(context: Context, tables: Tables, caller: Caller) -> Iterator[shapes.PublishedChange]:
    assert caller.session is not None
    for version in tables.versions.by_others(
        caller.session.id, caller.memories, caller.session.rev
    ):
        record = version.record or tables.versions.before(version)
        if record and caller.may_see(record):
            yield shapes.PublishedChange(
                rev=version.born,
                kind=record.kind,
                scope=scope_of(record.memory),
                action=what_happened(tables, version),
                agent=tables.versions.revision(version.born).author.agent,
                **to_wire.identity(context, record),
            )


def _budget(context: Context, tables: Tables, caller: Caller) -> results.BudgetReport:
    view, session = View(tables, caller), caller.session
    room = Admission(context, tables, view.get, session.id if session else None)
    return results.BudgetReport(
        pending_writes=tables.pending.length(session.id) if session else tables.pending.total(),
        inbox=tables.inbox.count(),
        memories=[
            _memory_budget(context, view, room, memory) for memory in sorted(caller.memories)
        ],
    )


def _memory_budget(
    context: Context, view: View, room: Admission, memory: str
) -> shapes.MemoryBudget:
    config = context.config
    notes = sorted(view.notes(False, (memory,)), key=lambda note: note.topic)
    problems = view.tables.files.problems(memory)
    unreadable = [
        *((FileRef(memory, path), problem) for path, problem in problems.items()),
        *((FileRef(memory, layout.INDEX), foreign_file(n)) for n in notes if n.foreign_file),
    ]
    return shapes.MemoryBudget(
        memory_id=config.public_id(memory),
        scope=scope_of(memory),
        index=_index_usage(context, view, room, memory),
        per_topic=[_topic_usage(context, note) for note in notes if note.indexed],
        entries=[room.track_usage(memory, track) for track in layout.TRACK_FILES],
        anomalies=shapes.Anomalies(
            dangling_entries=sum(n.missing_file and n.file not in problems for n in notes),
            orphan_files=[note.file for note in notes if note.orphan],
            unreadable_files=[to_wire.file_problem(*pair) for pair in unreadable],
        ),
    )


def _index_usage(context: Context, view: View, room: Admission, memory: str) -> shapes.IndexUsage:
    """The file as it stands if it is current, since a person may space it otherwise than memd."""
    usage, file = room.index_usage(memory), FileRef(memory, layout.INDEX)
    text = view.tables.files.get(file).text
    changing = any(ref.kind == "note" and ref.memory == memory for ref in view.pending)
    if not text or changing or view.tables.files.is_unwritten(file):
        return usage
    size = budgets.size_of_text(text)._replace(records=usage.entries)
    return budgets.index_usage(size, context.config)


def _topic_usage(context: Context, note: Note) -> shapes.TopicUsage:
    return shapes.TopicUsage(
        topic=note.topic,
        uri=context.config.uri(note.memory, note.topic),
        body_chars=len(note.text),
        note_bytes=budgets.note_bytes(note, context.config),
        write_budget=note.write_budget,
        budget_used_pct=round(100 * len(note.text) / note.write_budget, 1),
    )
