"""Two workspace memories become one, by hand or because they have one remote."""

import re

import pytest
from harness import memctl, memctl_json, refused
from machines import checkout, settle


def fill(memd, folder, name):
    """Write to a folder's memory, and return the URI of its `plan`."""
    with memd.session(workspace=folder) as session:
        session.add_entry("agent", "workspace", "In both")
        session.add_entry("agent", "workspace", f"From {name}")
        session.write("same", "One text", scope="workspace")
        return session.write("plan", f"Plan of {name}", scope="workspace").uri


def memory_of(uri):
    return uri.split("/")[2]


def test_a_merge_keeps_every_record_and_every_old_uri(memd, home):
    old, new = fill(memd, home / "old", "old"), fill(memd, home / "new", "new")
    waiting = memd.session(workspace=home / "old")
    frozen = waiting.prompt().text
    waiting.write("plan", "Pending", append=True)
    memd.configure(gate={"policy": "ask"})
    waiting.edit_entry(old="From old", new="Held")
    memd.configure()
    shown = memctl("workspace", "merge", memory_of(old), memory_of(new)).stdout
    assert "plan is now plan-2" in shown
    assert (waiting.prompt().text, waiting.read("plan").note.body) == (frozen, "Plan of old")
    waiting.add_entry("agent", "workspace", "Afterwards")
    assert waiting.close().conflicts == []
    memd.owner.decide(memd.owner.inbox().items[0].id, True)
    for again in memd.restart, memd.rebuild:
        again()
        session = memd.session(workspace=home / "old")
        assert [note.topic for note in session.list().notes] == ["plan", "plan-2", "same"]
        assert memd.texts() == ["Afterwards", "From new", "Held", "In both"]
        assert session.read(old).note.body == memd.body(old) == "Plan of old\nPending"
        assert memd.body(new) == "Plan of new"
        assert len(memctl_json("workspace", "list")["workspaces"]) == 1


def test_a_merge_is_refused_by_name_and_is_not_undone_by_half(memd, home):
    old, new = (memory_of(fill(memd, home / name, name)) for name in ("old", "new"))
    for source, target in (old, "absent"), (old, old), ("local", new):
        with refused("INVALID_INPUT"):
            memd.owner.merge_workspaces(source, target)
    rev = memd.owner.merge_workspaces(old, new).rev
    with refused("INVALID_INPUT"):
        memd.owner.undo(rev)
    with refused("INVALID_INPUT"):
        memd.owner.merge_workspaces(new, old)


def test_a_purge_reaches_what_a_note_was_before_its_merge(memd, home):
    old, new = fill(memd, home / "old", "rye"), fill(memd, home / "new", "spelt")
    memd.owner.merge_workspaces(memory_of(old), memory_of(new))
    memd.owner.purge(topic=old)
    assert memd.files_holding("Plan of rye") == [] and memd.body(new) == "Plan of spelt"


def test_one_repository_at_two_paths_has_one_memory(a, b, home, remote):
    folders = [checkout(home / name, "git@example.org:acme/kiln.git") for name in ("kiln", "work")]
    uris = [fill(m, folder, m.name) for m, folder in zip((a, b), folders, strict=True)]
    settle(a, b)
    for machine, folder in zip((a, b), folders, strict=True):
        session = machine.session(workspace=folder)
        assert [session.read(uri).note.body for uri in uris] == [
            "Plan of laptop",
            "Plan of desktop",
        ]
        assert machine.texts() == ["From desktop", "From laptop", "In both"]
        assert len(machine.owner.workspaces().workspaces) == 1 and machine.inbox_text() == ""


def test_a_checkout_that_was_only_read_gets_the_memory_that_arrives(a, b, home):
    folders = [checkout(home / name, "git@example.org:acme/kiln.git") for name in ("kiln", "a")]
    fill(a, folders[0], "laptop")
    b.session(workspace=folders[1]).close()
    settle(a, b)
    assert "From laptop" in b.session(workspace=folders[1]).prompt().text


@pytest.mark.parametrize("merger_first", [True, False])
def test_an_offline_machines_changes_follow_a_merge(a, b, home, merger_first):
    old, new = fill(a, home / "old", "old"), fill(a, home / "new", "new")
    settle(a, b)
    a.owner.merge_workspaces(memory_of(old), memory_of(new))
    with b.session(workspace=home / "old") as session:
        session.write("plan", "Added offline", append=True)
        session.edit_entry(old="From old", new="Edited offline")
        session.write("fresh", "text", scope="workspace")
    settle(*((a, b) if merger_first else (b, a)))
    assert a.body(old) == b.body(old) == "Plan of old\nAdded offline"
    assert a.texts() == ["Edited offline", "From new", "In both"]
    assert a.topics() == ["fresh", "plan", "plan-2", "same"]
    assert a.inbox_text() == b.inbox_text() == ""


