"""The same calls for trio.

Each call runs the blocking client on a worker thread. Cancelling one stops the wait and not the
request: a write that has been sent may still be staged.
"""

import math
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import TypeVar

import trio

from memd_client import client
from memd_client.calls import ClientCalls, SessionCalls
from memd_client.locations import StrPath
from memd_client.wire.requests import Request
from memd_client.wire.shapes import Nudge

__all__ = ["Client", "Session", "connect"]

R = TypeVar("R")


async def _run(call: Callable[[], R]) -> R:
    # A call that waits for the owner's approval must not use up the program's own threads.
    unlimited = trio.CapacityLimiter(math.inf)
    return await trio.to_thread.run_sync(call, abandon_on_cancel=True, limiter=unlimited)


class Session(SessionCalls):
    """One agent's run, with the calls of `memd_client.Session` as async functions."""

    def __init__(self, blocking: client.Session) -> None:
        self._blocking = blocking
        self.id = blocking.id

    async def call(self, request: Request[R]) -> R:
        """Send any request, in this session."""
        return await _run(partial(self._blocking.call, request))

    def take_nudge(self) -> Nudge | None:
        """Return the newest nudge that came with an earlier reply, and forget it."""
        return self._blocking.take_nudge()


class Client(ClientCalls):
    """A link to the daemon, with the calls of `memd_client.Client` as async functions."""

    def __init__(self, blocking: client.Client) -> None:
        self._blocking = blocking

    async def call(self, request: Request[R]) -> R:
        """Send any request."""
        return await _run(partial(self._blocking.call, request))

    @asynccontextmanager
    async def session(
        self,
        agent: str,
        *,
        workspace: StrPath | None = os.curdir,
        agent_key: str = "",
        key: str | None = None,
        attach: bool = True,
    ) -> AsyncIterator[Session]:
        """Open a session. Leaving the block publishes, even on an exception or a cancellation."""
        blocking = await _run(
            lambda: self._blocking.session(
                agent, workspace=workspace, agent_key=agent_key, key=key, attach=attach
            )
        )
        try:
            yield Session(blocking)
        finally:
            with trio.CancelScope(shield=True):
                await _run(blocking.__exit__)

    def resume(self, session_id: str) -> Session:
        """Return a handle on a session that is already open."""
        return Session(self._blocking.resume(session_id))


@asynccontextmanager
async def connect(
    root: StrPath | None = None,
    *,
    config: StrPath | None = None,
    owner: bool = False,
    autostart: bool = True,
    timeout: float = client.DEFAULT_TIMEOUT,
) -> AsyncIterator[Client]:
    """Connect as `memd_client.connect` does, and close the client on leaving the block."""
    with await _run(
        lambda: client.connect(
            root, config=config, owner=owner, autostart=autostart, timeout=timeout
        )
    ) as blocking:
        yield Client(blocking)
