"""Agents write side by side while the daemon is killed again and again."""

import random
import signal
import subprocess
import sys
import time

import pytest
from harness import SOAK

WRITER = """
import sys, memd_client
name = sys.argv[1]
with memd_client.connect() as memd, memd.session(name) as memory:
    print(flush=True)
    sys.stdin.read()
    for n in range(int(sys.argv[2])):
        memory.write(f"{name}-{n}", f"<{name} {n}>", append=True, archived=True)
        if n % 10 == 9:
            memory.commit()
"""


def write_through_kills(memd, writers, notes, kills):
    chance = random.Random(1)
    command, pipes = (
        [sys.executable, "-c", WRITER],
        {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE},
    )
    processes = [subprocess.Popen([*command, f"w{n}", str(notes)], **pipes) for n in range(writers)]
    try:
        for process in processes:
            process.stdout.readline()
        for process in processes:
            process.stdin.close()
        for _ in range(kills):
            time.sleep(chance.uniform(0.02, 0.2))
            assert any(process.poll() is None for process in processes), "the load ended too soon"
            memd.restart(signal.SIGKILL)
        assert [process.wait(900) for process in processes] == [0] * writers
    finally:
        for process in processes:
            process.kill()
            process.wait()
            process.stdin.close()
            process.stdout.close()
    bodies = {
        name: data.decode().partition("/4000\n\n")[2] for name, data in memd.markdown().items()
    }
    assert bodies == {
        f"archive/w{w}-{n}.md": f"<w{w} {n}>\n" for w in range(writers) for n in range(notes)
    }
    assert memd.owner.inbox().items == memd.owner.status().problems == []
    assert not list(memd.root.rglob("*.memd-tmp"))


def test_every_acknowledged_write_reaches_the_markdown_once(memd):
    write_through_kills(memd, writers=32, notes=50, kills=3)


@pytest.mark.skipif(not SOAK, reason="part of `make soak`")
def test_two_hundred_kills(memd):
    write_through_kills(memd, writers=8, notes=4000, kills=200)
