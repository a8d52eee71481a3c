"""A call that can't be repeated is not lost on a connection to a daemon that has since gone."""

import pytest

import memd_client
from memd_client.errors import DaemonUnavailable


def test_undo_reconnects_after_a_restart(memd):
    memd.write("plan", "one")
    memd.write("plan", "two")
    rev = memd.owner.read("plan").rev
    memd.restart()
    memd.owner.undo(rev=rev)
    assert memd.body("plan") == "one"


def test_shutdown_reconnects_after_a_restart(memd):
    memd.owner.hello()
    memd.restart()
    memd.owner.shutdown()
    assert memd.process.wait(60) == 0


def test_shutdown_starts_no_daemon(autostart):
    autostart.start()
    with memd_client.connect(autostart.root, owner=True, autostart=True) as client:
        client.hello()
        autostart.stop()
        with pytest.raises(DaemonUnavailable, match="is not running"):
            client.shutdown()
