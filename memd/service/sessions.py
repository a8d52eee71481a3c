"""The open sessions: who is attached to each, and how each publishes and ends."""

import secrets
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import msgspec
import trio
from msgspec.structs import asdict

from memd.markdown import layout
from memd.markdown.places import Place
from memd.mirror.mirror import Mirror
from memd.rpc.peer import Peer
from memd.rules import limits, screening
from memd.store.files import FileRef
from memd.store.journal import Ticket
from memd.store.sessions import Session
from memd.store.tables import Tables
from memd.transactions.context import Context
from memd.transactions.publish import Publication, publish
from memd.transactions.revision import Committed
from memd.wakeup import Wakeup
from memd_client.errors import InvalidInput, MemdError, SessionNotFound
from memd_client.wire import requests, results
from memd_client.wire.shapes import Nudge

DAY_MS = 86_400_000
_SAVE_EVERY_MS = 250


def not_open() -> SessionNotFound:
    return SessionNotFound("that session has ended, or never was; open one with session.open")


@dataclass
class OpenSession:
    state: Session
    peers: set[Peer] = field(default_factory=set)
    # One publish at a time, so that a commit with nothing to do still waits for the files.
    publishing: trio.Lock = field(default_factory=trio.Lock)
    last_write: Ticket[Any] | None = None
    saved_at: int = 0
    # Its last connection dropped, and the disk refused the publish.
    publish_owed: bool = False
    # It has closed, and stays listed only until its files are written.
    ended: bool = False
    # Prompts that have been served, until the journal has them.
    prompts: dict[str, results.PromptText] = field(default_factory=dict)

    def save(self, tables: Tables) -> None:
        tables.sessions.save(self.state)


