"""The owner's housekeeping: `workspace.*`, `reload` and `shutdown`."""

from functools import partial

from memd.rpc.peer import Peer
from memd.rules.aliases import target_of
from memd.service import regrouping
from memd.service.service import Service
from memd.transactions import to_wire, workspace_merge
from memd_client.errors import InvalidInput
from memd_client.wire import requests, results


async def list_workspaces(
    service: Service, peer: Peer, request: requests.WorkspaceList
) -> results.Workspaces:
    """List the workspaces that have a memory."""
    await service.mirror.discover_workspaces()
    return _workspaces(service)


async def link_workspace(
    service: Service, peer: Peer, request: requests.WorkspaceLink
) -> results.Workspaces:
    """Make a folder use an existing memory, and rewrite each `workspace.json` that this changes."""
    await service.mirror.discover_workspaces()
    workspaces = service.context.workspaces
    if request.memory_id not in workspaces.places or not request.workspace:
        raise InvalidInput("give a folder, and a memory id from `memctl workspace list`")
    async with service.sessions.linking:
        workspaces.link(
            workspaces.place_of(request),
            target_of(request.memory_id, workspaces.aliases),
        )
    await service.mirror.write_places()
    return _workspaces(service)


async def merge_workspaces(
    service: Service, peer: Peer, request: requests.WorkspaceMerge
) -> results.WorkspacesMerged:
    """Join two workspace memories."""
    await service.mirror.discover_workspaces()
    source = target_of(request.source, service.context.workspaces.aliases)
    job = partial(workspace_merge.merge_workspaces, service.context, request.source, request.target)
    done, unwritten = await regrouping.change(service, job)
    alias, overfull = done.aliases[source], regrouping.describe_overfull(service, done)
    return results.WorkspacesMerged(
        done.rev, alias.into, done.moved, alias.renamed, done.archived, overfull, unwritten
    )


async def reload(service: Service, peer: Peer, request: requests.Reload) -> results.Done:
    """Read the configuration and the adapters again."""
    service.reload()
    return results.Done()


async def shutdown(service: Service, peer: Peer, request: requests.Shutdown) -> results.Done:
    """Stop the daemon."""
    service.stop()
    return results.Done()


def _workspaces(service: Service) -> results.Workspaces:
    workspaces, tables = service.context.workspaces, service.journal.tables
    listed = [to_wire.workspace(service.context, memory) for memory in workspaces.in_use(tables)]
    return results.Workspaces(listed, workspaces.local_paths(tables))
