"""JSON-RPC 2.0 over Unix sockets. This package knows nothing of memory.

`listeners.py` keeps the two sockets bound, with the help of `sockets.py`. `server.py` runs a task
for each connection, which reads bytes through a `Peer`, has `framing.py` cut them into calls, and
passes each call to the handler that its `Endpoint` names.
"""