class Sessions:
    def __init__(self, context: Context, mirror: Mirror) -> None:
        self._context = context
        self._journal = context.journal
        self._mirror = mirror
        self._open = {s.id: OpenSession(s) for s in context.journal.tables.sessions.all_open()}
        self._attached: dict[Peer, set[str]] = {}
        self.timers_changed = Wakeup()

    def __iter__(self) -> Iterator[OpenSession]:
        return iter(list(self._open.values()))

    def find(self, session_id: str | None) -> OpenSession | None:
        return self._open.get(session_id or "")

    def use(self, session_id: str | None) -> OpenSession:
        """A session that a call has named, which starts its timers again."""
        if session_id is None:
            raise InvalidInput("this call needs a `session`; open one with session.open")
        if (session := self._open.get(session_id)) is None:
            raise not_open()
        now = session.state.last_call = self._context.now()
        # After a restart, the timers may be this much early. It spares most calls a write.
        if abs(now - session.saved_at) > _SAVE_EVERY_MS:
            session.saved_at = now
            self._journal.defer(session.save, key=session_id)
        return session

    async def open(self, peer: Peer, request: requests.SessionOpen) -> results.Opened:
        for name in (request.agent, request.agent_key, request.key, request.remote):
            screening.check_credentials(name or "", "the session's names")
        memory = request.workspace and await self.memory_for(request.workspace, request.remote)
        state = Session(
            id=secrets.token_hex(16),
            agent=request.agent,
            agent_key=request.agent_key,
            key=request.key,
            workspace=request.workspace or None,
            memory=memory or None,
            rev=0,
            last_call=0,
        )
        await self._mirror.catch_up(state.memories)
        joined = self._with_key(state)
        if joined is None:
            limits.SESSIONS.check(len(self._open) + 1)
            state.rev = self._journal.tables.versions.head()
            self._open[state.id] = OpenSession(state)
        session = self.use((joined or state).id)
        if request.attach:
            self.attach(peer, session)
        await self._journal.try_to_flush()
        return results.Opened(session.state.id, session.state.rev, resumed=joined is not None)

    async def memory_for(self, workspace: str, remote: str | None) -> str:
        await self._mirror.discover_workspaces()
        return self._context.workspaces.memory_for(Place(workspace, remote or None))

    def attach(self, peer: Peer, session: OpenSession) -> None:
        session.peers.add(peer)
        self._attached.setdefault(peer, set()).add(session.state.id)

    async def detach(self, peer: Peer) -> None:
        sessions = list(filter(None, map(self.find, self._attached.pop(peer, ()))))
        for session in sessions:
            session.peers.discard(peer)
        for session in sessions:
            if not session.peers and self.has_pending(session):
                session.publish_owed = True
                try:
                    await self.commit_unasked(session)
                except MemdError:
                    self.timers_changed.ring()

    def note_write(self, state: Session, ticket: Ticket[Any]) -> None:
        if session := self.find(state.id):
            session.last_write = ticket

    async def writes_settled(self, session: OpenSession) -> None:
        """Wait for the writes that the session has sent, so that what follows can see them."""
        if session.last_write is not None:
            ticket = session.last_write
            await ticket.wait()
            if session.last_write is ticket:
                session.last_write = None

    def has_pending(self, session: OpenSession) -> bool:
        return self._journal.tables.pending.has_any(session.state.id)

    async def commit(self, session: OpenSession) -> results.Published:
        await self.writes_settled(session)
        async with session.publishing:
            if self.has_pending(session):
                await self._mirror.catch_up(session.state.memories)
                done = await self._journal.write(lambda t: publish(self._context, t, session.state))
            else:
                done = self._nothing_published()
            session.publish_owed = False
            return await self._write_files(session.state, done)

    async def commit_unasked(self, session: OpenSession) -> None:
        session.state.untold = tuple((await self.commit(session)).conflicts)
        self._journal.defer(session.save, key=session.state.id)

    async def close(
        self,
        session: OpenSession,
        nudge: Callable[[Session], Awaitable[Nudge | None]] | None = None,
    ) -> results.Closed:
        state = session.state

        def remember(result: results.Closed, tables: Tables) -> None:
            expired = self._context.now() - self._context.config.sessions.expire_days * DAY_MS
            tables.sessions.end(state.id, msgspec.json.encode(result), self._context.now())
            tables.sessions.forget_ended(before=int(expired))

        def end(tables: Tables) -> Publication:
            done = publish(self._context, tables, state)
            remember(
                results.Closed(done.made.rev, done.published, done.conflicts, [], None), tables
            )
            return done

        async with session.publishing:
            await self.writes_settled(session)
            if self.find(state.id) is None:
                return self.closed_result(state.id)
            if self.has_pending(session) or session.last_write:
                await self._mirror.catch_up(state.memories)
                done = await self._journal.write(end)
            else:
                # A session that only read can end even when the disk is full.
                done = self._nothing_published()
                self._journal.defer(end)
            session.ended = True
            published = asdict(await self._write_files(state, done))
            result = results.Closed(**published, nudge=await nudge(state) if nudge else None)
            self._journal.defer(partial(remember, result))
            self._forget(session)
        await self._journal.try_to_flush()
        return result

    def closed_result(self, session_id: str) -> results.Closed:
        if result := self._journal.tables.sessions.result(session_id):
            return msgspec.json.decode(result, type=results.Closed)
        raise not_open()

    async def abort(self, session: OpenSession) -> results.Aborted:
        state = session.state

        def drop(tables: Tables) -> int:
            if not tables.sessions.is_open(state.id):
                raise not_open()
            dropped = tables.pending.length(state.id)
            event = self._context.event("abort", "dropped", state.author)
            tables.ledger.add(event, f"pending writes dropped: {dropped}")
            tables.pending.clear(state.id)
            tables.sessions.end(state.id, b"", self._context.now())
            return dropped

        dropped = await self._journal.write(drop)
        self._forget(session)
        return results.Aborted(dropped)

    async def refresh(self, session: OpenSession) -> results.Refreshed:
        await self._mirror.catch_up(session.state.memories)
        state = session.state
        state.rev = self._journal.tables.versions.head()
        self._journal.defer(session.save, key=state.id)
        self._journal.defer(lambda tables: tables.sessions.drop_prompts(state.id))
        session.prompts.clear()
        await self._journal.try_to_flush()
        return results.Refreshed(state.rev)

    def _nothing_published(self) -> Publication:
        return Publication(Committed(self._journal.tables.versions.head(), []), 0, [])

    async def _write_files(self, state: Session, done: Publication) -> results.Published:
        places = [FileRef(m, layout.WORKSPACE_FILE) for m in state.memories if m]
        unwritten = await self._mirror.flush([*done.made.files, *places], retry=state.memories)
        conflicts = [*filter(self._journal.tables.inbox.get, state.untold), *done.conflicts]
        state.untold = ()
        return results.Published(done.made.rev, done.published, conflicts, unwritten)

    def _with_key(self, wanted: Session) -> Session | None:
        if wanted.key is not None:
            identity = wanted.key, wanted.memory, wanted.agent_key
            for session in self._open.values():
                state = session.state
                if (state.key, state.memory, state.agent_key) == identity and not session.ended:
                    return state
        return None

    def _forget(self, session: OpenSession) -> None:
        self._open.pop(session.state.id, None)
        for peer in session.peers:
            self._attached.get(peer, set()).discard(session.state.id)
