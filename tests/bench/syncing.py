"""Sync in `make bench`: whole `memctl sync` processes, with a bare remote on the same disk."""

import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from statistics import median

from scratch import scratch_daemon
from words import Words

SMALL, LARGE = 100, 10_000
ROUNDS = 9


def timed(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


class Pair:
    """Two machines that share a remote of so many archived notes."""

    def __init__(self, stack, folder, size):
        self.first, self.second = (stack.enter_context(scratch_daemon(folder)) for _ in range(2))
        remote = stack.enter_context(tempfile.TemporaryDirectory(dir=folder))
        subprocess.run(["git", "init", "-q", "--bare", remote], check=True)
        self._words, self._numbers = Words(size), count()
        notes = [{"topic": f"note-{n}", "body": self._words.text()} for n in range(size)]

        def import_():
            with self.first.connect(timeout=900).session("import") as session:
                payload = {"schema": "memory-export-v1", "entries": [], "notes": notes}
                session.import_(payload, archived=True)

        self.import_seconds = timed(import_)
        self._sync(self.first, "init", remote)
        self.join_seconds = timed(lambda: self._sync(self.second, "init", remote))
        assert self.second.owner.status().records.archived_notes == size

    def one_change(self):
        """Time the round that sends a new note, and the round that takes it."""
        topic = f"new-{next(self._numbers)}"
        self.first.write(topic, self._words.text(), archived=True)
        seconds = [timed(lambda m=m: self._sync(m)) for m in (self.first, self.second)]
        assert self.second.body(topic)
        return seconds

    def _sync(self, memd, *arguments):
        command = [Path(sys.executable).with_name("memctl"), "sync", *arguments]
        command += ["--root", memd.root, "--config", memd.config]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stdin=subprocess.DEVNULL)


def measure(folder):
    with ExitStack() as stack:
        pairs = {size: Pair(stack, folder, size) for size in (SMALL, LARGE)}
        rounds = [{size: pair.one_change() for size, pair in pairs.items()} for _ in range(ROUNDS)]
    figures = {"sync_import": pairs[LARGE].import_seconds, "sync_join": pairs[LARGE].join_seconds}
    for size, name in (SMALL, "small"), (LARGE, "large"):
        figures[f"sync_send_{name}"] = median(each[size][0] for each in rounds)
        figures[f"sync_take_{name}"] = median(each[size][1] for each in rounds)
    return figures
