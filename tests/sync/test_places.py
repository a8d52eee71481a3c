"""Every machine knows which remotes a memory has now, whatever has happened to its checkouts."""

import pytest
from harness import run
from machines import checkout, settle

STARTER, OWN = "git@example.org:team/starter.git", "git@example.org:me/first.git"


def remember(machine, folder, text):
    with machine.session(workspace=folder) as session:
        session.add_entry("agent", "workspace", text)
    return folder


def recall(machine, folder):
    with machine.session(workspace=folder) as session:
        return sorted(entry.text for entry in session.query(scope="workspace").entries)


def repoint(machine, folder):
    """Give a checkout another origin, and only read there."""
    run("git", "config", "remote.origin.url", OWN, cwd=folder)
    recall(machine, folder)


@pytest.mark.parametrize("origin", [STARTER, None])
def test_a_new_origin_travels_without_a_write(a, b, home, origin):
    first = remember(a, checkout(home / "first", origin), "Of the first")
    a.sync()
    repoint(a, first)
    second = remember(b, checkout(home / "second", STARTER), "Of the second")
    settle(a, b)
    assert (recall(a, first), recall(b, second)) == (["Of the first"], ["Of the second"])
    assert recall(b, checkout(home / "clone", OWN)) == ["Of the first"]


def test_a_restored_machine_gets_its_later_checkouts_back(a, b, home):
    first = remember(a, checkout(home / "first", STARTER), "Of the first")
    a.sync()
    a.stop()
    run("cp", "-a", a.root, home / "backup")
    a._clients.clear()
    a.start()
    repoint(a, first)
    remember(a, checkout(home / "later", "git@example.org:me/later"), "After the backup")
    a.sync()
    a.stop()
    run("find", a.root, "-mindepth", "1", "-delete")
    run("cp", "-aT", home / "backup", a.root)
    a._clients.clear()
    a.start()
    settle(a, b)
    assert recall(b, checkout(home / "one", "git@example.org:me/later")) == ["After the backup"]
    assert recall(b, checkout(home / "two", OWN)) == ["Of the first"]
    assert recall(b, checkout(home / "three", STARTER)) == []


def test_a_memorys_folder_can_be_renamed_on_a_forge(a, home, remote):
    first = remember(a, checkout(home / "first"), "Of the first")
    a.sync()
    with remote.edited() as clone:
        next(clone.glob("workspaces/*")).rename(clone / "workspaces/kiln")
    settle(a)
    assert recall(a, first) == ["Of the first"]


def test_a_remote_is_given_up_by_a_machine_that_has_lost_its_journal(a, b, home):
    first = remember(a, checkout(home / "first", STARTER), "Of the first")
    a.sync()
    a.rebuild()
    repoint(a, first)
    second = remember(b, checkout(home / "second", STARTER), "Of the second")
    settle(a, b)
    assert (recall(a, first), recall(b, second)) == (["Of the first"], ["Of the second"])
