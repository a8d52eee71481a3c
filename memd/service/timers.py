"""What happens to sessions as time passes. Both timers go by the wall clock, across restarts."""

import logging

from memd.methods import status
from memd.service.service import Service
from memd.service.sessions import DAY_MS
from memd_client.errors import MemdError

log = logging.getLogger(__name__)

# A sleep stops while the machine is suspended, and the wall clock doesn't.
_LONGEST_SLEEP_MS = 60_000
_RETRY_MS = 2000


async def publish_and_expire(memd: Service) -> None:
    while True:
        await memd.sessions.timers_changed.wait(await _sweep(memd) / 1000)


async def nudge(memd: Service) -> None:
    while True:
        if not await memd.reconfigured.wait(memd.config.nudge.interval_ms / 1000):
            for session in memd.sessions:
                if session.peers and (message := await status.nudge(memd, session.state)):
                    for peer in session.peers:
                        peer.notify("nudge", message)


async def _sweep(memd: Service) -> float:
    """Publish the idle and close the expired. Gives the milliseconds until more can be due."""
    sessions, settings = memd.sessions, memd.config.sessions
    idle, lifetime = settings.idle_publish_seconds * 1000, settings.expire_days * DAY_MS
    waits = [_LONGEST_SLEEP_MS, lifetime, idle or lifetime]
    for session in sessions:
        quiet = memd.now() - session.state.last_call
        waits += [limit - quiet for limit in (idle, lifetime) if limit > quiet]
        try:
            if quiet >= lifetime:
                await sessions.close(session)
            elif (session.publish_owed or 0 < idle <= quiet) and sessions.has_pending(session):
                await sessions.commit_unasked(session)
        except MemdError as error:
            log.warning("can't publish yet: %s", error)
            waits.append(_RETRY_MS)
    return min(waits)
