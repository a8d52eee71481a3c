"""Binding a listening socket that only this user can reach."""

import os
import socket
import stat
from contextlib import suppress

from memd_client.errors import DiskError, InvalidInput
from memd_client.locations import MAX_SOCKET_PATH


class Listener:
    """A socket that listens at a path: one that systemd passed on, or else one bound here."""

    def __init__(self, path: str, inherited: socket.socket | None = None) -> None:
        self._path = path
        self._inherited = inherited is not None
        self.socket = inherited or _bind(path)
        self.socket.setblocking(False)
        self._identity = os.stat(path)

    def is_reachable(self) -> bool:
        """Return whether the path still leads to this socket."""
        try:
            return os.path.samestat(os.stat(self._path), self._identity)
        except OSError:
            return False

    def close(self) -> None:
        """Stop listening, and remove the socket unless it is systemd's.

        The folder stays, since a container may have it mounted.
        """
        if not self._inherited and self.is_reachable():
            with suppress(OSError):
                os.unlink(self._path)
        self.socket.close()


def check_length(path: str) -> None:
    """Raise if a path is too long for a socket."""
    if len(os.fsencode(path)) > MAX_SOCKET_PATH:
        raise InvalidInput(f"{path} is too long for a socket; choose a shorter --runtime-dir")


def _bind(path: str) -> socket.socket:
    check_length(path)
    sock = socket.socket(socket.AF_UNIX)
    try:
        _make_private(os.path.dirname(path))
        _clear_dead_socket(path)
        sock.bind(path)
        os.chmod(path, 0o600)
        sock.listen(socket.SOMAXCONN)
    except OSError as error:
        sock.close()
        raise DiskError(f"can't listen on {path}: {error}; choose another --runtime-dir") from None
    return sock


def _make_private(folder: str) -> None:
    os.makedirs(folder, 0o700, exist_ok=True)
    status = os.stat(folder)
    if {status.st_uid, os.lstat(folder).st_uid} != {os.getuid()} or status.st_mode & stat.S_ISVTX:
        raise PermissionError(f"{folder} is shared, or another user's")
    os.chmod(folder, 0o700)


def _clear_dead_socket(path: str) -> None:
    """Remove a socket that nothing listens on. One that answers is some other root's."""
    if not os.path.lexists(path):
        return
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        try:
            probe.connect(path)
        except BlockingIOError:
            pass
        except OSError:
            os.unlink(path)
            return
    raise FileExistsError("another program is listening there")
