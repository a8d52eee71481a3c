"""`memctl sync`, and the hooks that run it so that nobody has to."""

import json
import shutil
import time

import pytest
from harness import eventually, memctl, run

from memctl.sync import rounds
from memctl.sync import state as states


def hook(machine, name):
    event = json.dumps({"hook_event_name": name, "session_id": "s1"})
    return machine.ctl("hook", stdin=event)


def wait_for_rounds(machine, since):
    eventually(lambda: states.load(machine.where).last_success > since)
    with rounds.one_at_a_time(machine.where):
        pass


def test_two_machines_in_three_commands(a, b, remote, home):
    (home / ".gitconfig").write_text(
        "[core]\nautocrlf = true\n[commit]\ngpgsign = true\n[push]\ngpgSign = true\n"
    )
    run("git", "init", "-q", a.root)
    a.write("plan", "one\ntwo")
    a.session().add_entry("user", "user-global", "Still pending")
    assert "Sent 1 change" in a.ctl("sync", "init", "../remote.git", "--name", "laptop").stdout
    assert "Took in 1 change" in b.ctl("sync", "init", remote.path).stdout
    assert b.markdown() == a.markdown() and remote.files() == ["MEMORY.md", "memories/plan.md"]
    assert "as laptop" in a.ctl("sync", "status").stdout and "synced with" in a.ctl("doctor").stdout
    assert run("git", "rev-list", "--all", cwd=a.root).stdout == ""
    a.ctl("sync", "off")
    assert "sync init" in a.ctl("sync", check=False).stderr and a.body("plan") == "one\ntwo"
    assert a.ctl("sync", "--background").stderr == ""


def test_a_sessions_end_pushes_and_a_later_start_fetches(a, b, remote):
    a.sync()
    b.sync()
    hook(a, "SessionStart")
    a.session(key="s1").add_entry("user", "user-global", "Likes tea")
    ended = time.time()
    hook(a, "SessionEnd")
    wait_for_rounds(a, ended)
    assert "Likes tea" not in hook(b, "SessionStart").stdout
    state = states.load(b.where)
    state.last_attempt -= 61
    states.save(b.where, state)
    started = time.time()
    hook(b, "SessionStart")
    wait_for_rounds(b, started)
    assert b.texts() == ["Likes tea"]


def test_a_remote_out_of_reach_is_told_to_the_owner_alone(a, remote, home):
    a.add("Likes tea")
    a.sync()
    remote.path.rename(home / "away")
    assert a.ctl("sync", check=False).returncode == 1
    since = states.load(a.where).failing_since
    assert a.ctl("sync", "--background").stderr == ""
    assert states.load(a.where).failing_since == since
    for command in "status", "budget", "doctor":
        assert "sync has been failing since" in a.ctl(command, check=False).stdout
    started = hook(a, "SessionStart")
    assert "Likes tea" in started.stdout and "sync" not in started.stdout + started.stderr
    assert "sync" not in run("mem_budget", "--root", a.root).stdout
    (home / "away").rename(remote.path)
    a.sync()
    assert "failing" not in a.ctl("status").stdout


@pytest.mark.parametrize("script", ["exec sleep 600", "read password < /dev/tty"])
def test_git_is_never_left_waiting_with_nobody_there(a, home, monkeypatch, script):
    (ssh := home / "ssh").write_text(f"#!/bin/sh\necho $$ > {home}/pid\n{script}\n")
    ssh.chmod(0o755)
    monkeypatch.setenv("GIT_SSH", str(ssh))
    monkeypatch.setenv("GIT_SSH_VARIANT", "simple")
    with pytest.raises(Exception, match="git clone"):
        rounds.repository_of(a.where, "localhost:memory.git", 1).fetch()
    pid = (home / "pid").read_text().strip()
    eventually(lambda: run("ps", "-o", "stat=", "-p", pid, check=False).stdout.strip()[:1] in "Z")


def test_a_bad_address_is_named_and_changes_nothing(a, home):
    for url in str(home / "absent"), f"--upload-pack=touch {home}/ran":
        done = memctl("sync", "init", "--root", a.root, "--", url, check=False)
        assert done.returncode == 1 and "git clone" in done.stderr
    assert states.load(a.where) is None and not (home / "ran").exists()


def test_a_copy_of_a_syncing_root_waits_to_be_told(a, b, remote):
    a.write("plan", "text", scope="workspace")
    a.sync()
    a.stop()
    b.stop()
    shutil.rmtree(b.root)
    shutil.copytree(a.root, b.root)
    b._clients.clear()
    a.start()
    b.start()
    b.add("From the copy")
    tip = remote.tip()
    assert "copy" in b.ctl("sync", check=False).stderr and "copy" in b.ctl("status").stdout
    b.ctl("sync", "--background")
    assert remote.tip() == tip
    b.ctl("sync", "init", remote.path)
    a.sync()
    assert a.texts() == ["From the copy"]
