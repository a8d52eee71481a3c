"""The ledger, history, undo and purge."""

import signal

from harness import FAKE_TOKEN, Terminal, append, edit, memctl, refused

from memd_client.wire.shapes import NewEntry

USER = ("user", "user-global")


def test_one_undo_restores_a_sessions_deletes_and_keeps_later_writes(memd):
    with memd.session() as session:
        for n in range(23):
            session.write(f"note-{n:02}", f"text {n}", summary=f"summary {n}")
    before = memd.markdown()
    with memd.session("rogue") as rogue:
        for n in range(23):
            rogue.delete(f"note-{n:02}")
            if n % 10 == 0:
                rogue.commit()
    memd.write("later", "kept")
    assert "reverted 23" in memctl("undo", "--session", rogue.id).stdout
    after = memd.markdown()
    assert len(memd.topics()) == 24 and all(
        after[n] == before[n] for n in before if n != "MEMORY.md"
    )


def test_undo_merges_around_later_lines_and_holds_an_overlap(memd):
    for body in "a\nb\nc", "A\nb\nc", "A\nb\nC", "A\nb\nsee":
        memd.write("plan", body)
    assert memd.owner.undo(2).conflicts == [] and memd.body("plan") == "a\nb\nsee"
    assert len(memd.owner.undo(3).conflicts) == 1 and memd.body("plan") == "a\nb\nsee"
    memd.owner.undo(5)
    assert memd.body("plan") == "A\nb\nsee"
    assert "-a\n+A" in memctl("history", "plan").stdout
    with refused("INVALID_INPUT"):
        memd.owner.undo(99)


def test_undo_respects_reservations_and_archives_what_no_longer_fits(memd):
    entry = memd.add("x" * 1500)
    with memd.session() as session:
        session.remove_entry(*USER, "x")
    memd.session().add_entry(*USER, "y" * 1000)
    assert memd.owner.undo(session_id=session.id).archived == [entry.id]
    assert memd.texts(archived=True) == [entry.text]


def test_undoing_an_open_session_takes_its_pending_writes_too(memd):
    session = memd.session()
    session.write("plan", "text")
    memd.owner.undo(session_id=session.id)
    session.close()
    assert memd.topics() == []


def test_recalls_prompts_refusals_and_hand_edits_are_audited(memd):
    memd.write("plan", "text")
    append(memd.root / "memories/plan.md", "by hand\n")
    session = memd.session("reader")
    prompt = session.prompt().text
    session.query("nothing")
    session.search("plan")
    with refused("E_WRITE_BUDGET_EXCEEDED"):
        session.write("big", "x" * 4001)
    rows = memd.owner.audit().rows
    assert [(row.action, row.text) for row in rows[:5]] == [
        ("write-denied", "x" * 4001),
        ("recalled", "plan"),
        ("recalled", "nothing"),
        ("snapshot", prompt),
        ("write", "text\nby hand"),
    ]
    page = memd.owner.audit(limit=3, agent="reader")
    assert page.rows + memd.owner.audit(agent="reader", cursor=page.cursor).rows == rows[:4]


def test_replaying_the_ledger_reproduces_the_store(memd):
    memd.write("plan", "a\nb", summary="S")
    memd.write("gone", "text", scope="workspace")
    first, second, aborted = memd.session(), memd.session(), memd.session()
    first.write("plan", "A\nb")
    first.seed([NewEntry(*USER, text) for text in ("one", "two", "three", "four")])
    first.consolidate_entries(*USER, ["one", "two"], "both")
    first.archive_entry(*USER, "three")
    second.write("plan", "a\nB", tags="t")
    second.delete("gone")
    aborted.write("never", "text")
    second.close()
    first.close()
    aborted.abort()
    append(memd.root / "entries/user.md", "- typed\n")
    memd.configure(gate={"policy": "ask"})
    memd.owner.decide(memd.write("approved", "text", archived=True).review_id, True)
    memd.owner.decide(memd.write("rejected", "text").review_id, False)
    memd.owner.undo(session_id=second.id)

    replayed = {}
    published = (row for row in memd.owner.audit(limit=1000).rows if row.rev)
    for row in sorted(published, key=lambda row: (row.rev, row.seq)):
        replayed[row.uri or row.entry_id] = row.record
    wire, stored = memd.wire(owner=True), {}
    for archived in False, True:
        stored |= {e["id"]: e for e in wire.call("entry.query", archived=archived)["entries"]}
        for note in wire.call("note.list", archived=archived)["notes"]:
            stored[note["uri"]] = wire.call("note.read", topic=note["uri"])["note"] | {
                "archived": archived
            }
    assert {key: record for key, record in replayed.items() if record} == stored
    assert len(stored) == 7


def test_purge_leaves_no_copy_anywhere(memd):
    memd.write("private", "zanzibar one", summary="zanzibar summary")
    entry = memd.add("zanzibar fact\nsecond line")
    memd.stop()
    (memd.root / ".memd/journal.db").write_bytes(b"zanzibar garbage" * 999)
    memd.start()
    memd.write("other", "stays")
    reader, pending, loser = memd.session(), memd.session(), memd.session()
    assert reader.prompt().text.count("zanzibar") == 2
    assert reader.search("zanzibar").total == 2 and reader.read("private") and reader.query()
    loser.write("private", "zanzibar lost " + "x" * 3000)
    pending.replace_entry(*USER, "fact", "zanzibar pending", op_id="op")
    pending.write("kept", "pending too")
    with memd.session() as winner:
        winner.write("private", "zanzibar two", archived=True)
    assert loser.close().conflicts

    assert memctl("purge", "private", check=False).returncode == 1
    with Terminal("memctl", "purge", "private") as terminal:
        terminal.expect("[y/N]")
        terminal.type("y\n")
        assert "purged" in terminal.finish()
    memctl("purge", entry.id, "--yes")

    assert memd.files_holding("zanzibar") == []
    assert "zanzibar" not in reader.prompt().text and reader.search("stays").total == 1
    assert pending.replace_entry(*USER, "fact", "retry", op_id="op").entry.text == "[purged]"
    memd.restart(signal.SIGKILL)
    assert pending.write("more", "text").pending_writes == 2
    pending.close()
    assert memd.topics() == ["kept", "more", "other"] and memd.files_holding("zanzibar") == []


def test_a_revision_is_undone_once(memd):
    memd.write("log", "start")
    for _ in range(3):
        memd.write("log", "again", append=True)
    assert [memd.owner.undo(2).reverted for _ in range(2)] == [1, 0]
    assert memd.body("log") == "start\nagain\nagain"


def test_purge_reaches_old_prompts_and_searches_and_spares_other_records(memd):
    memd.write("door", "the code is ZEBRA991", summary="ZEBRA991")
    memd.add("one")
    session = memd.session()
    session.prompt()
    session.search("which door has ZEBRA991?")
    session.search("ovens")
    merged = session.consolidate_entries(*USER, ["one"], "merged").entry
    memd.configure(memoryId="renamed")
    memd.owner.purge("door")
    memd.owner.purge(entry_id=merged.id)
    session.close()
    assert memd.files_holding("ZEBRA991") == [] and memd.texts() == ["one"]
    assert "ovens" in [row.text for row in memd.owner.audit().rows]


def test_a_credential_typed_by_hand_stays_out_of_prompts_and_the_ledger(memd):
    memd.write("plan", "text", summary="KEY")
    edit(memd.root / "MEMORY.md", "KEY", FAKE_TOKEN)
    assert FAKE_TOKEN not in memd.session().prompt().text + str(memd.owner.audit())
