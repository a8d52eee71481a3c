"""Wiring the parts into one nursery: start-up, readiness, signals and shutdown."""

import logging
import signal
import time
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import trio

from memd import system
from memd.config import Config, parse_config
from memd.methods.table import endpoint
from memd.mirror.folder import Folder
from memd.mirror.watch import Watch
from memd.rpc.listeners import Listeners
from memd.service import timers
from memd.service.service import Service
from memd.store.journal import open_journal
from memd.store.lock import Lock, lock_root
from memd.transactions.context import Clock
from memd_client.errors import MemdError, StoreCorrupt
from memd_client.locations import Locations, read_config

log = logging.getLogger(__name__)


def wall_clock() -> int:
    """Return the time in epoch milliseconds."""
    return time.time_ns() // 1_000_000


async def serve(
    where: Locations,
    runtime: str,
    now: Clock = wall_clock,
    task_status: trio.TaskStatus[Service] = trio.TASK_STATUS_IGNORED,
) -> None:
    """Serve a root until stopped or cancelled.

    Stopping publishes nothing and drops nothing: open sessions carry on at the next start.
    """

    def load_config() -> Config:
        return parse_config(read_config(where.config), where.config)

    # A bad file must stop the daemon before it has touched the root.
    load_config()
    stopped = trio.Event()
    with (
        lock_root(where) as lock,
        # Clients can connect from here on, and wait in the backlog until all is ready.
        closing(Listeners(runtime, lock.record_address)) as listeners,
        closing(Watch(Folder(where.root))) as watch,
    ):
        async with open_journal(Path(where.state("journal.db"))) as journal:
            service = Service(where.root, load_config, journal, watch, now, stopped.set)
            await service.mirror.start()
            endpoints = [endpoint(service, owner=True), endpoint(service, owner=False)]
            check_store = partial(_check_store, service, lock)
            async with trio.open_nursery() as nursery:
                nursery.start_soon(service.mirror.run)
                nursery.start_soon(service.engines.run)
                nursery.start_soon(timers.publish_and_expire, service)
                nursery.start_soon(timers.nudge, service)
                nursery.start_soon(listeners.serve, endpoints, check_store, nursery)
                log.info("serving %s on %s", where.root, listeners.runtime)
                system.notify_supervisor("READY=1")
                task_status.started(service)
                try:
                    await stopped.wait()
                finally:
                    system.notify_supervisor("STOPPING=1")
                nursery.cancel_scope.cancel()


async def serve_until_signalled(where: Locations, runtime: str) -> None:
    """Serve a root until SIGTERM or SIGINT, and reload at each SIGHUP."""

    async def serve_then_end(task_status: trio.TaskStatus[Service]) -> None:
        await serve(where, runtime, task_status=task_status)
        nursery.cancel_scope.cancel()

    async def end_on_a_signal() -> None:
        await anext(endings)
        nursery.cancel_scope.cancel()

    with (
        trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT) as endings,
        trio.open_signal_receiver(signal.SIGHUP) as hangups,
    ):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(end_on_a_signal)
            service = await nursery.start(serve_then_end)
            async for _ in hangups:
                _reload(service)


def _reload(service: Service) -> None:
    try:
        service.reload()
        log.info("reloaded")
    except MemdError as error:
        log.error("keeping the old configuration: %s", error)


async def _check_store(service: Service, lock: Lock) -> None:
    """Publish what can be saved and raise, if the journal has been damaged or removed.

    Otherwise the daemon would acknowledge writes into a database that the next start won't have.
    """
    path = service.journal.path
    if service.journal.damaged or not (lock.is_intact() and path.exists()):
        for session in service.sessions:
            with suppress(MemdError):
                await service.sessions.commit(session)
        raise StoreCorrupt(
            f"{path} was damaged or removed, so memd has published what it could and stopped; "
            "start it again, and it rebuilds from the Markdown",
            path=str(path),
        )
