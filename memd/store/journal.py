"""The journal's one writer, and its readers.

Two rules govern this file:

1. Every change to the database is a job: a plain function of `Tables`. Jobs run on one thread, in
   the order submitted, so a job can check and then write with no lock. Whatever has queued is
   committed together, with one sync.
2. A job is all or nothing, and its caller hears of it only after the commit. So a job keeps its
   effects in the database, where a failed commit undoes them, and not in Python objects.
   What the writer's `Tables` remember is thrown away with any change that is rolled back.
"""

import logging
import queue
import sqlite3
import threading
from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

import trio

from memd.store import database
from memd.store.handover import Handover
from memd.store.tables import Tables
from memd_client.errors import MemdError

log = logging.getLogger(__name__)

T = TypeVar("T")
Job = Callable[[Tables], T]

_DEFER_SECONDS = 1.0
_PATIENCE_SECONDS = 0.1
_READERS = 4


class Ticket(Generic[T]):
    """A job that has its place in the queue. It runs even if nobody waits for it."""

    def __init__(
        self, job: Job[T], handover: "Handover[Ticket[Any]]", *, synced: bool, alone: bool = False
    ) -> None:
        self.job = job
        self.synced = synced
        self.alone = alone
        self.done = False
        self.value: T
        self.error: Exception | None = None
        self._handover = handover

    async def wait(self) -> None:
        while not self.done:
            await self._handover.wait()

    async def result(self) -> T:
        await self.wait()
        if self.error is not None:
            raise self.error
        return self.value


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        # For the event loop: reads that are quick, whatever the store's size.
        self.tables = Tables(database.connect(path))
        self.after_commit: list[Callable[[], None]] = []
        self.damaged = False
        self._writer = Tables(database.connect(path), writer=True)
        database.grow_log(self._writer.db, path)
        self._synced: bool | None = None
        self._idle_readers: list[Tables] = []
        self._reader_limit = trio.CapacityLimiter(_READERS)
        self._queue: queue.SimpleQueue[Ticket[Any] | None] = queue.SimpleQueue()
        self._deferred: dict[Hashable, Job[object]] = {}
        self._deferred_lock = threading.Lock()
        self._closing = False
        self._handover = Handover(self._announce)

    def submit(self, job: Job[T], *, synced: bool = True) -> Ticket[T]:
        ticket = Ticket(job, self._handover, synced=synced)
        self._queue.put(ticket)
        return ticket

    async def write(self, job: Job[T], *, synced: bool = True) -> T:
        """Unsynced, a commit survives a crash of the daemon but not of the machine."""
        return await self.submit(job, synced=synced).result()

    def defer(self, job: Job[object], key: Hashable = None) -> None:
        """Run a job within a second, before any that is submitted later, and with no sync.

        It replaces a waiting job with the same key, and is retried while the disk is full.
        """
        with self._deferred_lock:
            first = not self._deferred
            self._deferred.pop(key, None)
            self._deferred[job if key is None else key] = job
        if first:
            self._queue.put(None)

    async def flush(self) -> None:
        """Commit the deferred jobs now."""
        await self.write(lambda tables: None, synced=False)

    async def try_to_flush(self, patience: float = _PATIENCE_SECONDS) -> bool:
        """Flush, but don't let a full disk or another client's import hold up a reader."""
        with trio.move_on_after(patience), suppress(MemdError):
            await self.flush()
            return True
        return False

    async def read(self, job: Job[T]) -> T:
        """Run a slow read on a worker thread, over one consistent state."""

        def run() -> T:
            try:
                tables = self._idle_readers.pop()
            except IndexError:
                tables = Tables(database.connect(self.path))
            try:
                with tables:
                    return job(tables)
            except sqlite3.Error as error:
                raise self.explain(error) from None
            finally:
                self._idle_readers.append(tables)

        return await trio.to_thread.run_sync(run, limiter=self._reader_limit)

    async def scrub(self) -> None:
        """Leave no trace of deleted rows in free space, in the log, or in set-aside databases."""
        ticket = Ticket(self._scrub, self._handover, synced=True, alone=True)
        self._queue.put(ticket)
        await ticket.result()

    def explain(self, error: Exception) -> Exception:
        """The error to report for one that SQLite raised. Others are left as they are."""
        if database.is_damage(error):
            self.damaged = True
        elif not isinstance(error, sqlite3.OperationalError):
            return error
        return database.translate(error, self.path)

    def _serve(self) -> None:
        while not self._closing:
            try:
                first = self._queue.get(timeout=_DEFER_SECONDS if self._deferred else None)
            except queue.Empty:
                self._commit([])
                continue
            self._run_queued([first])
        self._run_queued([])
        self._commit([])

    def _run_queued(self, taken: list[Ticket[Any] | None]) -> None:
        while not self._queue.empty():
            taken.append(self._queue.get())
        tickets = [ticket for ticket in taken if ticket is not None]
        if together := [ticket for ticket in tickets if not ticket.alone]:
            self._commit(together)
        for ticket in tickets:
            if ticket.alone:
                try:
                    ticket.value = ticket.job(self._writer)
                except (sqlite3.Error, OSError) as error:
                    ticket.error = database.translate(error, self.path)
        if tickets:
            self._handover.give(tickets)

    def _commit(self, tickets: list[Ticket[Any]]) -> None:
        with self._deferred_lock:
            deferred, self._deferred = self._deferred, {}
        db = self._writer.db
        try:
            self._set_synced(any(ticket.synced for ticket in tickets))
            db.execute("BEGIN IMMEDIATE")
            for job in deferred.values():
                job(self._writer)
            for ticket in tickets:
                self._run(ticket, shares_transaction=bool(deferred) or len(tickets) > 1)
            db.commit()
        except sqlite3.Error as error:
            with suppress(sqlite3.Error):
                db.rollback()
            self._writer = Tables(db, writer=True)
            for ticket in tickets:
                ticket.error = self.explain(error)
            with self._deferred_lock:
                self._deferred = deferred | self._deferred

    def _run(self, ticket: Ticket[Any], *, shares_transaction: bool) -> None:
        db = self._writer.db
        changes = db.total_changes
        if shares_transaction:
            db.execute("SAVEPOINT job")
        try:
            ticket.value = ticket.job(self._writer)
        except sqlite3.OperationalError:
            raise
        except Exception as error:
            ticket.error = self.explain(error)
            db.execute("ROLLBACK TO job" if shares_transaction else "ROLLBACK")
            if db.total_changes != changes:
                self._writer = Tables(db, writer=True)
        if shares_transaction:
            db.execute("RELEASE job")

    def _set_synced(self, synced: bool) -> None:
        if synced != self._synced:
            self._writer.db.execute(f"PRAGMA synchronous = {'FULL' if synced else 'NORMAL'}")
            self._synced = synced

    def _scrub(self, tables: Tables) -> None:
        database.delete_set_aside(self.path)
        self._set_synced(True)
        tables.db.execute("VACUUM")
        if tables.db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            raise sqlite3.OperationalError("a long read kept the log from being emptied")

    def _announce(self, tickets: list[Ticket[Any]]) -> None:
        for ticket in tickets:
            ticket.done = True
        for callback in self.after_commit:
            try:
                callback()
            except Exception:
                # This runs in some caller's task, whose own job may well have been committed.
                log.exception("can't announce a commit")

    async def _run_writer(self) -> None:
        with trio.CancelScope(shield=True):
            await trio.to_thread.run_sync(self._serve, thread_name="journal")
        for tables in (self.tables, *self._idle_readers, self._writer):
            tables.db.close()
        self._handover.close()
        if self.damaged:
            database.mark_damaged(self.path)


@asynccontextmanager
async def open_journal(path: Path) -> AsyncIterator[Journal]:
    """On the way out, cancelled or not, all that was submitted or deferred is committed."""
    database.prepare(path)
    journal = Journal(path)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(journal._run_writer)
        try:
            yield journal
        finally:
            journal._closing = True
            journal._queue.put(None)