def test_merges_in_opposite_directions_come_to_one_memory(a, b, home):
    one, other = (memory_of(fill(a, home / name, name)) for name in ("one", "other"))
    # Twins that are alike to the second, so that neither merge changes the one that it keeps.
    for memory in one, other:
        index = a.root / "workspaces" / memory / "MEMORY.md"
        for file in index, index.parent / "memories/same.md":
            file.write_text(re.sub(r"\d{4}-[\d-]+T[\d:]+", "2026-01-01T00:00:00", file.read_text()))
    settle(a, b)
    a.owner.merge_workspaces(one, other)
    b.owner.merge_workspaces(other, one)
    settle(a, b)
    assert [w.memory_id for w in b.owner.workspaces().workspaces] == [other]
    kept = {b.body(topic) for topic in b.topics()}
    assert kept == {"One text", "Plan of one", "Plan of other"}
    assert b.texts() == ["From one", "From other", "In both"]
    assert b.topics() == ["plan", "plan-2", "same"]
    assert [b.body(f"mm://{memory}/plan") for memory in (one, other)] == [
        "Plan of one",
        "Plan of other",
    ]


@pytest.mark.parametrize("purger_first", [True, False])
def test_a_purge_follows_a_note_that_another_machine_has_merged_away(a, b, home, purger_first):
    old, new = fill(a, home / "old", "rye"), fill(a, home / "new", "spelt")
    a.sync()
    b.sync()
    b.owner.merge_workspaces(memory_of(old), memory_of(new))
    a.owner.purge(topic=old)
    settle(*((a, b) if purger_first else (b, a)))
    assert (b.topics(), b.body(new)) == (["plan", "same"], "Plan of spelt")


def test_a_topic_that_is_purged_and_written_again_after_a_merge_arrives(a, b, home):
    old = fill(a, home / "old", "rye")
    with a.session(workspace=home / "new") as session:
        new = session.write("other", "text", scope="workspace").uri
    a.sync()
    b.sync()
    a.owner.purge(topic=old)
    a.owner.merge_workspaces(memory_of(old), memory_of(new))
    with a.session(workspace=home / "new") as session:
        session.write("plan", "Written again", scope="workspace")
    settle(a, b)
    assert b.body(old) == "Written again"


@pytest.mark.parametrize(
    ("on_a", "on_b"), [("xy", "yz"), ("xz", "yz"), ("yz zx", "zy xy"), ("zx xy", "yz zx")]
)
def test_different_merges_on_two_machines_keep_each_record_once(a, b, home, on_a, on_b):
    uris = [fill(a, home / name, name) for name in "xyz"]
    ids = dict(zip("xyz", map(memory_of, uris), strict=True))
    a.sync()
    b.sync()
    for machine, merges in (a, on_a), (b, on_b):
        for source, target in merges.split():
            machine.owner.merge_workspaces(ids[source], ids[target])
    settle(a, b)
    assert [a.body(uri) for uri in uris] == ["Plan of x", "Plan of y", "Plan of z"]
    assert len(a.topics()) == len(a.texts()) == 4 and b.inbox_text() == ""


@pytest.mark.parametrize("names", ["yz", "zy"])
def test_a_round_names_its_merge_and_its_undo_reverts_only_what_arrived(a, b, home, names):
    for machine, name in zip((a, b), names, strict=True):
        with machine.session(workspace=checkout(home / name, "example.org:kiln")) as session:
            session.add_entry("agent", "workspace", f"From {machine.name}")
            session.write("plan", f"Plan of {machine.name}", scope="workspace")
    a.sync()
    told = b.ctl("sync", "init", b.remote.path).stdout
    assert re.search(r"Merged the workspace z-\w+ into y-\w+", told)
    b.owner.undo(int(re.search(r"undo (\d+)", told)[1]))
    assert b.texts() == ["From desktop"]
    assert [b.body(topic) for topic in b.topics()] == ["Plan of desktop"]


def test_a_note_that_is_edited_after_a_merge_keeps_its_uri_when_the_merge_is_reversed(a, b, home):
    uris = [fill(a, home / name, name) for name in "xyz"]
    x, y, z = map(memory_of, uris)
    a.owner.merge_workspaces(x, y)
    a.sync()
    b.sync()
    a.owner.merge_workspaces(y, z)
    b.owner.merge_workspaces(z, y)
    with b.session(workspace=home / "z") as session:
        session.write("plan-3", "Added offline", append=True)
    settle(a, b)
    assert [a.body(uri) for uri in uris] == ["Plan of x", "Plan of y", "Plan of z\nAdded offline"]
