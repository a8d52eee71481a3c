"""Starting a daemon by forking a process that has already imported it.

Importing takes most of a daemon's start, and the tests start about a thousand. A forked daemon runs
the same `main`, in a process of its own.
"""

import multiprocessing
import os
import subprocess
import sys

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["memd.__main__", "memd.daemon"])
# As `memd` does before it imports numpy, so that there are no threads to fork.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


class ForkedDaemon:
    """Runs `memd` with these arguments. It has as much of Popen's interface as the tests use."""

    def __init__(self, arguments, log):
        inherited = list(map(str, arguments)), dict(os.environ), str(log)
        self._process = _CONTEXT.Process(target=_run, args=inherited, daemon=True)
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired("memd", timeout)
        return self.poll()

    def send_signal(self, signal):
        if self.poll() is None:
            os.kill(self.pid, signal)


def _run(arguments, environment, log):
    from memd.__main__ import main

    os.environ.clear()
    os.environ.update(environment)
    with open(log, "a") as file:
        os.dup2(file.fileno(), sys.stderr.fileno())
    sys.argv = ["memd", *arguments]
    main()
