"""The client library for memd: one long-term memory for all of a person's AI agents.

    import memd_client

    with memd_client.connect() as memd, memd.session("my-agent") as memory:
        memory.write("deploy-region", "us-east-1", summary="Deployment region")

A call goes down through these layers. `calls` builds a request from `wire`. `channel` waits for the
call's turn, borrows a connection from `connection_pool`, and tries again if it drops. `connection`
sends one line of JSON-RPC and reads the reply. `dial` finds the root's daemon, and starts it if
none is running.
"""

from memd_client import errors
from memd_client.client import Client, Session, connect
from memd_client.errors import MemdError
from memd_client.version import __version__

__all__ = ["Client", "MemdError", "Session", "__version__", "connect", "errors"]
