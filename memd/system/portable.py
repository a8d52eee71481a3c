"""What memd does on a platform that has no file of its own. `linux.py` describes each call."""

import socket

from memd.system.watcher import Watcher


def open_watcher(own_suffix: str) -> Watcher:
    """Raise OSError, which makes the caller scan the folders instead."""
    raise OSError("this system has no file watcher")


def is_being_written(fd: int, patience: float) -> bool:
    """Return False, since there is no way to tell."""
    return False


def is_same_user(sock: socket.socket) -> bool:
    """Return True. The permissions of the sockets' folders keep other users out."""
    return True


def host_process(sock: socket.socket) -> str | None:
    """Return None, since there is no way to tell."""
    return None


def inherited_sockets() -> dict[str, socket.socket]:
    """Return no sockets, since no supervisor passes any."""
    return {}


def notify_supervisor(state: str) -> None:
    """Do nothing, since no supervisor listens."""


def share_one_heap() -> None:
    """Do nothing. Only glibc needs telling."""
