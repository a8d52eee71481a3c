"""What happens to sessions as time passes. Idleness and expiry go by the wall clock."""

import logging
from functools import partial

from memd.records import DAY_MS
from memd.service.service import Service
from memd.transactions import usage
from memd_client.errors import MemdError

log = logging.getLogger(__name__)

# A sleep stops while the machine is suspended, and the wall clock doesn't.
_LONGEST_SLEEP_MS = 60_000
_RETRY_MS = 2000


async def publish_and_expire(service: Service) -> None:
    """Publish each session that goes idle, and close each that expires, until cancelled."""
    while True:
        wait_ms = await _sweep(service)
        await service.sessions.timers_changed.wait(wait_ms / 1000)


async def nudge(service: Service) -> None:
    """Send attached sessions their nudges at each interval, until cancelled."""
    context = service.context
    while True:
        if await service.reconfigured.wait(context.config.nudge.interval_ms / 1000):
            continue
        for session in service.sessions:
            job = partial(usage.nudge, context, session.state)
            if session.peers and (message := await service.journal.read(job)):
                for peer in session.peers:
                    peer.notify("nudge", message)


async def _sweep(service: Service) -> float:
    """Publish the idle and close the expired. Return the milliseconds until more can be due."""
    sessions, settings = service.sessions, service.context.config.sessions
    idle, lifetime = settings.idle_publish_seconds * 1000, settings.expire_days * DAY_MS
    waits = [_LONGEST_SLEEP_MS, lifetime, idle or lifetime]
    for session in sessions:
        quiet = service.context.now() - session.state.last_call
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
