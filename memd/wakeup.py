"""Waking a background task."""

import math

import trio


class Wakeup:
    """Rings are remembered until the one waiter hears them, and many count as one."""

    def __init__(self) -> None:
        self._rung = trio.Event()

    def ring(self) -> None:
        self._rung.set()

    async def wait(self, seconds: float = math.inf) -> bool:
        """Whether it rang within that time."""
        with trio.move_on_after(seconds):
            await self._rung.wait()
        rung, self._rung = self._rung, trio.Event()
        return rung.is_set()
