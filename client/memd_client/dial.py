"""Reaching a root's daemon, and starting one when none runs.

If $MEMD_SOCKET is set, only that socket is tried. Otherwise a client tries the runtime folder that
the root's daemon last recorded, and then the one that its own environment gives.

If neither answers, it starts a daemon. Many clients may get there at once, so they all poll for the
socket, and only the one that holds `autostart.lock` starts a process. If that process finds the
root locked, by a daemon that is starting or stopping, the client starts another. Any other exit is
an error, reported with the last line of the daemon's log.
"""

import fcntl
import os
import socket
import struct
import sys
import time
from collections.abc import Iterator

from memd_client.errors import DaemonUnavailable
from memd_client.locations import Locations, socket_path

# The daemon's exit status when another daemon holds the root.
EXIT_ALREADY_RUNNING = 3


def dial(where: Locations, *, owner: bool, autostart: bool, timeout: float) -> socket.socket | None:
    """Return a socket to the daemon, or None if none runs and this client may not start one."""
    if direct := os.environ.get("MEMD_SOCKET"):
        return _connect(direct, timeout)
    sock = _find(where, owner, timeout)
    if sock is None and autostart and os.environ.get("MEMD_NO_AUTOSTART") != "1":
        try:
            return _start(where, owner, timeout)
        except OSError as error:
            raise DaemonUnavailable(
                f"can't start memd for {where.root}: {error}; check that folder's permissions"
            ) from None
    return sock


def _find(where: Locations, owner: bool, timeout: float) -> socket.socket | None:
    for runtime in _runtime_folders(where):
        path = socket_path(runtime, owner=owner)
        if sock := _connect(path, timeout):
            if os.stat(path).st_uid == os.getuid():
                return sock
            sock.close()
            raise DaemonUnavailable(f"{path} is another user's; set MEMD_RUNTIME_DIR elsewhere")
    return None


def _runtime_folders(where: Locations) -> Iterator[str]:
    if recorded := where.recorded_runtime():
        yield recorded
    yield where.runtime()


def _connect(path: str, timeout: float) -> socket.socket | None:
    sock = None
    try:
        sock = socket.socket(socket.AF_UNIX)
        # With Python's own time-out, a full backlog fails at once. With the kernel's, it waits.
        sock.setsockopt(
            socket.SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack("ll", int(timeout) + 1, 0)
        )
        sock.connect(path)
    except OSError as error:
        if sock is not None:
            sock.close()
        if isinstance(error, FileNotFoundError | ConnectionRefusedError | NotADirectoryError):
            return None
        advice = "run `memctl doctor`"
        if isinstance(error, PermissionError):
            advice = (
                "an agent's sandbox may be blocking Unix sockets; "
                "use the MCP bridge (`memctl mcp`), which runs outside the sandbox"
            )
        raise DaemonUnavailable(f"can't connect to {path}: {error}; {advice}") from None
    return sock


def _start(where: Locations, owner: bool, timeout: float) -> socket.socket:
    """Start a daemon, or wait for another client to, and return a socket connected to it."""
    os.makedirs(where.root, 0o700, exist_ok=True)
    os.makedirs(where.state(), 0o700, exist_ok=True)
    deadline = time.monotonic() + timeout
    child = None
    with open(where.state("autostart.lock"), "wb", opener=_private) as turn:
        while (sock := _find(where, owner, timeout)) is None:
            if time.monotonic() > deadline:
                raise DaemonUnavailable(
                    f"memd did not start within {timeout:g} s; see {where.state('daemon.log')}"
                )
            if child is None and _try_lock(turn.fileno()):
                child = _Child(where)
            elif child is not None and child.lost_the_race():
                child = None
            time.sleep(0.01)
    return sock


class _Child:
    """A daemon in a process session of its own, which outlives this client and its signals."""

    def __init__(self, where: Locations) -> None:
        import subprocess
        import threading

        self._log = where.state("daemon.log")
        # -P keeps a folder called memd in the working directory from being imported.
        command = [sys.executable, "-P", "-m", "memd", "--root", where.root]
        command += ["--config", where.config]
        with open(self._log, "ab", opener=_private) as log:
            self._log_start = log.tell()
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd="/",
                env=os.environ | {"MEMD_RUNTIME_DIR": where.runtime()},
                start_new_session=True,
            )
        threading.Thread(target=self._process.wait, daemon=True).start()

    def lost_the_race(self) -> bool:
        """Return whether it exited because another daemon has the root. Raise on any other exit."""
        if self._process.returncode in (None, EXIT_ALREADY_RUNNING):
            return self._process.returncode is not None
        with open(self._log, "rb") as log:
            log.seek(self._log_start)
            said = log.read().decode(errors="replace").strip().rpartition("\n")[2]
        raise DaemonUnavailable(f"memd could not start: {said or f'see {self._log}'}")


def _try_lock(fd: int) -> bool:
    try:
        fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
