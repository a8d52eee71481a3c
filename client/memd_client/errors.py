"""One exception class for each error code, shared by the daemon and its clients."""

from typing import Any, ClassVar

import msgspec

_BY_CODE: dict[str, type["MemdError"]] = {}


class MemdError(Exception):
    """A refusal or a failure. The message names the cause and the next step.

    `details` holds the figures as JSON values, under their camelCase wire names.
    """

    code: str = "INTERNAL"
    rpc_code: ClassVar[int] = -32000

    def __init__(self, message: str, /, **details: object) -> None:
        super().__init__(message)
        self.message = message
        self.details: dict[str, Any] = {
            _camel(name): msgspec.to_builtins(value) for name, value in details.items()
        }

    def __init_subclass__(cls) -> None:
        _BY_CODE.setdefault(cls.code, cls)

    def to_wire(self) -> dict[str, Any]:
        """The JSON-RPC error object."""
        data = {"code": self.code, "details": self.details}
        return {"code": self.rpc_code, "message": self.message, "data": data}


def from_code(code: str, message: str, details: dict[str, Any]) -> MemdError:
    """The exception for a code. One that only a newer daemon knows is a plain MemdError."""
    error = _BY_CODE.get(code, MemdError)(message)
    error.code, error.details = code, details
    return error


def _camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.title() for word in rest)


class InternalError(MemdError):
    code = "INTERNAL"
    rpc_code = -32603


class MalformedJson(MemdError):
    code = "PARSE_ERROR"
    rpc_code = -32700


class InvalidRequest(MemdError):
    code = "INVALID_REQUEST"
    rpc_code = -32600


class MethodNotFound(MemdError):
    code = "METHOD_NOT_FOUND"
    rpc_code = -32601


class InvalidInput(MemdError):
    code = "INVALID_INPUT"
    rpc_code = -32602


class LimitExceeded(MemdError):
    code = "LIMIT_EXCEEDED"


class SessionNotFound(MemdError):
    code = "SESSION_NOT_FOUND"


class NoteNotFound(MemdError):
    code = "NOTE_NOT_FOUND"


class Conflict(MemdError):
    code = "CONFLICT"


class SecretDetected(MemdError):
    code = "SECRET_DETECTED"


class WriteBudgetExceeded(MemdError):
    code = "E_WRITE_BUDGET_EXCEEDED"


class FileBudgetExceeded(MemdError):
    code = "E_FILE_BUDGET_EXCEEDED"


class IndexBudgetExceeded(MemdError):
    code = "E_INDEX_BUDGET_EXCEEDED"


class BudgetExceeded(MemdError):
    code = "BUDGET_EXCEEDED"


class ParseError(MemdError):
    code = "E_PARSE"


class DiskError(MemdError):
    code = "E_IO"


class WriteRequiresAgent(MemdError):
    code = "WRITE_REQUIRES_AGENT"


class EntryNotFound(MemdError):
    code = "ENTRY_NOT_FOUND"


class AmbiguousMatch(MemdError):
    code = "AMBIGUOUS_MATCH"


class WriteDenied(MemdError):
    code = "WRITE_DENIED"


class ProposalNotFound(MemdError):
    code = "PROPOSAL_NOT_FOUND"


class StoreCorrupt(MemdError):
    code = "STORE_CORRUPT"


class StoreUnsupportedVersion(MemdError):
    code = "STORE_UNSUPPORTED_VERSION"


class AdapterNotFound(MemdError):
    code = "ADAPTER_NOT_FOUND"


class AdapterPayload(MemdError):
    code = "ADAPTER_PAYLOAD"


class DaemonUnavailable(MemdError):
    """Raised by the client itself: no daemon could be reached, or none answered in time."""

    code = "DAEMON_UNAVAILABLE"
