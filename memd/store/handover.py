"""Passing finished work from a thread to the tasks that wait for it.

trio's `run_sync_soon` wakes a task of its own, which then wakes the waiter. That second turn of the
scheduler would be a tenth of a write's time, so here the thread wakes a waiter itself.
"""

import os
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

import trio

T = TypeVar("T")


class Handover(Generic[T]):
    def __init__(self, receive: Callable[[list[T]], None]) -> None:
        """`receive` is called on the event loop, by whichever task waits. It must not raise."""
        self._receive = receive
        self._given: deque[list[T]] = deque()
        self._readable, self._writable = os.pipe()
        self._listening = False
        self._others = trio.lowlevel.ParkingLot()

    def give(self, work: list[T]) -> None:
        """From the thread."""
        self._given.append(work)
        # Whoever takes the earlier work will take this too. So the pipe never fills.
        if len(self._given) == 1:
            os.write(self._writable, b".")

    async def wait(self) -> None:
        """Return once something may have been received. If cancelled, another waiter takes over."""
        if self._listening:
            await self._others.park()
            return
        self._listening = True
        try:
            await trio.lowlevel.wait_readable(self._readable)
            os.read(self._readable, 4096)
            while self._given:
                self._receive(self._given.popleft())
        finally:
            self._listening = False
            if self._others:
                self._others.unpark_all()

    def close(self) -> None:
        os.close(self._readable)
        os.close(self._writable)
