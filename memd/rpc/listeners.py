"""Keeping the daemon reachable, for as long as it has a store to serve."""

import logging
import socket
from contextlib import suppress
from pathlib import Path

import trio

from memd.methods import table
from memd.rpc import sockets
from memd.rpc.server import Server
from memd.service.service import Service
from memd.store.lock import Lock
from memd_client.errors import MemdError, StoreCorrupt
from memd_client.locations import socket_path

log = logging.getLogger(__name__)

_CHECK_SECONDS = 2


class Listeners:
    """The two sockets, bound again whenever something removes them."""

    def __init__(self, runtime: str, lock: Lock) -> None:
        inherited = sockets.inherited_sockets()
        # The folder that systemd listens in is the runtime folder, whatever this process thinks.
        self.runtime = str(Path(min(inherited, key=len)).parent) if len(inherited) == 2 else runtime
        self._lock = lock
        self._listeners: dict[bool, sockets.Listener] = {}
        self._open(inherited)

    def close(self) -> None:
        for listener in self._listeners.values():
            listener.close()

    async def keep_open(self, memd: Service, connections: trio.Nursery) -> None:
        server = Server()
        endpoints = {owner: table.endpoint(memd, owner=owner) for owner in (True, False)}
        while True:
            async with trio.open_nursery() as accepting:
                for owner, listener in self._listeners.items():
                    accepting.start_soon(
                        server.accept_forever, listener.socket, endpoints[owner], connections
                    )
                await trio.sleep(_CHECK_SECONDS)
                while await self._all_is_well(memd):
                    await trio.sleep(_CHECK_SECONDS)
                accepting.cancel_scope.cancel()
            try:
                self._open({})
            except MemdError as error:
                log.warning("%s", error)

    def _open(self, inherited: dict[str, socket.socket]) -> None:
        for owner in (True, False):
            old, path = self._listeners.get(owner), socket_path(self.runtime, owner=owner)
            if old is None or not old.is_reachable():
                self._listeners[owner] = sockets.Listener(path, inherited.get(path))
                if old:
                    old.close()
        self._lock.record_address(self.runtime)

    async def _all_is_well(self, memd: Service) -> bool:
        await _check_store(memd, self._lock)
        return all(listener.is_reachable() for listener in self._listeners.values())


async def _check_store(memd: Service, lock: Lock) -> None:
    """Stop rather than acknowledge writes into a database that the next start won't have."""
    path = memd.journal.path
    if memd.journal.damaged or not (lock.is_intact() and path.exists()):
        for session in memd.sessions:
            with suppress(MemdError):
                await memd.sessions.commit(session)
        raise StoreCorrupt(
            f"{path} was damaged or removed, so memd has published what it could and stopped; "
            "start it again, and it rebuilds from the Markdown",
            path=str(path),
        )
