"""The `recall` method."""

from memd.rpc.peer import Peer
from memd.service import recalls
from memd.service.service import Service
from memd_client.wire import requests, results


async def recall(service: Service, peer: Peer, request: requests.Recall) -> results.Recalled:
    """Give the records that a prompt, a command or some files call for, each once in a context."""
    return await recalls.give(service, service.sessions.use(request.session), request)
