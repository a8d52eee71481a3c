"""The daemon's memory levels off under steady use."""

import re
from pathlib import Path

import pytest
from harness import SOAK

import memd_client


def resident_kb(memd):
    return int(
        re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{memd.process.pid}/status").read_text())[1]
    )


@pytest.mark.skipif(not SOAK, reason="part of `make soak`")
def test_memory_does_not_grow(memd):
    def work(start, end):
        for n in range(start, end):
            with memd_client.connect() as client, client.session("agent") as session:
                session.prompt()
                session.write(f"note-{n % 20}", f"walrus {n % 50} " * 40)
                session.read(f"note-{n % 20}", view="live")
                session.search(f"walrus {n % 50}")
        return resident_kb(memd)

    warm = work(0, 4000)
    # The search arrays keep some bytes for each version, since any snapshot may need it.
    assert work(4000, 8000) - warm < 3000
