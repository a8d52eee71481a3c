"""Time, with the daemon in this process on trio's mock clock.

To show that a timer has left a session alone, a test waits for it to act on a *witness*: a session
that is due, and that the timer comes to later, because it was opened later.
"""

from contextlib import asynccontextmanager
from functools import partial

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


async def once_published(owner, topic):
    """Wait for a note to be published, and return the topics of all that are."""

    async def topics():
        return [note.topic for note in (await owner.list()).notes]

    async def published():
        return topic in await topics()

    await until(published)
    return await topics()


async def test_an_idle_session_publishes_by_the_wall_clock_across_a_restart(idle_memd, clock):
    async with running(idle_memd) as owner:
        session = await unattached(owner)
        witness = await unattached(owner)
        await witness.write("witness", "text")
        clock.jump(101)
        await session.write("plan", "text")
        clock.jump(800)
        assert await once_published(owner, "witness") == ["witness"]
    clock.jump(101)
    async with running(idle_memd) as owner:
        await once_published(owner, "plan")
        assert (await owner.resume(session.id).list()).notes == []


async def test_with_idle_publishing_off_a_session_still_expires(idle_memd, clock):
    idle_memd.configure(sessions={"idlePublishSeconds": 0})
    async with running(idle_memd) as owner:
        session = await unattached(owner)
        witness = await unattached(owner)
        await witness.write("witness", "text")
        clock.jump(DAY + 1)
        await session.write("plan", "text")

        async def expired(which):
            # A jump that comes in the middle of a sweep is noticed within a minute.
            clock.jump(60)
            return which.id not in [info.session for info in (await owner.status()).sessions]

        clock.jump(6 * DAY)
        await until(partial(expired, witness))
        assert [note.topic for note in (await owner.list()).notes] == ["witness"]
        clock.jump(DAY + 1)
        await until(partial(expired, session))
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
    async with (
        running(idle_memd) as owner,
        owner.session("quiet") as quiet,
        owner.session("witness") as witness,
    ):
        await witness.write("plan", "text")
        clock.jump(1801)
        nudges = []

        async def nudged():
            await witness.list()
            nudges.append(witness.take_nudge())
            return nudges[-1]

        await until(nudged)
        assert (nudges[-1].pending_writes, nudges[-1].index_over_budget) == (1, False)
        assert quiet.take_nudge() is None


async def test_cancelling_a_trio_session_publishes_it(idle_memd):
    async with running(idle_memd) as owner:
        with trio.CancelScope() as scope:
            async with owner.session("agent") as session:
                await session.write("plan", "text")
                scope.cancel()
                await trio.sleep_forever()
        assert (await owner.read("plan")).note.body == "text"
