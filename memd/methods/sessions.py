"""The `session.*` methods, and `prompt`."""

from functools import partial

from memd.records import Record
from memd.rpc.peer import Peer
from memd.rules.prompt import Cap, render_prompt
from memd.service.service import Service
from memd.store.ledger import Event
from memd.store.sessions import Session
from memd.store.tables import Tables
from memd.transactions import usage
from memd.transactions.context import Context
from memd.transactions.view import Caller, View
from memd_client.wire import requests, results


async def open_session(
    service: Service, peer: Peer, request: requests.SessionOpen
) -> results.Opened:
    """Open a session, or join the one that has this key."""
    return await service.sessions.open(peer, request)


async def attach(service: Service, peer: Peer, request: requests.SessionAttach) -> results.Done:
    """Tie a session to this connection."""
    service.sessions.attach(peer, service.sessions.use(request.session))
    return results.Done()


async def commit(
    service: Service, peer: Peer, request: requests.SessionCommit
) -> results.Published:
    """Publish a session's pending writes."""
    return await service.sessions.commit(service.sessions.use(request.session))


async def close(service: Service, peer: Peer, request: requests.SessionClose) -> results.Closed:
    """Publish and end a session. Closing it again gives the same result."""
    if request.session and not service.sessions.find(request.session):
        return service.sessions.closed_result(request.session)
    return await service.sessions.close(service.sessions.use(request.session))


async def abort(service: Service, peer: Peer, request: requests.SessionAbort) -> results.Aborted:
    """End a session, and drop its pending writes."""
    return await service.sessions.abort(service.sessions.use(request.session))


async def refresh(
    service: Service, peer: Peer, request: requests.SessionRefresh
) -> results.Refreshed:
    """Move a session's snapshot to the head."""
    return await service.sessions.refresh(service.sessions.use(request.session))


async def changes(
    service: Service, peer: Peer, request: requests.SessionChanges
) -> results.Changes:
    """List what others have published since a session's snapshot."""
    caller = service.sessions.use(request.session).caller(peer, live=True)
    await service.mirror.settle()
    return await service.journal.read(partial(usage.changes, service.context, caller))


async def prompt(service: Service, peer: Peer, request: requests.Prompt) -> results.PromptText:
    """Serve a session's prompt. It is stored as first served, and replayed until a refresh.

    Rendering it again would not do, since the configuration and the inbox aren't in the snapshot.
    """
    journal, session = service.journal, service.sessions.use(request.session)
    state, cap = session.state, Cap(request.max_chars, request.max_bytes)
    key = f"{state.rev} {cap.chars} {cap.bytes}"
    stored = session.prompt(key, journal.tables)
    served = stored or _render(service.context, state, cap, journal.tables)
    event = service.context.event("snapshot", "served", state.author)
    journal.defer(partial(_save_prompt, event, state.id, key, served))
    if state.last_prompt != key:
        state.last_prompt = key
        journal.defer(session.save, key=state.id)
    if stored is None:
        session.prompts[key] = served
        if await journal.try_to_flush():
            session.prompts.pop(key, None)
    return served


def _render(context: Context, session: Session, cap: Cap, tables: Tables) -> results.PromptText:
    # A prompt is for the session's agent, even when the owner asks for it.
    view = View(tables, Caller.agent_of(session, live=False))
    notes = [note for note in view.notes(False, session.memories) if note.indexed]
    records: list[Record] = [*view.entries(False, session.memories), *notes]
    return render_prompt(records, usage.situation(context, view), cap, context.config)


def _save_prompt(
    event: Event, session: str, key: str, served: results.PromptText, tables: Tables
) -> None:
    digest = tables.ledger.add_prompt(event, served.text)
    tables.sessions.save_prompt(session, key, served.omitted, digest)
