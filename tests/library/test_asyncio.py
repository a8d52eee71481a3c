"""`memd_client.aio` under asyncio, and `watch` under both libraries."""

import asyncio
import signal
import threading
from contextlib import aclosing

import anyio
import pytest
from harness import eventually

from memd_client import aio, errors


def worker_threads():
    return [thread for thread in threading.enumerate() if thread.name == "memd_client"]


def test_many_calls_share_a_few_threads_and_errors_arrive(memd):
    async def main():
        async with aio.connect() as client, client.session("agent") as memory:
            await asyncio.gather(*(memory.write("log", str(n), append=True) for n in range(200)))
            assert len(worker_threads()) <= 8
            with pytest.raises(errors.NoteNotFound):
                await memory.read("log")

    asyncio.run(main())
    assert len(memd.body("log").split()) == 200


def test_a_cancelled_task_publishes_and_a_cancelled_open_leaves_no_session(memd):
    async def main():
        async with aio.connect() as client:
            with pytest.raises(TimeoutError):
                async with asyncio.timeout(None) as timeout, client.session("agent") as memory:
                    await memory.write("plan", "text")
                    timeout.reschedule(0)
                    await asyncio.Event().wait()
            assert memd.body("plan") == "text"
            memd.process.send_signal(signal.SIGSTOP)
            with pytest.raises(TimeoutError):
                async with asyncio.timeout(0.2), client.session("late"):
                    pytest.fail("the daemon answered")

    try:
        asyncio.run(main())
    finally:
        memd.process.send_signal(signal.SIGCONT)
    eventually(lambda: not worker_threads())
    assert memd.owner.status().sessions == []


@pytest.mark.parametrize("library", ["asyncio", "trio"])
def test_watch_yields_old_and_new_items_and_ends_when_cancelled(memd, library):
    memd.configure(gate={"policy": "ask"})
    waiting = memd.write("old", "text").review_id

    async def approve_all(owner):
        async with aclosing(owner.watch()) as items:
            async for item in items:
                await owner.decide(item.id, True)
                if item.id == waiting:
                    is_watching.set()

    async def main():
        nonlocal is_watching
        is_watching = anyio.Event()
        async with aio.connect(owner=True) as owner, anyio.create_task_group() as tasks:
            tasks.start_soon(approve_all, owner)
            await is_watching.wait()
            async with aio.connect() as client, client.session("agent") as memory:
                assert (await memory.write("new", "text")).status == "staged"
            tasks.cancel_scope.cancel()

    is_watching = None
    anyio.run(main, backend=library)
    assert memd.topics() == ["new", "old"]
    eventually(lambda: not worker_threads())


def test_a_task_that_is_cancelled_again_and_again_still_publishes(memd):
    async def main():
        async with aio.connect() as client:
            with anyio.CancelScope() as scope:
                async with client.session("agent", attach=False) as memory:
                    await memory.write("plan", "text")
                    memd.process.send_signal(signal.SIGSTOP)
                    asyncio.get_running_loop().call_later(0.1, wake)
                    scope.cancel()
                    await anyio.sleep_forever()
            assert scope.cancelled_caught and woken

    def wake():
        woken.append(True)
        memd.process.send_signal(signal.SIGCONT)

    woken = []
    try:
        asyncio.run(main())
    finally:
        wake()
    assert memd.body("plan") == "text"
