"""The launchd agents, with a stand-in for `launchctl`."""

import os
import plistlib
import stat
import sysconfig

import pytest
from harness import memctl, memctl_json, program, run


@pytest.fixture(autouse=True)
def calls(home, monkeypatch):
    """It logs its arguments, and knows of no service. Nothing else of the system is on the PATH."""
    script = f'echo "$*" >> {home}/calls; case "$*" in print*/local.*) exit 113;; esac'
    folder = program(home, "launchctl", script).parent
    monkeypatch.setenv("PATH", f"{folder}:{sysconfig.get_path('scripts')}")
    return home / "calls"


def test_install_loads_both_agents_and_remove_takes_them_out(memd, home, calls):
    daemon, sync = memctl_json("service", "install")["installed"]
    assert memd.process.wait(10) == 0
    assert (
        f"bootstrap gui/{os.getuid()} {home}/Library/LaunchAgents/local.memd.plist"
        in calls.read_text()
    )
    assert stat.S_IMODE(os.stat(daemon).st_mode) == 0o644
    with open(sync, "rb") as file:
        assert "--background" in plistlib.load(file)["ProgramArguments"]
    assert memctl_json("service", "remove")["removed"] == [daemon, sync]
    assert f"bootout gui/{os.getuid()}/local.memd.sync" in calls.read_text()
    assert not list((home / "Library/LaunchAgents").iterdir())


def test_paths_stay_text_and_a_refused_start_is_not_retried(memd, home):
    root = home / "<a> & $b"
    shown = memctl_json("service", "install", "--dry-run", "--root", root)
    agent = plistlib.loads(shown["local.memd.plist"].encode())
    assert str(root) in agent["ProgramArguments"] and agent["KeepAlive"] == {
        "SuccessfulExit": False
    }
    assert "already running" in run(*agent["ProgramArguments"], "--root", memd.root).stderr
    memd.config.write_text("nonsense")
    assert "config.toml" in run(*agent["ProgramArguments"]).stderr
    assert memctl("service", "install", check=False).returncode == 1
