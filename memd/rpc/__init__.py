"""JSON-RPC 2.0 over Unix sockets. Knows nothing of memory."""
