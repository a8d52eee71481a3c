"""How the MCP bridge orders, cancels and refuses requests."""

import io
import json
import os
import signal
import socket
import subprocess
import time
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
import trio
from harness import eventually, memctl, request
from mcp import Client, StdioServerParameters

from memctl.mcp.protocol import serve

META = "io.modelcontextprotocol/"
STATELESS = {f"{META}protocolVersion": "2026-07-28", f"{META}clientCapabilities": {}}


class Pipeline:
    """A bridge process, and a client that sends without waiting for replies."""

    def __init__(self):
        # Unlike a pipe, a socket can time out, so a missing reply fails the test.
        self._socket, theirs = socket.socketpair()
        self._socket.settimeout(30)
        with theirs:
            self.process = subprocess.Popen(["memctl", "mcp"], stdin=theirs, stdout=theirs)
        self._lines = self._socket.makefile("rb")

    def send(self, *messages):
        self._socket.sendall(lines(*messages).encode())

    def receive(self):
        return json.loads(self._lines.readline())

    def text(self, call_id):
        """Return the next reply's text, which must be for this call."""
        reply = self.receive()
        assert reply["id"] == call_id, reply
        return text_of(reply)

    def ping(self):
        """Check that all that was sent has been read, and that no other reply has come."""
        self.send(request("ping", "ping"))
        assert self.receive() == {"jsonrpc": "2.0", "id": "ping", "result": {}}

    def end_input(self):
        self._socket.shutdown(socket.SHUT_WR)

    def remaining(self):
        self.end_input()
        replies = [json.loads(line) for line in self._lines]
        assert self.process.wait(30) == 0
        return replies

    def close(self):
        self.process.kill()
        self.process.wait()
        self._lines.close()
        self._socket.close()


@pytest.fixture
def bridge(memd):
    pipeline = Pipeline()
    yield pipeline
    pipeline.close()


@pytest.fixture
def next_held(memd):
    """Make writes wait for the owner, and return a function that gives the next one's inbox id."""
    memd.write("known", "A walrus.")
    memd.add("Likes tea")
    memd.configure(gate={"policy": "ask", "waitSeconds": 50})
    watcher = memd.wire(owner=True)
    watcher.call("review.watch")
    return lambda: watcher.receive()["params"]["id"]


@contextmanager
def stalled(memd):
    os.kill(memd.process.pid, signal.SIGSTOP)
    try:
        yield
        # Long enough for a bridge that went by the clock to take a slow write for a held one.
        time.sleep(0.5)
    finally:
        os.kill(memd.process.pid, signal.SIGCONT)


def lines(*messages):
    return "".join(f"{json.dumps(message)}\n" for message in messages)


def call(call_id, tool, **arguments):
    return request("tools/call", call_id, name=tool, arguments=arguments)


def write(call_id, topic, content="text", **arguments):
    return call(call_id, "mem_write", topic=topic, content=content, **arguments)


