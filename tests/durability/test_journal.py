"""What the writer's thread has finished reaches every task that waits for it."""

from contextlib import closing

import trio
from trio.testing import wait_all_tasks_blocked

from memd.store.handover import Handover
from memd.store.journal import open_journal


async def test_another_waiter_takes_over_from_one_that_is_cancelled():
    received = []

    async def wait_for(work, scope):
        with scope:
            while work not in received:
                await handover.wait()

    with closing(Handover(received.extend)) as handover, trio.fail_after(20):
        async with trio.open_nursery() as nursery:
            scopes = {work: trio.CancelScope() for work in ("never", "one", "two")}
            for work, scope in scopes.items():
                nursery.start_soon(wait_for, work, scope)
                await wait_all_tasks_blocked()
            scopes["never"].cancel()
            for work in "one", "two":
                await wait_all_tasks_blocked()
                await trio.to_thread.run_sync(handover.give, [work])
    assert received == ["one", "two"]


async def test_work_that_nobody_waits_for_never_blocks_the_thread():
    received = []
    with closing(Handover(received.extend)) as handover:
        for work in range(100_000):
            handover.give([work])
        await handover.wait()
    assert received == list(range(100_000))


async def test_a_listener_that_fails_does_not_fail_a_committed_write(home, caplog):
    def listener():
        raise OSError("disk I/O error")

    async with open_journal(home / "journal.db") as journal:
        journal.after_commit.append(listener)
        for value in "one", "two":
            await journal.write(lambda tables, value=value: tables.meta.set("key", value))
            assert journal.tables.meta.get("key") == value
    assert "disk I/O error" in caplog.text
