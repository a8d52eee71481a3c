"""A thread's finished work reaches every task that waits for it."""

from contextlib import closing

import trio
from trio.testing import wait_all_tasks_blocked

from memd.store.handover import Handover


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
