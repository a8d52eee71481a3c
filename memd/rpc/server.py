"""Serving connections.

A connection's calls run one after another, in its own task. A handler that has started its work
and must now wait returns `Later`, and the next call starts without it.
"""

from __future__ import annotations

import logging
import socket
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec
import trio
from msgspec import UNSET, Raw

from memd.rpc import framing, sockets
from memd.rpc.framing import Call, Id
from memd.rpc.peer import Peer
from memd_client.errors import (
    InternalError,
    InvalidInput,
    LimitExceeded,
    MemdError,
    MethodNotFound,
)

log = logging.getLogger(__name__)

T = TypeVar("T")

MAX_CONNECTIONS = 1024
_MAX_WAITING_CALLS = 256
_LARGE_LINE_BYTES = 2**20
_encode = msgspec.json.Encoder().encode


class Later(Generic[T]):
    """The first wait must be brief, since a call with none behind it is waited for in place.

    A long wait goes in a second `Later`, which the first returns.
    """

    def __init__(self, step: Callable[[], Awaitable[T | Later[T]]]) -> None:
        self.step = step

    async def finish(self) -> T:
        outcome = await self.step()
        return await outcome.finish() if isinstance(outcome, Later) else outcome


class Method(NamedTuple):
    decode: Callable[[Raw], Any]
    handle: Callable[[Peer, Any], Awaitable[object]]


class Endpoint(NamedTuple):
    """What one listening socket offers."""

    methods: Mapping[str, Method]
    owner: bool
    on_disconnect: Callable[[Peer], Awaitable[None]]
    explain: Callable[[Exception], Exception]


class Server:
    def __init__(self) -> None:
        self._connections = 0
        self._allowance = framing.Allowance()

    async def accept_forever(
        self, listener: socket.socket, endpoint: Endpoint, nursery: trio.Nursery
    ) -> None:
        """Connections go in `nursery`, so that they outlive a listener that is replaced."""
        while True:
            await trio.lowlevel.wait_readable(listener)
            try:
                sock, _ = listener.accept()
            except (BlockingIOError, ConnectionError):
                continue
            except OSError as error:
                log.warning("can't accept a connection: %s", error)
                await trio.sleep(0.1)
                continue
            sock.setblocking(False)
            nursery.start_soon(self._serve, sock, endpoint)

    async def _serve(self, sock: socket.socket, endpoint: Endpoint) -> None:
        with sock:
            if not sockets.is_same_user(sock):
                log.warning("refused a connection from another user")
                return
            if self._connections >= MAX_CONNECTIONS:
                await _turn_away(sock)
                return
            self._connections += 1
            try:
                async with trio.open_nursery() as nursery:
                    peer = Peer(sock, endpoint.owner, nursery)
                    await _Conversation(peer, endpoint, nursery).run(self._allowance)
                    peer.gone.set()
            finally:
                self._connections -= 1
        await endpoint.on_disconnect(peer)


async def _turn_away(sock: socket.socket) -> None:
    error = LimitExceeded(
        f"memd already has {MAX_CONNECTIONS} connections; close some", limit=MAX_CONNECTIONS
    )
    with suppress(OSError), trio.move_on_after(1):
        sock.send(_failure(None, error) + b"\n")
        # Closing before its first call arrives would reset the client before it could read this.
        await trio.lowlevel.wait_readable(sock)
        sock.recv(2**16)


