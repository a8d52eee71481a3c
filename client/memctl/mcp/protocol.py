"""MCP over stdio: the revisions that open with `initialize`, and the stateless one.

A client of either kind may first try the other's opening, so nothing here depends on order.
"""

from typing import Any, BinaryIO

import msgspec

from memctl.mcp import catalogue
from memctl.mcp.bridge import Bridge
from memd_client import __version__

_HANDSHAKE_VERSIONS = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"]
_STATELESS_VERSION = "2026-07-28"
_VERSIONS = [_STATELESS_VERSION, *_HANDSHAKE_VERSIONS]
_META = "io.modelcontextprotocol/"
_SERVER = {"name": "memd", "version": __version__}
_OFFER = {"capabilities": {"tools": {}}, "instructions": catalogue.INSTRUCTIONS}
_CACHING = {"ttlMs": 3_600_000, "cacheScope": "private"}

Json = dict[str, Any]


class _Params(msgspec.Struct, rename={"meta": "_meta"}):
    """The parameters that this server reads, from any method."""

    name: str = ""
    arguments: Json | None = None
    protocolVersion: str = ""
    clientInfo: Json | None = None
    meta: Json | None = None


class _Refusal(Exception):
    """A JSON-RPC error to send in reply."""

    def __init__(self, code: int, message: str, **data: object) -> None:
        self.error = {"code": code, "message": message} | ({"data": data} if data else {})


def serve(requests: BinaryIO, replies: BinaryIO, bridge: Bridge) -> None:
    """Answer requests one line at a time, until the input ends."""
    for line in filter(bytes.strip, requests):
        reply: object
        try:
            message = _decode(line)
        except (ValueError, RecursionError):
            reply = _reply(None, error={"code": -32700, "message": "that line is not JSON"})
        else:
            if isinstance(message, list):
                reply = [answer for one in message if (answer := _answer(one, bridge))]
            else:
                reply = _answer(message, bridge)
        if reply:
            replies.write(msgspec.json.encode(reply) + b"\n")
            replies.flush()
    bridge.finish()


def _decode(line: bytes) -> object:
    try:
        return msgspec.json.decode(line)
    except msgspec.DecodeError:
        # A model may stop halfway through a surrogate pair, and its call still needs an answer.
        import json

        return json.loads(json.dumps(json.loads(line), ensure_ascii=False).encode(errors="replace"))


def _answer(message: object, bridge: Bridge) -> Json | None:
    match message:
        case {"id": call_id, "method": str(method), **rest}:
            try:
                params = msgspec.convert(rest.get("params") or {}, _Params)
                return _reply(call_id, result=_result(method, params, bridge))
            except msgspec.ValidationError as error:
                return _reply(call_id, error={"code": -32602, "message": str(error)})
            except _Refusal as refusal:
                return _reply(call_id, error=refusal.error)
        case {"method": _} | {"result": _} | {"error": _}:
            return None
    return _reply(None, error={"code": -32600, "message": "that is not a JSON-RPC request"})


def _result(method: str, params: _Params, bridge: Bridge) -> Json:
    meta = params.meta or {}
    version = meta.get(f"{_META}protocolVersion")
    if version is not None and version not in _VERSIONS:
        raise _Refusal(
            -32022, "unsupported protocol version", supported=_VERSIONS, requested=version
        )
    match params.clientInfo or meta.get(f"{_META}clientInfo"):
        case {"name": str(name)} if name:
            bridge.client_name = name
    stateless = version == _STATELESS_VERSION or method == "server/discover"

    result: Json
    if method == "initialize":
        known = params.protocolVersion in _HANDSHAKE_VERSIONS
        agreed = params.protocolVersion if known else _HANDSHAKE_VERSIONS[0]
        return {"protocolVersion": agreed, "serverInfo": _SERVER, **_OFFER}
    if method == "server/discover":
        result = {"supportedVersions": _VERSIONS, **_OFFER, **_CACHING}
    elif method == "tools/list":
        result = {"tools": catalogue.TOOLS, **(_CACHING if stateless else {})}
    elif method == "tools/call":
        if params.name not in catalogue.PARAMETERS:
            raise _Refusal(-32602, f"there is no tool {params.name}; see tools/list")
        text, failed = bridge.call(params.name, params.arguments or {}, meta.get("sessionId"))
        result = {"content": [{"type": "text", "text": text}], "isError": failed}
    elif method == "ping":
        result = {}
    else:
        raise _Refusal(-32601, f"this server has no method {method}")
    return result | (
        {"resultType": "complete", "_meta": {f"{_META}serverInfo": _SERVER}} if stateless else {}
    )


def _reply(call_id: object, **outcome: object) -> Json:
    return {"jsonrpc": "2.0", "id": call_id, **outcome}
