"""The daemon's memory levels off under steady use."""

import pytest
from harness import SOAK, resident_mb

import memd_client


@pytest.mark.skipif(not SOAK, reason="part of `make soak`")
def test_memory_does_not_grow(memd):
    def work(start, end):
        for n in range(start, end):
            with memd_client.connect() as client, client.session("agent") as session:
                session.prompt()
                session.write(f"note-{n % 20}", f"walrus {n % 50} " * 40)
                session.read(f"note-{n % 20}", view="live")
                session.search(f"walrus {n % 50}")
        return resident_mb(memd.process.pid)

    warm = work(0, 4000)
    assert work(4000, 8000) - warm < 3000 / 1024
