"""Running a transaction that may merge workspaces, and telling the live state what it did."""

import secrets
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from memd.service.service import Service
from memd.store.tables import Tables
from memd.transactions.context import save_places
from memd.transactions.workspace_merge import Settled

Outcome = TypeVar("Outcome", bound=Settled)


async def change(service: Service, job: Callable[[Tables], Outcome]) -> tuple[Outcome, list[str]]:
    """Run a job through `Mirror.change`. No folder is linked to a memory while it runs."""
    context, linking = service.context, service.sessions.linking
    memories = context.every_memory(service.journal.tables)
    await linking.acquire()
    is_held = True

    def tell(outcome: Outcome) -> None:
        nonlocal is_held
        context.workspaces.take_stored(outcome.places, outcome.aliases)
        service.sessions.follow_merges()
        # Writing the files may take long, and sessions must be able to open meanwhile.
        is_held = False
        linking.release()

    try:
        return await service.mirror.change(memories, job, then=tell)
    finally:
        if is_held:
            linking.release()


def describe_overfull(service: Service, settled: Settled) -> list[str]:
    """Say which budgets are over because of what is pinned."""
    public_id = service.context.config.public_id
    return [
        f"pinned records keep the {pool.name} budget of {public_id(pool.memory)} over its limit; "
        "unpin some, or raise it"
        for pool in settled.overfull
    ]


async def claim_root(service: Service) -> None:
    """Give this journal a machine id of its own, the first time that it syncs from this folder.

    A copy of a root has the original's id, and the two would keep undoing each other's places.
    """
    # A device's number may change at a reboot, and an inode's doesn't.
    inode = (service.folder.id or "").rpartition(":")[2]
    if service.journal.tables.meta.get("machine_root") == inode:
        return
    machine = secrets.token_hex(6)

    def save(tables: Tables) -> None:
        tables.meta.set("machine", machine)
        tables.meta.set("machine_root", inode)

    async with service.sessions.linking:
        service.context.workspaces.rename_machine(machine)
        await service.journal.write(save)
    await service.mirror.write_places()


async def write_new_remotes(service: Service) -> None:
    """Bring `workspace.json` up to date wherever a visit has found that an `origin` has changed."""
    workspaces = service.context.workspaces
    if repointed := workspaces.repointed(service.journal.tables):
        await service.journal.write(partial(save_places, places=repointed))
        await service.mirror.write_places()
