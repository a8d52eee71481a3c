"""One blocking socket to the daemon, with one call in flight at a time."""

import socket
from collections import deque
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, get_args

import msgspec

from memd_client import errors
from memd_client.wire.requests import Request

R = TypeVar("R")


class _ErrorData(msgspec.Struct):
    """memd's own part of a JSON-RPC error."""

    code: str = "INTERNAL"
    details: dict[str, Any] = msgspec.field(default_factory=dict)


class _Error(msgspec.Struct):
    """A JSON-RPC error."""

    message: str
    data: _ErrorData = msgspec.field(default_factory=_ErrorData)


class _Message(msgspec.Struct):
    """A line from the daemon: a result, an error or a notification."""

    result: msgspec.Raw = msgspec.Raw()
    error: _Error | None = None
    method: str | None = None
    params: msgspec.Raw = msgspec.Raw()


_decode_message = msgspec.json.Decoder(_Message).decode


@cache
def result_type(request: type[Request[Any]]) -> Any:
    """Return the type of a request's result, which is the `R` of its `Request[R]` base."""
    return get_args(request.__orig_bases__[0])[0]  # type: ignore[attr-defined]


@cache
def _decoder(request: type[Request[Any]]) -> Callable[[msgspec.Raw], Any]:
    return msgspec.json.Decoder(result_type(request)).decode


class Connection:
    """A socket that sends one request at a time, and queues the notifications that arrive.

    Any OSError leaves a call half done, so the connection must then be closed.
    """

    def __init__(self, sock: socket.socket, timeout: float | None) -> None:
        sock.settimeout(timeout)
        self._socket = sock
        self._lines = sock.makefile("rb", buffering=65536)
        self.notifications: deque[tuple[str, msgspec.Raw]] = deque(maxlen=1024)

    def call(self, request: Request[R]) -> R:
        """Send a request, wait for the reply, and return its result or raise its error."""
        call = {"jsonrpc": "2.0", "id": 1, "method": request.method, "params": request}
        try:
            line = msgspec.json.encode(call) + b"\n"
        except UnicodeEncodeError:
            raise errors.InvalidInput("the text is not valid Unicode; send it as UTF-8") from None
        self._socket.sendall(line)
        while (message := self._receive()).method:
            self.notifications.append((message.method, message.params))
        if error := message.error:
            raise errors.from_code(error.data.code, error.message, error.data.details)
        result: R = _decoder(type(request))(message.result)
        return result

    def next_notification(self) -> msgspec.Raw:
        """Wait, for as long as it takes, for a notification's parameters."""
        if self.notifications:
            return self.notifications.popleft()[1]
        self._socket.settimeout(None)
        return self._receive().params

    def close(self) -> None:
        """Close the socket."""
        self._lines.close()
        self._socket.close()

    def _receive(self) -> _Message:
        line = self._lines.readline()
        if not line.endswith(b"\n"):
            raise ConnectionResetError("the daemon closed the connection")
        return _decode_message(line)
