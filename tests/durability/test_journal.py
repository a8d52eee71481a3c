"""What the writer's thread has finished reaches every task that waits for it."""

import queue
import threading
from functools import partial

import pytest
import trio
from trio.testing import wait_all_tasks_blocked

from memd.store.journal import open_journal


async def test_a_cancelled_waiter_does_not_strand_the_others(home):
    ran, received = [], []
    may_finish = {work: threading.Event() for work in ("cancelled", "one", "two")}
    scopes = {work: trio.CancelScope() for work in may_finish}

    async def write(work):
        def job(tables):
            assert may_finish[work].wait(20)
            tables.meta.set(work, "committed")
            ran.append(work)
            return work

        with scopes[work]:
            received.append(await journal.write(job))

    async with open_journal(home / "journal.db") as journal:
        with trio.fail_after(20):
            async with trio.open_nursery() as nursery:
                for work in scopes:
                    nursery.start_soon(write, work)
                    await wait_all_tasks_blocked()
                scopes["cancelled"].cancel()
                for event in may_finish.values():
                    await wait_all_tasks_blocked()
                    event.set()
        assert journal.tables.meta.get("cancelled") == "committed"
    assert ran == ["cancelled", "one", "two"]
    # Tasks that one commit wakes may run in either order.
    assert sorted(received) == ["one", "two"]


async def test_jobs_that_nobody_waits_for_never_block_the_thread(home):
    ran, tickets = queue.SimpleQueue(), []

    def job(work, tables):
        ran.put(work)
        return work

    async with open_journal(home / "journal.db") as journal:
        await journal.flush_soon().result()
        # Each job is a batch of its own, and the event loop gets no turn until the last has run.
        # There are more batches than a pipe has room for wake-up bytes.
        for work in range(100_000):
            tickets.append(journal.submit(partial(job, work), synced=False))
            assert ran.get(timeout=20) == work
        assert [await ticket.result() for ticket in tickets] == list(range(100_000))


async def test_a_listener_that_fails_does_not_fail_a_committed_write(home, caplog):
    def listener():
        raise OSError("disk I/O error")

    async with open_journal(home / "journal.db") as journal:
        journal.after_commit.append(listener)
        for value in "one", "two":
            await journal.write(lambda tables, value=value: tables.meta.set("key", value))
            assert journal.tables.meta.get("key") == value
    assert "disk I/O error" in caplog.text


@pytest.mark.parametrize("sql", ["SELECT 1 / NULL", "SELECT * FROM nowhere"])
async def test_a_deferred_job_that_fails_is_dropped_alone(home, caplog, sql):
    def faulty(tables):
        tables.meta.set("faulty", "half done")
        int(tables.db.execute(sql).fetchone()[0])

    async with open_journal(home / "journal.db") as journal:
        journal.defer(faulty)
        journal.defer(lambda tables: tables.meta.set("deferred", "done"))
        with trio.fail_after(20):
            await journal.write(lambda tables: tables.meta.set("written", "done"))
        values = list(map(journal.tables.meta.get, ["faulty", "deferred", "written"]))
    assert values == [None, "done", "done"]
    assert caplog.text.count("a deferred job failed") == 1
