"""Cutting a byte stream into JSON-RPC calls, within fixed bounds on memory. It does no I/O."""

import re
from collections.abc import Iterator
from typing import Any, Literal

import msgspec
from msgspec import UNSET, Raw, UnsetType

from memd_client.errors import InvalidRequest, LimitExceeded, MalformedJson, MemdError

MAX_LINE_BYTES = 32 * 2**20
MAX_DEPTH = 64
MAX_BATCH = 1000
# The limit on unfinished lines, over all connections together. A short line is never refused.
MAX_BUFFERED_BYTES = 3 * MAX_LINE_BYTES
_SHORT_LINE_BYTES = 2**16

Id = str | int | float | None


class Call(msgspec.Struct):
    """One JSON-RPC call, with its parameters still encoded. A notification has no id."""

    jsonrpc: Literal["2.0"]
    method: str
    id: Id | UnsetType = UNSET
    params: Raw = Raw(b"{}")


class _IdOnly(msgspec.Struct):
    """The id of a call, decoded with no regard to its other fields."""

    id: Id = None


# Decoding a batch into a list would build every item before they could be counted. This struct has
# one field more than a batch may have calls, and the decoder skips any items beyond that.
_Batch: Any = msgspec.defstruct(
    "_Batch", [(f"call{n}", Raw, Raw()) for n in range(MAX_BATCH + 1)], array_like=True
)
_decode_call = msgspec.json.Decoder(Call).decode
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_SAME_BRACKETS = bytes.maketrans(b"{}", b"[]")


class Allowance:
    """The bytes of unfinished lines that a server's connections may still buffer, between them."""

    def __init__(self) -> None:
        self.left = MAX_BUFFERED_BYTES


class Lines:
    """Splits one connection's bytes into lines.

    A line that is too long gives one error as soon as it passes the limit, and the rest of it is
    skipped.
    """

    def __init__(self, allowance: Allowance) -> None:
        self._allowance = allowance
        self._partial = bytearray()
        self._skipping = False

    def feed(self, data: bytes) -> list[bytes | MemdError]:
        """Take more bytes, and return the lines that they finish, or an error for a refused one.

        Blank lines are dropped.
        """
        *ends, start = data.split(b"\n")
        lines: list[bytes | MemdError] = []
        for end in ends:
            if self._partial:
                lines += self._keep(end)
                end = bytes(self._partial)
                self.discard()
            if not self._skipping and end and not end.isspace():
                lines.append(end)
            self._skipping = False
        if start:
            lines += self._keep(start)
        return lines

    def discard(self) -> None:
        """Drop the unfinished line, and give its bytes back to the allowance."""
        self._allowance.left += len(self._partial)
        self._partial = bytearray()

    def _keep(self, piece: bytes) -> Iterator[MemdError]:
        """Buffer a piece of an unfinished line, or yield an error if that would pass a limit."""
        if self._skipping:
            return
        size = len(self._partial) + len(piece)
        if size > MAX_LINE_BYTES:
            problem = f"a request may be {MAX_LINE_BYTES // 2**20} MiB at most; split it"
        elif size > _SHORT_LINE_BYTES and len(piece) > self._allowance.left:
            problem = "too many large requests are arriving at once; send this one again later"
        else:
            self._partial += piece
            self._allowance.left -= len(piece)
            return
        self.discard()
        self._skipping = True
        yield LimitExceeded(problem, limit=MAX_LINE_BYTES)


def split_batch(line: bytes) -> list[Raw] | None:
    """Return a batch's calls, still encoded, or None if the line is a single call.

    Raises if the line nests too deeply, or if the batch is malformed, empty or too long.
    """
    _check_depth(line)
    if not line.lstrip().startswith(b"["):
        return None
    try:
        calls = [
            raw for raw in msgspec.structs.astuple(msgspec.json.decode(line, type=_Batch)) if raw
        ]
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise _malformed(error) from None
    if not calls:
        raise InvalidRequest("a batch can't be empty; put a call in it")
    if len(calls) > MAX_BATCH:
        raise LimitExceeded(f"a batch may have {MAX_BATCH} calls; split it", limit=MAX_BATCH)
    return calls


def parse_call(data: bytes | Raw) -> Call:
    """Decode one call. Raises `MalformedJson`, or `InvalidRequest` for JSON that isn't a call."""
    try:
        call = _decode_call(data)
    except msgspec.ValidationError as error:
        try:
            msgspec.json.decode(data, type=Raw)
        except msgspec.DecodeError as syntax_error:
            raise _malformed(syntax_error) from None
        raise InvalidRequest(
            f'{error}; a call is {{"jsonrpc": "2.0", "id": 1, "method": "…", "params": {{…}}}}'
        ) from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise _malformed(error) from None
    if memoryview(call.params)[0] not in b"{[":
        raise InvalidRequest("`params` must be an object; pass them by name, or leave it out")
    return call


def id_of(data: bytes | Raw) -> Id:
    """Return the id of a call that is being refused, or None if it has none that can be read."""
    try:
        return msgspec.json.decode(data, type=_IdOnly).id
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None


def _malformed(error: Exception) -> MalformedJson:
    return MalformedJson(f"the line is not JSON ({error}); send one UTF-8 JSON value a line")


def _check_depth(line: bytes) -> None:
    """Raise `LimitExceeded` if the line's JSON nests too deeply, without parsing it."""
    if line.count(b"[") + line.count(b"{") <= MAX_DEPTH:
        return
    # Drop the escapes and then the strings, so that only the brackets that nest are left.
    unescaped = line.replace(b"\\\\", b"").replace(b'\\"', b"")
    structure = unescaped.translate(_SAME_BRACKETS, _NOT_STRUCTURE).replace(b'""', b"")
    brackets = re.sub(rb'"[^"]*"?', b"", structure)
    for peeled in range(MAX_DEPTH + 1):
        if b"[" * (MAX_DEPTH + 1 - peeled) in brackets:
            raise LimitExceeded(f"JSON may nest {MAX_DEPTH} deep; flatten it", limit=MAX_DEPTH)
        if b"[]" not in brackets:
            return
        # Each pass takes off the innermost level.
        brackets = brackets.replace(b"[]", b"")
