"""The error that memctl itself raises. The daemon's are in `memd_client.errors`."""

from memd_client import MemdError


class Failure(MemdError):
    """Something that went wrong in memctl itself, and not in the daemon."""

    code = "FAILED"
