"""The `review.*` methods: the owner's side of the inbox."""

from memd.rpc.peer import Peer
from memd.service.service import Service
from memd.store.tables import Tables
from memd.transactions import to_wire
from memd_client.wire import requests, results


async def list_items(
    service: Service, peer: Peer, request: requests.ReviewList
) -> results.ReviewItems:
    """List the inbox, oldest first."""

    def items(tables: Tables) -> results.ReviewItems:
        waiting = tables.inbox.after(0)
        return results.ReviewItems([to_wire.review_item(service.context, i) for _, i in waiting])

    return await service.journal.read(items)


async def watch(service: Service, peer: Peer, request: requests.ReviewWatch) -> results.Done:
    """Notify this connection of each new inbox item."""
    service.approvals.watch(peer)
    return results.Done()


async def decide(service: Service, peer: Peer, request: requests.ReviewDecide) -> results.Decided:
    """Approve or reject an inbox item."""
    return await service.approvals.decide(request)
