"""The method table: which socket offers what, and what handles it."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import msgspec

from memd.markdown.places import Place
from memd.methods import digest, entries, history, notes, review, search, sessions, status, transfer
from memd.rpc.peer import Peer
from memd.rpc.server import Endpoint, Method
from memd.service.service import Service
from memd.transactions import purge, to_wire, undo
from memd_client.errors import InvalidInput
from memd_client.wire import requests, results

Handler = Callable[[Service, Peer, Any], Awaitable[object]]


async def _open(memd: Service, peer: Peer, request: requests.SessionOpen) -> results.Opened:
    return await memd.sessions.open(peer, request)


async def _attach(memd: Service, peer: Peer, request: requests.SessionAttach) -> results.Done:
    memd.sessions.attach(peer, memd.sessions.use(request.session))
    return results.Done()


async def _commit(memd: Service, peer: Peer, request: requests.SessionCommit) -> results.Published:
    return await memd.sessions.commit(memd.sessions.use(request.session))


async def _close(memd: Service, peer: Peer, request: requests.SessionClose) -> results.Closed:
    if request.session and not memd.sessions.find(request.session):
        return memd.sessions.closed_result(request.session)
    session = memd.sessions.use(request.session)
    return await memd.sessions.close(session, partial(status.nudge, memd))


async def _abort(memd: Service, peer: Peer, request: requests.SessionAbort) -> results.Aborted:
    return await memd.sessions.abort(memd.sessions.use(request.session))


async def _refresh(
    memd: Service, peer: Peer, request: requests.SessionRefresh
) -> results.Refreshed:
    return await memd.sessions.refresh(memd.sessions.use(request.session))


async def _workspaces(memd: Service, peer: Peer, request: object) -> results.Workspaces:
    await memd.mirror.discover_workspaces()
    in_use = memd.workspaces.in_use(memd.journal.tables)
    return results.Workspaces([to_wire.workspace(memd, memory) for memory in in_use])


async def _link(memd: Service, peer: Peer, request: requests.WorkspaceLink) -> results.Workspaces:
    await memd.mirror.discover_workspaces()
    if request.memory_id not in memd.workspaces.places or not request.workspace:
        raise InvalidInput("give a folder, and a memory id from `memctl workspace list`")
    memd.workspaces.link(Place(request.workspace, request.remote or None), request.memory_id)
    unwritten = await memd.journal.write(lambda tables: tables.files.unwritten())
    await memd.mirror.flush(unwritten)
    return await _workspaces(memd, peer, request)


async def _reload(memd: Service, peer: Peer, request: requests.Reload) -> results.Done:
    memd.reload()
    return results.Done()


async def _shutdown(memd: Service, peer: Peer, request: requests.Shutdown) -> results.Done:
    memd.stop()
    return results.Done()


AGENT_METHODS: dict[type[requests.Request[Any]], Handler] = {
    requests.Hello: status.hello,
    requests.SessionOpen: _open,
    requests.SessionAttach: _attach,
    requests.SessionCommit: _commit,
    requests.SessionClose: _close,
    requests.SessionAbort: _abort,
    requests.SessionRefresh: _refresh,
    requests.SessionChanges: status.changes,
    requests.Prompt: sessions.prompt,
    requests.NoteWrite: notes.write,
    requests.NoteDelete: notes.delete,
    requests.NoteArchive: notes.archive,
    requests.NoteRead: notes.read,
    requests.NoteList: notes.list_notes,
    requests.EntryAdd: entries.add,
    requests.EntryReplace: entries.replace_entry,
    requests.EntryRemove: entries.remove,
    requests.EntryConsolidate: entries.consolidate,
    requests.EntryArchive: entries.archive,
    requests.EntrySeed: entries.seed,
    requests.EntryQuery: entries.query,
    requests.Search: search.search,
    requests.Budget: status.budget,
    requests.Digest: digest.digest,
    requests.AdapterList: transfer.list_adapters,
    requests.Import: transfer.import_,
    requests.Export: transfer.export,
}

OWNER_METHODS: dict[type[requests.Request[Any]], Handler] = {
    requests.Status: status.status,
    requests.ReviewList: review.list_items,
    requests.ReviewWatch: review.watch,
    requests.ReviewDecide: review.decide,
    requests.AuditList: history.audit,
    requests.History: history.history,
    requests.Undo: undo.undo,
    requests.Purge: purge.purge,
    requests.WorkspaceList: _workspaces,
    requests.WorkspaceLink: _link,
    requests.Reload: _reload,
    requests.Shutdown: _shutdown,
}


def endpoint(memd: Service, *, owner: bool) -> Endpoint:
    handlers = AGENT_METHODS | OWNER_METHODS if owner else AGENT_METHODS
    methods = {
        request.method: Method(msgspec.json.Decoder(request).decode, partial(handler, memd))
        for request, handler in handlers.items()
    }
    return Endpoint(methods, owner, memd.disconnected, memd.journal.explain)