class _Conversation:
    def __init__(self, peer: Peer, endpoint: Endpoint, nursery: trio.Nursery) -> None:
        self._peer = peer
        self._endpoint = endpoint
        self._nursery = nursery
        self._room = trio.Semaphore(_MAX_WAITING_CALLS)

    async def run(self, allowance: framing.Allowance) -> None:
        lines = framing.Lines(allowance)
        try:
            while True:
                data = await self._peer.receive()
                arrived = lines.feed(data or b"\n")
                for number, line in enumerate(arrived):
                    if number:
                        await trio.lowlevel.checkpoint()
                    await self._answer(line, alone=len(arrived) == 1)
                if not data:
                    return
        finally:
            lines.discard()

    async def _answer(self, line: bytes | MemdError, *, alone: bool) -> None:
        if isinstance(line, MemdError):
            await self._peer.send(_failure(None, line))
            return
        try:
            if len(line) > _LARGE_LINE_BYTES:
                batch = await trio.to_thread.run_sync(framing.split_batch, line)
            else:
                batch = framing.split_batch(line)
        except MemdError as error:
            await self._peer.send(_failure(framing.id_of(line), error))
            return
        reply = await (self._start(line, alone) if batch is None else self._start_batch(batch))
        if isinstance(reply, Later):
            try:
                self._room.acquire_nowait()
            except trio.WouldBlock:
                await self._room.acquire()
            self._nursery.start_soon(self._send_later, reply)
        elif reply:
            await self._peer.send(reply)

    async def _send_later(self, later: Later[bytes]) -> None:
        if reply := await later.finish():
            await self._peer.send(reply)
        self._room.release()

    async def _start_batch(self, calls: list[Raw]) -> Later[bytes] | bytes:
        started: list[Later[bytes] | bytes] = []
        size = 0
        for call in calls:
            await trio.lowlevel.checkpoint()
            if size > framing.MAX_LINE_BYTES:
                error = LimitExceeded("this batch's replies are too large; send this call again")
                started.append(_failure(framing.id_of(call), error))
            else:
                started.append(reply := await self._start(call, alone=False))
                size += len(reply) if isinstance(reply, bytes) else 0
        done = [reply for reply in started if isinstance(reply, bytes)]

        async def collect(later: Later[bytes]) -> None:
            done.append(await later.finish())

        async def finish() -> bytes:
            async with trio.open_nursery() as nursery:
                for reply in started:
                    if isinstance(reply, Later):
                        nursery.start_soon(collect, reply)
            return b"[" + b",".join(filter(None, done)) + b"]" if any(done) else b""

        return await finish() if len(done) == len(started) else Later(finish)

    async def _start(self, data: bytes | Raw, alone: bool) -> Later[bytes] | bytes:
        """A call's reply, which is empty for a notification."""
        try:
            call = framing.parse_call(data)
        except MemdError as error:
            return _failure(framing.id_of(data), error)
        try:
            result = await self._invoke(call)
            if alone and isinstance(result, Later):
                result = await result.step()
        except Exception as error:
            return self._refusal(call, error)
        if not isinstance(result, Later):
            return _success(call, result)

        async def finish() -> bytes:
            try:
                return _success(call, await result.finish())
            except Exception as error:
                return self._refusal(call, error)

        return Later(finish)

    def _invoke(self, call: Call) -> Awaitable[object]:
        method = self._endpoint.methods.get(call.method)
        if method is None:
            raise MethodNotFound(
                f"this socket has no method `{call.method[:80]}`; the owner's methods are on "
                "the owner socket, and schema/openrpc.json lists them all"
            )
        try:
            params = method.decode(call.params)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            reason = str(error).replace("`$.", "`")[:300]
            raise InvalidInput(
                f"bad parameters for `{call.method}`: {reason}; pass them by name, in camelCase"
            ) from None
        return method.handle(self._peer, params)

    def _refusal(self, call: Call, error: Exception) -> bytes:
        known = self._endpoint.explain(error)
        if not isinstance(known, MemdError):
            log.error("`%s` failed", call.method, exc_info=error)
            known = InternalError(f"a bug in memd ({type(error).__name__}); its log has more")
        return b"" if call.id is UNSET else _failure(call.id, known)


class _Success(msgspec.Struct):
    jsonrpc: str
    id: Id
    result: object


def _success(call: Call, result: object) -> bytes:
    if call.id is UNSET:
        return b""
    return _encode(_Success("2.0", call.id, result))


def _failure(call_id: Id, error: MemdError) -> bytes:
    return _encode({"jsonrpc": "2.0", "id": call_id, "error": error.to_wire()})
