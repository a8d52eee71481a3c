"""Time, with the daemon in this process on trio's mock clock."""

from contextlib import asynccontextmanager

import pytest
import trio

from memd import daemon
from memd_client import aio, errors
from memd_client.wire.requests import SessionOpen

DAY = 86400
# Ten seconds before a midnight.
EPOCH_MS = 1_800_057_590_000


@pytest.fixture
def clock(mock_clock):
    mock_clock.rate = 1
    return mock_clock


@asynccontextmanager
async def running(memd):
    clock = trio.lowlevel.current_clock()

    def now():
        return EPOCH_MS + int(clock.current_time() * 1000)

    async with trio.open_nursery() as nursery:
        service = await nursery.start(daemon.serve, memd.where, memd.where.runtime(), now)
        async with aio.connect(owner=True) as owner:
            yield owner
            service.stop()


async def until(check):
    for _ in range(1000):
        if await check():
            return
        await trio.sleep(0.01)
    raise AssertionError("it never came true")


async def unattached(owner):
    return owner.resume((await owner.call(SessionOpen("a", attach=False))).session)


async def test_an_idle_session_publishes_by_the_wall_clock_across_a_restart(idle_memd, clock):
    async with running(idle_memd) as owner:
        session = await unattached(owner)
        await session.write("plan", "text")
        clock.jump(600)
        await trio.sleep(0.1)
        assert (await owner.list()).notes == []
    clock.jump(301)
    async with running(idle_memd) as owner:

        async def published():
            return (await owner.list()).notes

        await until(published)
        assert (await owner.resume(session.id).list()).notes == []


async def test_with_idle_publishing_off_a_session_still_expires(idle_memd, clock):
    idle_memd.configure(sessions={"idlePublishSeconds": 0})
    async with running(idle_memd) as owner:
        session = await unattached(owner)
        await session.write("plan", "text")
        clock.jump(6 * DAY)
        await trio.sleep(0.1)
        assert (await owner.list()).notes == []
        clock.jump(DAY + 1)

        async def closed():
            return not (await owner.status()).sessions

        await until(closed)
        assert (await owner.read("plan")).note.body == "text"
        with pytest.raises(errors.SessionNotFound):
            await session.list()


async def test_a_write_midnight_and_a_restart_leave_the_prompt_identical(idle_memd, clock):
    async with running(idle_memd) as owner:
        session = await unattached(owner)
        prompt = await session.prompt()
        async with owner.session("other") as other:
            await other.write("plan", "text")
        clock.jump(3600)
    async with running(idle_memd) as owner:
        assert await owner.resume(session.id).prompt() == prompt


async def test_a_nudge_comes_only_when_there_is_something_to_say(idle_memd, clock):
    idle_memd.configure(sessions={"idlePublishSeconds": 0})
    async with running(idle_memd) as owner, owner.session("agent") as session:
        clock.jump(1801)
        await trio.sleep(0.2)
        await session.write("plan", "text")
        assert session.take_nudge() is None
        clock.jump(1801)
        nudges = []

        async def nudged():
            await session.list()
            nudges.append(session.take_nudge())
            return nudges[-1]

        await until(nudged)
        assert (nudges[-1].pending_writes, nudges[-1].index_over_budget) == (1, False)


async def test_cancelling_a_trio_session_publishes_it(idle_memd):
    async with running(idle_memd) as owner:
        with trio.CancelScope() as scope:
            async with owner.session("agent") as session:
                await session.write("plan", "text")
                scope.cancel()
                await trio.sleep_forever()
        assert (await owner.read("plan")).note.body == "text"
