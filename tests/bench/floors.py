"""The least that this machine can do: a bare trio and msgspec echo, and a one-row synced commit."""

import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import msgspec
import trio


class BareClient:
    """The same few lines talk to the echo server and to memd."""

    def __init__(self, path):
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.connect(str(path))
        self._lines = self._socket.makefile("rb")

    def call(self, method, **params):
        call = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        self._socket.sendall(msgspec.json.encode(call) + b"\n")
        return msgspec.json.decode(self._lines.readline())["result"]

    def close(self):
        self._lines.close()
        self._socket.close()


@contextmanager
def echo_client(path):
    with subprocess.Popen([sys.executable, __file__, path], stdout=subprocess.PIPE) as server:
        server.stdout.readline()
        try:
            with closing(BareClient(path)) as client:
                yield client
        finally:
            server.kill()


@contextmanager
def synced_commit(path):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE t (x)")

        def commit():
            db.execute("INSERT INTO t VALUES (?)", [f"{time.time():<400}"])

        # A log that is still growing is slower to sync, which would flatter memd.
        for _ in range(1100):
            commit()
        yield commit


async def _echo(stream):
    buffered = b""
    async for data in stream:
        *lines, buffered = (buffered + data).split(b"\n")
        for call in map(msgspec.json.decode, lines):
            reply = {"jsonrpc": "2.0", "id": call["id"], "result": call["params"]}
            await stream.send_all(msgspec.json.encode(reply) + b"\n")


async def _serve(path):
    sock = trio.socket.socket(socket.AF_UNIX)
    await sock.bind(path)
    sock.listen()
    print(flush=True)
    await trio.serve_listeners(_echo, [trio.SocketListener(sock)])


if __name__ == "__main__":
    trio.run(_serve, sys.argv[1])
