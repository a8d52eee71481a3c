"""A call gets its own reply, whatever interrupted the last one, and in a forked child too."""

import json
import signal
import socket
import sys
import threading
from contextlib import contextmanager

import pytest
from harness import eventually, run

import memd_client


@contextmanager
def alarm(handler, seconds=0.1):
    previous = signal.signal(signal.SIGALRM, lambda *_: handler())
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


@contextmanager
def interrupted(memd, kind):
    """Stop the daemon for the length of the block, which a signal handler must end with `kind`."""
    error = kind("the caller's own")

    def interrupt():
        raise error

    memd.process.send_signal(signal.SIGSTOP)
    try:
        with pytest.raises(BaseException) as caught, alarm(interrupt):
            yield
    finally:
        memd.process.send_signal(signal.SIGCONT)
    assert caught.value is error


@pytest.fixture
def notes(memd):
    for topic in "ab":
        memd.write(topic, topic)


@pytest.mark.parametrize(
    "kind", [ValueError, TimeoutError, BrokenPipeError, KeyboardInterrupt, GeneratorExit]
)
def test_an_interruption_reaches_the_caller_and_costs_only_that_call(memd, notes, kind):
    session = memd.connect(timeout=5).session("agent")
    session.write("plan", "text")
    with interrupted(memd, kind):
        session.read("a")
    assert [session.read(topic).note.body for topic in "bab"] == list("bab")
    assert session.abort().dropped == 1


def test_closing_after_an_interruption_publishes(memd):
    client = memd.connect(timeout=5)
    client.session("agent").write("plan", "text")
    with interrupted(memd, ValueError):
        client.hello()
    client.close()
    assert eventually(memd.topics) == ["plan"]


def test_the_callers_alarm_reaches_it_while_connecting_and_watching(memd):
    with interrupted(memd, TimeoutError):
        memd.connect(timeout=2)
    client = memd.connect(owner=True, timeout=2)
    with interrupted(memd, TimeoutError):
        next(client.watch())


def test_a_signal_handler_can_make_a_call_in_the_middle_of_another(memd, notes):
    client, heard = memd.connect(owner=True), []

    def handler():
        memd.process.send_signal(signal.SIGCONT)
        heard.append(client.read("b").note.body)

    memd.process.send_signal(signal.SIGSTOP)
    with alarm(handler):
        heard.append(client.read("a").note.body)
    assert heard == ["b", "a"]


STORM = """
import random, signal, memd_client

def interrupt(*_):
    if armed:
        raise TimeoutError

signal.signal(signal.SIGALRM, interrupt)
chance, armed, interruptions = random.Random(1), False, 0
client = memd_client.connect(timeout=20)
session = client.session("agent")
session.write("plan", "text")
for n in range(2000):
    topic = "ab"[n % 2]
    try:
        armed = True
        signal.setitimer(signal.ITIMER_REAL, chance.uniform(1e-6, 1e-3))
        body = session.read(topic).note.body
        armed = False
    except TimeoutError:
        interruptions += 1
    else:
        assert body == topic
signal.setitimer(signal.ITIMER_REAL, 0)
print(interruptions > 0, session.abort().dropped)
"""


def test_a_storm_of_alarms_brings_no_wrong_reply_and_detaches_no_session(memd, notes):
    assert run(sys.executable, "-c", STORM).stdout == "True 1\n"


def test_a_reply_with_another_id_is_passed_over(home, monkeypatch):
    monkeypatch.setenv("MEMD_SOCKET", str(home / "stray.sock"))
    greeting = {"version": "0", "protocol": 1, "root": "/", "memoryId": "x"}
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(home / "stray.sock"))
        server.listen()

        def serve():
            with server.accept()[0] as peer, peer.makefile("rb") as lines:
                for line in lines:
                    own = json.loads(line)["id"]
                    replies = [
                        {"id": own - 1, "result": greeting | {"rev": 13}},
                        {"id": own, "result": greeting | {"rev": 7}},
                    ]
                    peer.sendall("".join(json.dumps(reply) + "\n" for reply in replies).encode())

        threading.Thread(target=serve, daemon=True).start()
        with memd_client.connect() as client:
            assert [client.hello().rev for _ in range(2)] == [7, 7]


def script(code):
    """Run code in a process of its own, which is free to fork, and return the words it prints."""
    start = "import os, signal, sys, threading, time, memd_client\nsignal.alarm(60)\n"
    return run(sys.executable, "-c", start + code).stdout.split()


def test_a_parent_and_its_child_each_get_their_own_replies(memd, notes):
    code = """
client = memd_client.connect(owner=True, timeout=5)
child = os.fork()
topic = "a" if child else "b"
wrong = sum(client.read(topic).note.body != topic for _ in range(400))
if not child:
    client.close()
    os._exit(bool(wrong))
print(wrong, os.wait()[1], client.read("a").note.body)
"""
    assert script(code) == ["0", "0", "a"]


@pytest.mark.parametrize("child_calls", [False, True])
def test_the_parents_session_publishes_while_its_child_lives(memd, child_calls):
    code = f"""
client = memd_client.connect()
session = client.session("parent")
session.write("plan", "text")
(ready, say_ready), (end, _) = os.pipe(), os.pipe()
if not os.fork():
    os.close(_)
    if {child_calls}:
        session.list()
    os.write(say_ready, b"x")
    os.read(end, 1)
    os._exit(0)
os.read(ready, 1)
client.close()
owner = memd_client.connect(owner=True)
for _ in range(500):
    if owner.list().notes:
        print("published")
        break
    time.sleep(0.02)
"""
    assert script(code) == ["published"]


def test_a_child_that_leaves_the_with_block_leaves_the_session_open(memd):
    code = """
with memd_client.connect() as client, client.session("parent") as session:
    if not os.fork():
        session.write("child", "text")
        sys.exit()
    os.wait()
    session.write("parent", "text")
"""
    script(code)
    assert memd.topics() == ["child", "parent"]


def test_a_child_does_not_wait_for_its_parents_calls(memd):
    code = f"""
client = memd_client.connect(timeout=10)
os.kill({memd.process.pid}, signal.SIGSTOP)
for _ in range(12):
    threading.Thread(target=client.hello).start()
time.sleep(0.2)
if not os.fork():
    os.kill({memd.process.pid}, signal.SIGCONT)
    print(client.hello().protocol, flush=True)
    os._exit(0)
os.wait()
"""
    assert script(code) == ["1"]


def test_a_child_does_not_keep_the_lock_on_starting(autostart):
    code = """
import fcntl, subprocess

def fork_instead(*_, **__):
    if not os.fork():
        os.close(parent_end)
        os.write(say_ready, b"x")
        os.read(end, 1)
        os._exit(0)
    os.read(ready, 1)
    raise KeyboardInterrupt

(ready, say_ready), (end, parent_end) = os.pipe(), os.pipe()
subprocess.Popen = fork_instead
try:
    memd_client.connect()
except KeyboardInterrupt:
    with open(os.environ["MEMD_ROOT"] + "/.memd/autostart.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    print("free")
"""
    assert script(code) == ["free"]
