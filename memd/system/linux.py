"""Telling whether another program has a file open for writing, and so may be halfway through."""

import fcntl
import signal
import sys
import time

_PAUSE_SECONDS = 0.002


def is_being_written(fd: int, patience: float) -> bool:
    """Linux grants a read lease only on a file that nobody is writing. Elsewhere, False."""
    if sys.platform != "linux":
        return False
    deadline = time.monotonic() + patience
    while True:
        try:
            # Whoever opens the file during the lease sends a signal. SIGURG is ignored by default.
            fcntl.fcntl(fd, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(fd, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(fd, fcntl.F_SETLEASE, fcntl.F_UNLCK)
        except BlockingIOError:
            if time.monotonic() > deadline:
                return True
            time.sleep(_PAUSE_SECONDS)
        except OSError:
            return False
        else:
            return False