def cancel(call_id):
    return {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": call_id}}


def text_of(reply):
    return reply["result"]["content"][0]["text"]


def replies_to(text):
    return [json.loads(line) for line in memctl("mcp", stdin=text).stdout.splitlines()]


def inbox(memd):
    return [item["id"] for item in memd.wire(owner=True).call("review.list")["items"]]


def test_the_bridge_answers_while_a_write_waits_for_the_owner(memd, bridge, next_held):
    bridge.send(write(1, "first"), write(2, "second"))
    item = next_held()
    bridge.ping()
    bridge.send(request("tools/list", 3))
    assert len(bridge.receive()["result"]["tools"]) == 6
    bridge.send(call(4, "mem_read", topic="known"), call(5, "memory", action="query"))
    assert "A walrus." in bridge.text(4)
    assert "Likes tea" in bridge.text(5)
    assert inbox(memd) == [item]
    memd.owner.decide(item, True)
    assert bridge.text(1).startswith("staged")
    memd.owner.decide(next_held(), False)
    assert bridge.text(2).startswith("WRITE_DENIED")


@pytest.mark.parametrize("approve", [True, False])
def test_a_cancelled_held_write_stays_in_the_inbox_and_stops_waiting(
    memd, bridge, next_held, approve
):
    bridge.send(write(1, "cancelled"), write(2, "next"))
    item = next_held()
    bridge.send(cancel(1))
    memd.owner.decide(next_held(), False)
    assert bridge.text(2).startswith("WRITE_DENIED")
    assert inbox(memd) == [item]
    memd.owner.decide(item, approve)
    assert memd.topics() == (["cancelled", "known"] if approve else ["known"])
    assert bridge.remaining() == []


def test_approving_a_cancelled_write_publishes_it_though_no_call_follows(memd, bridge, next_held):
    # The batch's reply shows when the cancellation has taken effect.
    bridge.send([write(1, "plan"), request("ping", 2)])
    item = next_held()
    bridge.send(cancel(1))
    assert [reply["id"] for reply in bridge.receive()] == [2]
    assert inbox(memd) == [item]
    memd.owner.decide(item, True)
    assert memd.topics() == ["known", "plan"]


def test_cancelling_a_held_write_publishes_nothing(memd, bridge, next_held):
    bridge.send(write(1, "staged"), write(2, "cancelled", publish=True))
    memd.owner.decide(next_held(), True)
    assert bridge.text(1).startswith("staged")
    next_held()
    bridge.send(cancel(2), call(3, "mem_budget"))
    assert "Staged writes: 1" in bridge.text(3)
    assert memd.topics() == ["known"]
    assert bridge.remaining() == []
    assert memd.topics() == ["known", "staged"]


def test_a_cancelled_call_that_is_queued_never_runs(memd, bridge, next_held):
    bridge.send(write(1, "first"), write("two", "cancelled"), cancel("two"))
    bridge.ping()
    memd.owner.decide(next_held(), True)
    assert [reply["id"] for reply in bridge.remaining()] == [1]
    assert (memd.topics(), inbox(memd)) == (["first", "known"], [])


def test_a_cancelled_write_that_has_started_is_finished_with_no_reply(memd, bridge):
    bridge.send(call(1, "mem_budget"))
    bridge.text(1)
    with stalled(memd):
        bridge.send(write(2, "plan", publish=True))
        time.sleep(0.5)
        bridge.send(cancel(2))
        bridge.ping()
    assert eventually(memd.topics) == ["plan"]
    assert bridge.remaining() == []


def test_a_cancellation_that_names_no_open_call_is_ignored(memd, bridge, next_held):
    bridge.send(request("initialize", 0, protocolVersion="2025-11-25"), cancel(0))
    assert bridge.receive()["result"]["protocolVersion"] == "2025-11-25"
    bridge.send(call(2, "mem_budget"), write(1, "plan"))
    bridge.text(2)
    item = next_held()
    bridge.send(*map(cancel, [2, 99, "1", True, None, [1], {}]))
    bridge.send(*(cancel(1) | {"params": params} for params in (None, {}, [1], 1)))
    bridge.ping()
    memd.owner.decide(item, True)
    assert bridge.text(1).startswith("staged")


def test_a_batch_is_answered_without_its_cancelled_call(bridge, next_held):
    bridge.send([write(1, "plan"), call(2, "mem_budget"), request("ping", 3), cancel(99), 4])
    next_held()
    bridge.send(cancel(1))
    assert {reply["id"] for reply in bridge.receive()} == {2, 3, None}
    bridge.send([cancel(1)])
    assert bridge.remaining() == []


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_the_official_client_can_cancel_a_held_write(memd, next_held, mode):
    server = StdioServerParameters(command="memctl", args=["mcp", "--root", str(memd.root)])
    with trio.fail_after(30):
        async with Client(server, mode=mode) as client:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(client.call_tool, "mem_write", {"topic": "a", "content": "x"})
                item = await trio.to_thread.run_sync(next_held)
                assert not (await client.call_tool("mem_read", {"topic": "known"})).is_error
                nursery.cancel_scope.cancel()
            assert not (await client.call_tool("mem_write", {"action": "publish"})).is_error
    assert inbox(memd) == [item]


def test_calls_sent_without_waiting_run_in_order_and_outlast_the_input(memd):
    calls = []
    for n in range(20):
        calls.append(write(2 * n, "log", f"line-{n}", append=n > 0))
        calls.append(call(2 * n + 1, "mem_read", topic="log"))
    replies = replies_to(lines(*calls))
    assert [reply["id"] for reply in replies] == list(range(40))
    for n, read in enumerate(replies[1::2]):
        assert text_of(read).endswith(f"line-{n}")
    assert memd.body("log").split() == [f"line-{n}" for n in range(20)]


def test_a_read_does_not_pass_a_write_that_is_only_slow(memd, bridge):
    bridge.send(call(1, "mem_budget"))
    bridge.text(1)
    with stalled(memd):
        bridge.send(write(2, "plan", "walrus"), call(3, "mem_read", topic="plan"))
        bridge.ping()
    assert bridge.text(2).startswith("staged")
    assert bridge.text(3).endswith("walrus")


def test_a_held_write_is_answered_after_the_input_ends(memd, bridge, next_held):
    bridge.send(write(1, "plan"))
    bridge.end_input()
    memd.owner.decide(next_held(), True)
    assert bridge.text(1).startswith("staged")


def test_a_held_write_is_answered_when_its_wait_runs_out(memd, bridge, next_held):
    memd.configure(gate={"policy": "ask", "waitSeconds": 0.5})
    bridge.send(write(1, "plan"))
    assert bridge.text(1).startswith("held, NOT saved")


def test_writes_are_made_for_a_client_that_has_stopped_reading(memd):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(["memctl", "mcp"], **pipes) as process:
        process.stdout.close()
        _, errors = process.communicate(lines(write(1, "a"), write(2, "b")).encode(), timeout=30)
    assert (process.returncode, errors, memd.topics()) == (0, b"", ["a", "b"])


def test_a_malformed_request_gets_the_error_that_the_specifications_state(memd):
    ping = request("ping", 7)
    metas = [
        {f"{META}protocolVersion": "2026-07-28"},
        STATELESS | {f"{META}clientCapabilities": "all"},
        STATELESS | {f"{META}protocolVersion": 2026},
    ]
    cases = [
        *((message, None, -32600) for message in ([], {}, 5, "ping", None)),
        ({"method": 5, "id": 7}, 7, -32600),
        ({"jsonrpc": "2.0", "method": 5}, None, -32600),
        ({"jsonrpc": "2.0", "id": "a"}, "a", -32600),
        ({"method": "ping", "id": 7}, 7, -32600),
        (ping | {"method": 5}, 7, -32600),
        (ping | {"jsonrpc": "1.0"}, 7, -32600),
        *((ping | {"id": bad}, None, -32600) for bad in (None, True, 1.5, [7], {})),
        *((ping | {"params": bad}, 7, -32600) for bad in ("text", "", 0, False)),
        *((ping | {"params": bad}, 7, -32602) for bad in ([], [1], {"_meta": 1})),
        (request("tools/call", 7), 7, -32602),
        (request("tools/call", 7, name="mem_budget", arguments=[]), 7, -32602),
        *(
            (request(method, 7, name="mem_budget", _meta=meta), 7, -32602)
            for method in ("server/discover", "tools/list", "tools/call")
            for meta in metas
        ),
    ]
    replies = replies_to("{oops\n" + lines(*(message for message, _, _ in cases)))
    assert [(reply["id"], reply["error"]["code"]) for reply in replies] == [
        (None, -32700),
        *((call_id, code) for _, call_id, code in cases),
    ]


def test_notifications_and_responses_get_no_reply(memd):
    silent = [
        {"jsonrpc": "2.0", "method": "notifications/initialized"},
        {"jsonrpc": "2.0", "method": "unknown"},
        {"jsonrpc": "2.0", "id": 1, "result": {}},
        {"jsonrpc": "2.0", "id": None, "error": {"code": -32700, "message": "no"}},
    ]
    [reply] = replies_to(lines(*silent, request("tools/list", 0, _meta=STATELESS)))
    assert (reply["id"], reply["result"]["resultType"]) == (0, "complete")


def test_a_bug_in_one_call_does_not_stop_the_next(capsys):
    def run(tool, arguments, given_id):
        return arguments["text"], False

    sent = lines(call(1, "mem_digest"), call(2, "mem_digest", text="fine"))
    output = io.BytesIO()
    serve(io.BytesIO(sent.encode()), output, SimpleNamespace(call=run, finish=lambda: None))
    first, second = map(json.loads, output.getvalue().splitlines())
    assert (first["error"]["code"], text_of(second)) == (-32603, "fine")
    assert "KeyError" in capsys.readouterr().err
