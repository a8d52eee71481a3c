"""Waking a background task."""

import math

import trio


class Wakeup:
    """A signal for one waiting task.

    A signal that comes while the task is busy is kept for its next wait, and several count as one.
    """

    def __init__(self) -> None:
        self._event = trio.Event()

    def set(self) -> None:
        """Wake the task, now or at its next wait."""
        self._event.set()

    async def wait(self, seconds: float = math.inf) -> bool:
        """Wait up to `seconds` for a signal, and return whether one came."""
        with trio.move_on_after(seconds):
            await self._event.wait()
        event, self._event = self._event, trio.Event()
        return event.is_set()
