"""The root, the journal and the search index, when one is moved, removed, swapped or restored."""

import shutil
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest
import trio
from harness import Daemon, any_file_name, edit, eventually, memctl, memctl_json, refused, request

from memd import daemon
from memd.methods import status
from memd_client import MemdError

USER = ("user", "user-global")


def state(memd, name="journal.db"):
    return memd.root / ".memd" / name


def back_up_the_journal(memd, home):
    memd.stop()
    shutil.copy(state(memd), home / "backup.db")
    memd.start()


def restore_the_journal(memd, home):
    memd.stop()
    shutil.copy(home / "backup.db", state(memd))
    memd.start()


@pytest.mark.parametrize("victim", ["journal.db*", "journal.db-wal", "journal.db"])
def test_no_write_is_acknowledged_into_a_deleted_journal(memd, victim):
    memd.write("plan", "text")
    writer, readers = memd.session(), [memd.connect().session(f"r{n}") for n in range(6)]
    writer.write("before", "acknowledged first")

    def read(session):
        with suppress(MemdError):
            for _ in range(10):
                session.list()

    for file in (memd.root / ".memd").glob(victim):
        file.unlink()
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(read, readers))
    wire = memd.wire()
    reply = wire.reply("note.write", session=writer.id, topic="after", content="too late")
    assert reply["error"]["data"]["code"] == "STORE_CORRUPT"
    assert memd.process.wait(20) == 1
    assert sorted(memd.markdown()) == ["MEMORY.md", "memories/before.md", "memories/plan.md"]


def test_a_stop_just_after_the_journal_is_deleted_still_saves_all_that_it_can(memd):
    memd.write("plan", "one")
    loser, winner = memd.session(), memd.session()
    loser.write("plan", "the loser's words")
    loser.write("other", "published in time")
    winner.write("plan", "two")
    winner.close()
    state(memd).unlink()
    memd.stop()
    memd.start()
    assert (memd.body("plan"), memd.body("other")) == ("two", "published in time")
    [saved] = (memd.root / ".memd").glob("*.txt")
    assert "the loser's words" in saved.read_text()
    assert any(str(saved) in notice for notice in memd.owner.status().notices)


@pytest.mark.parametrize("how", ["renamed over it", "copied into it"])
def test_a_journal_that_is_swapped_under_the_daemon_takes_no_more_writes(memd, home, how):
    memd.write("first", "text")
    back_up_the_journal(memd, home)
    memd.write("second", "text")
    session = memd.session()
    session.write("third", "pending words")
    if how == "renamed over it":
        (home / "backup.db").rename(state(memd))
    else:
        shutil.copyfile(home / "backup.db", state(memd))
    reply = memd.wire().reply("note.write", session=session.id, topic="late", content="x")
    assert reply["error"]["data"]["code"] == "STORE_CORRUPT"
    assert memd.process.wait(20) == 1
    assert {"third.md"} & set(memd.files_holding("pending words")) or any(
        "pending words" in file.read_text() for file in (memd.root / ".memd").glob("*.txt")
    )
    memd.start()
    assert {"first", "second"} <= set(memd.topics())


def test_a_root_that_is_moved_away_is_no_deletion(memd, home):
    memd.write("plan", "one")
    memd.add("a fact")
    session = memd.session(attach=False)
    session.write("plan", "two")
    wire, rev = memd.wire(owner=True), memd.owner.hello().rev
    memd.root.rename(home / "away")
    wire.reply("status")
    assert memd.process.wait(20) == 0
    assert not memd.root.exists()
    (home / "away").rename(memd.root)
    memd.start()
    assert memd.owner.hello().rev == rev
    assert (session.close().conflicts, memd.body("plan"), memd.texts()) == ([], "two", ["a fact"])


def test_a_link_to_a_disk_that_is_gone_is_no_deletion(memd, home):
    memd.add("about the shop", "agent", "workspace")
    memd.stop()
    [folder] = (memd.root / "workspaces").iterdir()
    folder.symlink_to(folder.rename(home / "disk"))
    memd.start()
    rev = memd.owner.status().rev
    (home / "disk").rename(home / "unmounted")
    assert "isn't there" in " ".join(memd.owner.status().problems)
    (home / "unmounted").rename(home / "disk")
    report = memd.owner.status()
    assert (report.rev, report.problems, memd.texts()) == (rev, [], ["about the shop"])


