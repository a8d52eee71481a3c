"""Wiring the parts into one nursery: start-up, readiness, signals and shutdown."""

import logging
import signal
import socket
import time
from contextlib import closing, suppress
from pathlib import Path

import trio

from memd.config import Config, parse_config
from memd.rpc import sockets
from memd.rpc.server import Server
from memd.service import methods, timers
from memd.service.core import Clock
from memd.service.memd import Memd
from memd.store.folder import Folder
from memd.store.journal import open_journal
from memd.store.lock import Lock, lock_root
from memd.store.watch import Watch
from memd_client.errors import MemdError, StoreCorrupt
from memd_client.locations import Locations, read_config, socket_path

log = logging.getLogger(__name__)

_CHECK_SECONDS = 2


def wall_clock() -> int:
    return time.time_ns() // 1_000_000


async def serve(
    where: Locations,
    runtime: str,
    now: Clock = wall_clock,
    task_status: trio.TaskStatus[Memd] = trio.TASK_STATUS_IGNORED,
) -> None:
    """Serve a root until stopped or cancelled. Neither publishes anything, nor drops anything."""

    def load_config() -> Config:
        return parse_config(read_config(where.config), where.config)

    load_config()
    stopped = trio.Event()
    with (
        lock_root(where) as lock,
        # Clients can connect from here on, and wait in the backlog until all is ready.
        closing(_Doors(runtime, lock)) as doors,
        closing(Watch(Folder(where.root))) as watch,
    ):
        async with open_journal(Path(where.state("journal.db"))) as journal:
            memd = Memd(where.root, load_config, journal, watch, now, stopped.set)
            await memd.mirror.start()
            async with trio.open_nursery() as nursery:
                nursery.start_soon(memd.mirror.run)
                nursery.start_soon(memd.finder.run)
                nursery.start_soon(timers.publish_and_expire, memd)
                nursery.start_soon(timers.nudge, memd)
                nursery.start_soon(doors.keep_open, memd, nursery)
                log.info("serving %s on %s", where.root, doors.runtime)
                sockets.notify_systemd("READY=1")
                task_status.started(memd)
                await stopped.wait()
                sockets.notify_systemd("STOPPING=1")
                nursery.cancel_scope.cancel()


async def serve_until_signalled(where: Locations, runtime: str) -> None:
    with trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
        running: list[Memd] = []

        async def obey() -> None:
            async for number in signals:
                if number != signal.SIGHUP:
                    sockets.notify_systemd("STOPPING=1")
                    outer.cancel_scope.cancel()
                for memd in running if number == signal.SIGHUP else ():
                    _reload(memd)

        async with trio.open_nursery() as outer:
            outer.start_soon(obey)
            async with trio.open_nursery() as inner:
                running.append(await inner.start(serve, where, runtime))
            outer.cancel_scope.cancel()


def _reload(memd: Memd) -> None:
    try:
        memd.reload()
        log.info("reloaded")
    except MemdError as error:
        log.error("keeping the old configuration: %s", error)


class _Doors:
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

    async def keep_open(self, memd: Memd, connections: trio.Nursery) -> None:
        server = Server()
        endpoints = {owner: methods.endpoint(memd, owner=owner) for owner in (True, False)}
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

    async def _all_is_well(self, memd: Memd) -> bool:
        await _check_store(memd, self._lock)
        return all(listener.is_reachable() for listener in self._listeners.values())


async def _check_store(memd: Memd, lock: Lock) -> None:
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
