"""Keeping the daemon reachable.

Sockets live in a runtime folder, which a logout or a cleaner may empty at any time. So every two
seconds the listeners look at their paths, and bind again any that is gone.
"""

import logging
import socket
from collections.abc import Callable, Sequence
from pathlib import Path

import trio

from memd import system
from memd.rpc.server import Endpoint, Server
from memd.rpc.sockets import Listener
from memd_client.errors import MemdError
from memd_client.locations import socket_path

log = logging.getLogger(__name__)

_CHECK_SECONDS = 2


class Listeners:
    """The owner socket and the agent socket, which are bound as soon as this is made.

    `announce` is told the runtime folder each time that the sockets have been bound.
    """

    def __init__(self, runtime: str, announce: Callable[[str], None]) -> None:
        inherited = system.inherited_sockets()
        # The folder that systemd listens in is the runtime folder, whatever this process thinks.
        self.runtime = str(Path(min(inherited, key=len)).parent) if len(inherited) == 2 else runtime
        self._announce = announce
        self._by_owner: dict[bool, Listener] = {}
        self._bind(inherited)

    def close(self) -> None:
        """Stop listening, and remove the sockets."""
        for listener in self._by_owner.values():
            listener.close()

    async def serve(
        self,
        endpoints: Sequence[Endpoint],
        check_health: Callable[[], None],
        connections: trio.Nursery,
    ) -> None:
        """Accept connections until cancelled, and call `check_health` every two seconds.

        Each connection runs in `connections`, so that it outlives a socket that is bound again.
        """
        server = Server()
        while True:
            async with trio.open_nursery() as accepting:
                for endpoint in endpoints:
                    listening = self._by_owner[endpoint.owner].socket
                    accepting.start_soon(server.accept_forever, listening, endpoint, connections)
                await self._wait_until_unreachable(check_health)
                accepting.cancel_scope.cancel()
            try:
                self._bind({})
            except (MemdError, OSError) as error:
                log.warning("%s", error)

    async def _wait_until_unreachable(self, check_health: Callable[[], None]) -> None:
        while True:
            await trio.sleep(_CHECK_SECONDS)
            check_health()
            if not all(listener.is_reachable() for listener in self._by_owner.values()):
                return

    def _bind(self, inherited: dict[str, socket.socket]) -> None:
        for owner in (True, False):
            old, path = self._by_owner.get(owner), socket_path(self.runtime, owner=owner)
            if old is None or not old.is_reachable():
                self._by_owner[owner] = Listener(path, inherited.get(path))
                if old:
                    old.close()
        self._announce(self.runtime)