def test_a_session_that_opened_while_the_writer_was_busy_survives_a_kill(memd):
    importer, opener = memd.wire(), memd.wire()
    entries = [{"track": "user", "scope": "user-global", "text": f"{n}"} for n in range(12_000)]
    session = importer.open()
    importer.send(request("entry.seed", session=session, entries=entries, archived=True))
    # Its job is with the writer once the next call on that connection has been answered.
    importer.send(request("hello", call_id=2))
    assert importer.receive()["id"] == 2
    opened = opener.open()
    memd.restart(signal.SIGKILL)
    assert opened in [each.session for each in memd.owner.status().sessions]


@pytest.mark.parametrize("archived", [False, True])
@pytest.mark.parametrize("later", [[], ["four"]])
def test_an_older_journal_does_not_publish_an_append_again(memd, home, archived, later):
    memd.write("log", "one", archived=archived)
    session = memd.session(attach=False)
    session.write("log", "two", append=True)
    session.write("log", "three", append=True)
    session.add_entry(*USER, "a fact")
    back_up_the_journal(memd, home)
    session.commit()
    for line in later:
        memd.write("log", line, append=True)
    restore_the_journal(memd, home)
    eventually(lambda: "three" in memd.body("log"))
    assert session.close().conflicts == []
    assert memd.body("log").split() == ["one", "two", "three", *later]
    assert memd.texts() == ["a fact"]
    assert "older than the Markdown" in " ".join(memd.owner.status().notices)


def test_an_older_journal_holds_what_was_published_and_then_changed(memd, home):
    memd.write("log", "one")
    session = memd.session(attach=False)
    session.write("log", "port 8080", append=True)
    for text in "archived later", "removed later":
        session.add_entry(*USER, text)
    back_up_the_journal(memd, home)
    session.commit()
    with memd.session() as later:
        later.edit("log", "8080", "9090")
        later.archive_entry(*USER, "archived later")
        later.remove_entry(*USER, "removed later")
    before = memd.markdown()
    for _ in range(2):
        restore_the_journal(memd, home)
        assert session.commit().published == 0
        assert memd.markdown() == before
        first, second = memd.owner.inbox().items
        assert "+ port 8080" in first.diff and "+ removed later" in second.diff


def test_an_older_journal_does_not_offer_what_was_approved_since(memd, home):
    memd.write("log", "one")
    memd.configure(gate={"policy": "ask"})
    approved, waiting = (memd.write("log", text, append=True).review_id for text in "AB")
    back_up_the_journal(memd, home)
    memd.owner.decide(approved, True)
    restore_the_journal(memd, home)
    assert [item.id for item in memd.owner.inbox().items] == [waiting]


def test_a_synced_append_of_the_same_line_is_not_taken_for_a_restore(memd, home):
    memd.write("log", "Mon:")
    session = memd.session(attach=False)
    session.write("log", "- failed", append=True)
    memd.stop()
    edit(memd.root / "memories/log.md", "Mon:", "Mon:\n- failed\nTue:")
    edit(memd.root / "MEMORY.md", "**updated:** 2", "**updated:** 3")
    memd.start()
    assert session.close().published == 1
    assert memd.body("log") == "Mon:\n- failed\nTue:\n- failed"


@pytest.mark.parametrize("damage", ["<<<<<<< HEAD\n{}", "", None])
def test_a_workspace_whose_file_is_damaged_is_not_split(memd, damage):
    memd.write("first", "text", scope="workspace")
    [file] = memd.root.glob("workspaces/*/workspace.json")
    good = file.read_text()
    memd.stop()
    file.unlink() if damage is None else file.write_text(damage)
    memd.rebuild()
    memd.write("second", "text", scope="workspace")
    file.write_text(good)
    memd.restart()
    assert len(list(memd.root.glob("workspaces/*"))) == 1
    assert [note.topic for note in memd.session().list().notes] == ["first", "second"]


def test_two_memories_that_claim_one_folder_are_named(memd):
    memd.write("first", "text", scope="workspace")
    [folder] = memd.root.glob("workspaces/*")
    memd.stop()
    shutil.copytree(folder, folder.with_name("twin"))
    memd.start()
    assert [p for p in memd.owner.status().problems if "twin" in p and "workspace link" in p]


