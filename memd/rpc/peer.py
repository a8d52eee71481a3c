"""One client's connection: its bytes in, and whole lines out."""

import socket
from contextlib import suppress

import msgspec
import trio

_MAX_UNSENT_NOTIFICATIONS = 2048


class Peer:
    def __init__(self, sock: socket.socket, owner: bool, nursery: trio.Nursery) -> None:
        self.owner = owner
        self.gone = trio.Event()
        self._socket = sock
        self._nursery = nursery
        self._sending = trio.StrictFIFOLock()
        self._notifications: list[bytes] = []

    def notify(self, method: str, params: object) -> None:
        """Never waits. A client that has stopped reading is dropped in the end."""
        if self.gone.is_set():
            return
        message = {"jsonrpc": "2.0", "method": method, "params": params}
        self._notifications.append(msgspec.json.encode(message))
        if len(self._notifications) == 1:
            self._nursery.start_soon(self._send_notifications)
        elif len(self._notifications) > _MAX_UNSENT_NOTIFICATIONS:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)

    async def receive(self) -> bytes:
        while True:
            await trio.lowlevel.wait_readable(self._socket)
            try:
                return self._socket.recv(2**16)
            except BlockingIOError:
                continue
            except OSError:
                return b""

    async def send(self, line: bytes) -> None:
        """Send one line. A client that has gone is no error: its calls still count."""
        data: bytes | memoryview = line + b"\n"
        try:
            # Nearly every reply fits the socket's buffer, and so needn't visit the scheduler.
            if not self._sending.locked():
                data = self._send_some(data)
                if not data:
                    return
                self._sending.acquire_nowait()
            else:
                await self._sending.acquire()
            try:
                while data := self._send_some(data):
                    await trio.lowlevel.wait_writable(self._socket)
            finally:
                self._sending.release()
        except OSError:
            pass

    def _send_some(self, data: bytes | memoryview) -> bytes | memoryview:
        """Gives what is left."""
        try:
            sent = self._socket.send(data)
        except BlockingIOError:
            return data
        return b"" if sent == len(data) else memoryview(data)[sent:]

    async def _send_notifications(self) -> None:
        while self._notifications:
            await self.send(self._notifications[0])
            del self._notifications[0]
