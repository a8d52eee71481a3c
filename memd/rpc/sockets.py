"""Listening sockets: binding them privately, or taking them from systemd."""

import os
import socket
import stat
import struct
import sys
from contextlib import suppress

from memd_client.errors import DiskError, InvalidInput
from memd_client.locations import MAX_SOCKET_PATH

_FIRST_INHERITED_FD = 3


class Listener:
    def __init__(self, path: str, inherited: socket.socket | None = None) -> None:
        self._path = path
        self._inherited = inherited is not None
        self.socket = inherited or _bind(path)
        self.socket.setblocking(False)
        self._identity = os.stat(path)

    def is_reachable(self) -> bool:
        try:
            return os.path.samestat(os.stat(self._path), self._identity)
        except OSError:
            return False

    def close(self) -> None:
        """The folder stays, since a container may have it mounted. So does systemd's socket."""
        if not self._inherited and self.is_reachable():
            with suppress(OSError):
                os.unlink(self._path)
        self.socket.close()


def inherited_sockets() -> dict[str, socket.socket]:
    """The sockets that systemd has passed to this process, by path."""
    count = int(os.environ.pop("LISTEN_FDS", "0"))
    if os.environ.pop("LISTEN_PID", None) != str(os.getpid()):
        return {}
    passed = (socket.socket(fileno=_FIRST_INHERITED_FD + n) for n in range(count))
    return {sock.getsockname(): sock for sock in passed}


def notify_systemd(state: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sock, suppress(OSError):
            sock.sendto(state.encode(), "\0" + address[1:] if address[0] == "@" else address)


def is_same_user(sock: socket.socket) -> bool:
    """Where the kernel can't say, the folders' permissions keep other users out."""
    if sys.platform != "linux":
        return True
    _, uid, _ = struct.unpack("iII", sock.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return bool(uid == os.getuid())


def _bind(path: str) -> socket.socket:
    if len(os.fsencode(path)) > MAX_SOCKET_PATH:
        raise InvalidInput(f"{path} is too long for a socket; choose a shorter --runtime-dir")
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
    """This daemon has its root's lock, so a socket that answers is some other root's."""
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
