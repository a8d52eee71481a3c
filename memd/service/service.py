"""The running service: its parts, and who a call comes from."""

from collections.abc import Callable

from memd.config import Config
from memd.mirror.folder import Folder
from memd.mirror.mirror import Mirror
from memd.mirror.watch import Watch
from memd.rpc.peer import Peer
from memd.search.keyword import Finder
from memd.service.plugins import Plugins
from memd.service.sessions import Sessions
from memd.store.journal import Journal
from memd.transactions.context import Clock, Context
from memd.transactions.inbox import Watchers
from memd.transactions.view import Caller
from memd.wakeup import Wakeup
from memd_client.wire.requests import Read


class Service(Context):
    def __init__(
        self,
        root: str,
        load_config: Callable[[], Config],
        journal: Journal,
        watch: Watch,
        now: Clock,
        stop: Callable[[], None],
    ) -> None:
        super().__init__(load_config(), journal, now)
        self._load_config = load_config
        self.root = root
        self.stop = stop
        self.reconfigured = Wakeup()
        self.finder = Finder(journal)
        self.mirror = Mirror(self, Folder(root), watch)
        self.sessions = Sessions(self, self.mirror)
        self.watchers = Watchers(self)
        self.plugins = Plugins()

    def reload(self) -> None:
        """A bad file raises, and leaves the old values in force."""
        self.config = self._load_config()
        self.plugins.reload()
        self.reconfigured.ring()
        self.sessions.timers_changed.ring()

    def caller(self, peer: Peer, session_id: str | None, *, live: bool) -> Caller:
        if session_id is None and peer.owner:
            return Caller(True, None, self.every_memory(self.journal.tables), None, live=True)
        session = self.sessions.use(session_id).state
        agent_key = None if peer.owner else session.agent_key
        return Caller(peer.owner, session, session.memories, agent_key, live)

    async def reader(self, peer: Peer, request: Read[object]) -> Caller:
        """The caller of a read, once all that it should see has landed."""
        live = request.view == "live"
        if live or request.session is None:
            await self.mirror.settle()
            if session := self.sessions.find(request.session):
                await self.sessions.writes_settled(session)
        return self.caller(peer, request.session, live=live)

    async def disconnected(self, peer: Peer) -> None:
        self.watchers.peers.discard(peer)
        await self.sessions.detach(peer)
