"""Each project has one memory, however it is reached."""

import shutil
from itertools import product

import msgspec
import pytest
from harness import memctl, refused, run
from hypothesis import given
from hypothesis import strategies as st

from memd_client.workspace import find, normalise_remote


def repository(path, remote=None):
    run("git", "init", "-q", path)
    run(
        "git",
        "-C",
        path,
        "-c",
        "user.name=t",
        "-c",
        "user.email=t@example.com",
        "commit",
        "--allow-empty",
        "-m",
        "x",
    )
    if remote:
        run("git", "-C", path, "remote", "add", "origin", remote)
    return path


def remember(memd, folder, text="text"):
    with memd.session(workspace=folder) as session:
        return session.write("fact", text, scope="workspace").uri


def recall(memd, folder):
    with memd.session(workspace=folder) as session:
        return [session.read(note.uri).note.body for note in session.list().notes]


def test_similar_names_get_separate_memories(memd, home):
    names = ["财务", "仓库", "x-y", "x/y"]
    assert len({remember(memd, home / name, name) for name in names}) == 4
    memd.rebuild()
    assert [recall(memd, home / name) for name in names] == [[name] for name in names]


def test_a_worktree_shares_the_main_checkouts_memory(memd, home):
    main = repository(home / "main")
    run("git", "-C", main, "worktree", "add", home / "linked")
    remember(memd, home / "linked")
    run("git", "-C", main, "worktree", "remove", home / "linked")
    (main / "src/deep").mkdir(parents=True)
    assert recall(memd, main) == recall(memd, main / "src/deep") == ["text"]


def test_a_renamed_clone_keeps_its_memory_and_a_reused_path_does_not(memd, home):
    remember(memd, repository(home / "old", "https://dev:hunter2@git.example.com/team/shop.git"))
    (home / "old").rename(home / "new")
    repository(home / "old", "git@git.example.com:team/other.git")
    second = repository(home / "second", "git@git.example.com:team/shop")
    assert recall(memd, home / "new") == recall(memd, second) == ["text"]
    assert recall(memd, home / "old") == []
    assert memd.files_holding("hunter2") == []


def test_link_rejoins_a_moved_folder(memd, home):
    remember(memd, repository(home / "old"))
    shutil.move(home / "old", home / "new")
    assert recall(memd, home / "new") == []
    [workspace] = memd.owner.workspaces().workspaces
    memctl("workspace", "link", workspace.memory_id, cwd=home / "new")
    memd.rebuild()
    assert recall(memd, home / "new") == ["text"]


def test_one_workspaces_fact_is_absent_from_another(memd, home):
    uri = remember(memd, home / "a", "walrus")
    with memd.session(workspace=home / "a") as session:
        session.add_entry("agent", "workspace", "walrus")
    other = memd.session(workspace=home / "b")
    assert (
        "walrus" not in other.prompt().text and "fact" not in other.prompt().text.split("\n\n")[-1]
    )
    assert other.search("walrus").total == other.query().total == 0
    assert all(not m.per_topic and not m.entries[1].used for m in other.budget().memories)
    for call in (lambda: other.read(uri), lambda: other.write(uri, "x")):
        with refused("INVALID_INPUT"):
            call()
    assert memd.owner.read(uri).note.body == "walrus"


@pytest.mark.parametrize(
    "url",
    [
        "https://u:p@ss@Example.com/a/b.git/",
        "ssh://git@example.com:2222/a/b",
        "git@example.com:a/b.git",
        "https://example.com/a/b?token=x",
    ],
)
def test_remotes_are_normalised(url):
    assert normalise_remote(url) == "example.com/a/b"


def test_a_memorys_folder_can_be_renamed_by_hand(memd, home):
    remember(memd, home / "a")
    [folder] = (memd.root / "workspaces").iterdir()
    folder.rename(folder.with_name("my-name"))
    assert recall(memd, home / "a") == ["text"]


@given(
    st.lists(
        st.sampled_from(['[remote "origin"]\n', "url = ", "://", "@", ":", "/", "\n"]) | st.text()
    )
)
def test_any_git_configuration_gives_a_workspace(home, pieces):
    (home / ".git").mkdir(exist_ok=True)
    (home / ".git/config").write_bytes("".join(pieces).encode() + b"\xff")
    found = find(home / "shop")
    assert found.path == str(home) and msgspec.json.encode(found)


def test_a_snapshot_reads_its_workspaces_note_else_the_global_one_and_no_other(memd, home):
    fates = ["absent", "kept", "deleted", "rewritten-later", "added-later"]
    places = {"user-global": None, "a": home / "a", "b": home / "b"}
    cases = [dict(zip(places, each, strict=True)) for each in product(fates, repeat=3)]

    def publish(wanted, text):
        for place, folder in places.items():
            scope = "workspace" if folder else "user-global"
            with memd.session(workspace=folder) as session:
                for topic in (f"n{n}" for n, case in enumerate(cases) if case[place] in wanted):
                    if text:
                        session.write(topic, f"{text} {place}", scope=scope, archived=True)
                    else:
                        session.delete(topic, scope=scope)

    publish({"kept", "deleted", "rewritten-later"}, "first in")
    publish({"deleted"}, None)
    readers = {place: memd.session(workspace=folder) for place, folder in places.items()}
    publish({"rewritten-later", "added-later"}, "later in")

    for (place, reader), (n, case) in product(readers.items(), enumerate(cases)):
        holders = [p for p in (place, "user-global") if case[p] in ("kept", "rewritten-later")]
        if holders:
            assert reader.read(f"n{n}").note.body == f"first in {holders[0]}"
        else:
            with refused("NOTE_NOT_FOUND"):
                reader.read(f"n{n}")
        if place != "user-global" and place not in holders:
            with refused("NOTE_NOT_FOUND"):
                reader.read(f"n{n}", scope="workspace")