def test_an_older_journal_still_publishes_what_never_was(memd, home):
    memd.write("log", "one")
    session = memd.session(attach=False)
    session.write("log", "mine", append=True)
    back_up_the_journal(memd, home)
    memd.write("log", "theirs", append=True)
    restore_the_journal(memd, home)
    session.close()
    assert memd.body("log").split() == ["one", "theirs", "mine"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_search_index_from_another_history_is_not_believed(memd, home, order):
    for folder in "bakery", "clinic":
        (home / folder).mkdir()
    memd.add("the first")
    back_up_the_journal(memd, home)
    for folder, text in [("clinic", "walrus diet"), ("bakery", "oven timer")][::order]:
        with memd.session(workspace=home / folder) as session:
            session.add_entry("agent", "workspace", text)
    memd.owner.search("walrus")
    # In one of the orders, the restored journal gives the two versions each other's ids.
    restore_the_journal(memd, home)
    clinic = memd.session(workspace=home / "clinic")
    assert [match.snippet for match in clinic.search("walrus", "fts5").matches] == ["walrus diet"]
    assert clinic.search("oven", "fts5").matches == []


def test_each_hit_is_checked_against_the_callers_view(memd, home):
    with memd.session(workspace=home) as session:
        session.add_entry("agent", "workspace", "walrus diet")
    memd.owner.search("walrus")
    memd.stop()
    with closing(sqlite3.connect(state(memd, "search.db"))) as db, db:
        db.execute("UPDATE docs SET memory = ''")
    memd.start()
    assert memd.session().search("walrus").matches == []


@any_file_name
def test_a_root_whose_path_is_not_utf8_is_served(home):
    memd = Daemon(home, root=home / "caf\udce9")
    try:
        memd.start()
        memd.write("plan", "text")
        assert memd.owner.hello().root == memd.owner.status().root == f"{home}/caf\\xe9"
        state(memd).unlink()
        reply = memd.wire(owner=True).reply("undo", rev=1)
        assert reply["error"]["data"]["code"] == "STORE_CORRUPT"
    finally:
        memd.close()


def test_a_second_clone_is_healthy_after_only_a_look(memd, home):
    for clone in "one", "two":
        (home / clone / ".git").mkdir(parents=True)
        (home / clone / ".git/config").write_text('[remote "origin"]\nurl = git@forge:a/b\n')
    memctl("entry", "add", "a fact", "--track", "agent", cwd=home / "one")
    memctl("budget", cwd=home / "two")
    memd.owner.audit()
    assert memctl_json("doctor")["ok"]
    assert "workspace.json" not in memd.files_holding(str(home / "two"))
    memctl("entry", "add", "another fact", "--track", "agent", cwd=home / "two")
    memd.owner.audit()
    assert memctl_json("doctor")["ok"]
    assert memd.files_holding(str(home / "two")).count("workspace.json") == 1


def test_an_open_sessions_id_is_for_that_session_and_the_owner(memd):
    writer = memd.session("writer")
    writer.add_entry(*USER, "a fact")
    writer.commit()
    reader = memd.session("reader")
    writer.replace_entry(*USER, "fact", "a newer fact")
    writer.commit()
    with refused("CONFLICT") as conflict:
        reader.replace_entry(*USER, "fact", "my fact")
    told = [reader.query(), reader.export(), conflict.value.details]
    told += [reader.archive_entry(*USER, "fact")]
    assert writer.id not in repr(told)
    assert writer.query(view="live").entries[0].session_id == writer.id
    assert memd.owner.query().entries[0].session_id == writer.id
    writer.close()
    assert reader.query().entries[0].session_id == writer.id


async def test_a_reply_that_cannot_be_encoded_fails_alone(idle_memd, monkeypatch):
    monkeypatch.setattr(status, "PROTOCOL", "\udce9")
    async with trio.open_nursery() as nursery:
        service = await nursery.start(daemon.serve, idle_memd.where, idle_memd.where.runtime())
        wire = idle_memd.wire(owner=True)
        assert (await trio.to_thread.run_sync(wire.reply, "hello"))["error"]["code"] == -32603
        assert "result" in await trio.to_thread.run_sync(wire.reply, "status")
        service.stop()
