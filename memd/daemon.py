"""Wiring the parts into one nursery: start-up, readiness, signals and shutdown."""

import logging
import signal
import time
from contextlib import closing
from pathlib import Path

import trio

from memd.config import Config, parse_config
from memd.mirror.folder import Folder
from memd.mirror.watch import Watch
from memd.rpc import sockets
from memd.rpc.listeners import Listeners
from memd.service import timers
from memd.service.service import Service
from memd.store.journal import open_journal
from memd.store.lock import lock_root
from memd.transactions.context import Clock
from memd_client.errors import MemdError
from memd_client.locations import Locations, read_config

log = logging.getLogger(__name__)


def wall_clock() -> int:
    return time.time_ns() // 1_000_000


async def serve(
    where: Locations,
    runtime: str,
    now: Clock = wall_clock,
    task_status: trio.TaskStatus[Service] = trio.TASK_STATUS_IGNORED,
) -> None:
    """Serve a root until stopped or cancelled. Neither publishes anything, nor drops anything."""

    def load_config() -> Config:
        return parse_config(read_config(where.config), where.config)

    load_config()
    stopped = trio.Event()
    with (
        lock_root(where) as lock,
        # Clients can connect from here on, and wait in the backlog until all is ready.
        closing(Listeners(runtime, lock)) as doors,
        closing(Watch(Folder(where.root))) as watch,
    ):
        async with open_journal(Path(where.state("journal.db"))) as journal:
            memd = Service(where.root, load_config, journal, watch, now, stopped.set)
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
                try:
                    await stopped.wait()
                finally:
                    sockets.notify_systemd("STOPPING=1")
                nursery.cancel_scope.cancel()


async def serve_until_signalled(where: Locations, runtime: str) -> None:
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
            memd = await nursery.start(serve_then_end)
            async for _ in hangups:
                _reload(memd)


def _reload(memd: Service) -> None:
    try:
        memd.reload()
        log.info("reloaded")
    except MemdError as error:
        log.error("keeping the old configuration: %s", error)
