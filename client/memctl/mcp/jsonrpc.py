"""JSON-RPC, one message or batch to a line: checking what comes in, and writing the replies."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, BinaryIO, NamedTuple, TypeGuard

import msgspec

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603

Json = dict[str, Any]
Id = int | str


class Refusal(Exception):
    """A JSON-RPC error to send in reply."""

    def __init__(self, code: int, message: str, **data: object) -> None:
        self.error = {"code": code, "message": message} | ({"data": data} if data else {})


# A request's result, or its error, or None to send no reply.
Outcome = Json | Refusal | None


class Request(NamedTuple):
    """A well-formed request, or with no `id` a notification.

    Call `settle` exactly once, from any thread. A batch is answered when all of it is settled.
    """

    id: Id | None
    method: str
    params: object
    settle: Callable[[Outcome], None]


def is_id(value: object) -> TypeGuard[Id]:
    """Return whether MCP allows a value as a request's id. Null, 1.5 and true are not allowed."""
    return type(value) in (int, str)


class Exchange:
    """The messages between this server and its client."""

    def __init__(self, replies: BinaryIO) -> None:
        self._replies = replies
        self._sending = threading.Lock()

    def receive(self, line: bytes) -> list[Request]:
        """Return a line's requests and notifications, and refuse whatever is malformed."""
        try:
            decoded = _decode(line)
        except (ValueError, RecursionError):
            self._send(_reply(None, Refusal(PARSE_ERROR, "that line is not JSON")))
            return []
        if isinstance(decoded, list) and decoded:
            batch = _Batch(len(decoded), self._send)
            checked = [_checked(message, batch.add) for message in decoded]
        else:
            checked = [_checked(decoded, self._send)]
        return [request for request in checked if request]

    def _send(self, reply: Json | list[Json] | None) -> None:
        if reply:
            # A client that has stopped reading still wants the writes that it sent to be made.
            with self._sending, suppress(OSError):
                self._replies.write(msgspec.json.encode(reply) + b"\n")
                self._replies.flush()


class _Batch:
    """The replies to one batch, which are sent together."""

    def __init__(self, size: int, send: Callable[[list[Json]], None]) -> None:
        self._size = size
        self._send = send
        self._replies: list[Json | None] = []
        self._adding = threading.Lock()

    def add(self, reply: Json | None) -> None:
        with self._adding:
            self._replies.append(reply)
            if len(self._replies) == self._size:
                self._send([reply for reply in self._replies if reply])


def _decode(line: bytes) -> object:
    try:
        return msgspec.json.decode(line)
    except msgspec.DecodeError:
        # A model may stop halfway through a surrogate pair, and its call still needs an answer.
        import json

        return json.loads(json.dumps(json.loads(line), ensure_ascii=False).encode(errors="replace"))


def _checked(message: object, send: Callable[[Json | None], None]) -> Request | None:
    """Return the request in a message. If there is none, settle the message here."""
    fields = message if isinstance(message, dict) else {}
    call_id = fields["id"] if is_id(fields.get("id")) else None
    settle = partial(_settle, send, call_id)
    if "method" not in fields and fields.keys() & {"result", "error"}:
        # It is a response, and this server sends no requests.
        settle(None)
    elif fault := _fault(fields):
        settle(Refusal(INVALID_REQUEST, f"that is not a JSON-RPC request: {fault}"))
    else:
        return Request(call_id, fields["method"], fields.get("params"), settle)
    return None


def _fault(fields: Json) -> str | None:
    if fields.get("jsonrpc") != "2.0":
        return 'it must be an object with "jsonrpc": "2.0"'
    if not isinstance(fields.get("method"), str):
        return "`method` must be a string"
    if "id" in fields and not is_id(fields["id"]):
        return "`id` must be a string or an integer"
    # JSON-RPC allows an array, so that is for the method to refuse.
    if "id" in fields and not isinstance(fields.get("params"), dict | list | None):
        return "`params` must be an object"
    return None


def _settle(send: Callable[[Json | None], None], call_id: Id | None, outcome: Outcome) -> None:
    send(None if outcome is None else _reply(call_id, outcome))


def _reply(call_id: Id | None, outcome: Json | Refusal) -> Json:
    if isinstance(outcome, Refusal):
        return {"jsonrpc": "2.0", "id": call_id, "error": outcome.error}
    return {"jsonrpc": "2.0", "id": call_id, "result": outcome}
