"""Similar records, edits in part, and finding the entry that a model means."""

import pytest
from harness import refused

USER = ("user", "user-global")


@pytest.mark.parametrize("published", [False, True])
def test_an_add_names_similar_records_and_merges_nothing(memd, published):
    with memd.session() as session:
        session.add_entry(*USER, "Likes green tea")
        first = session.add_entry(*USER, "The dev server is on port 8080").entry
        if published:
            session.commit()
        [similar] = session.add_entry(*USER, "The dev server's port is now 9090").similar
    assert (similar.id, similar.text) == (first.id, first.text)
    assert len(memd.texts()) == 3
    assert all(match.updated for match in memd.owner.search("port").matches)


def test_a_duplicate_is_legal_unless_the_caller_asks_to_skip_it(memd):
    first = memd.add("Likes tea")
    with memd.session() as session:
        skipped = session.add_entry(*USER, "Likes tea", skip_duplicate=True)
        assert (skipped.duplicate, skipped.entry.id, skipped.pending_writes) == (True, first.id, 0)
        assert not session.add_entry(*USER, "Likes tea").duplicate
    assert memd.texts() == ["Likes tea"] * 2


def test_an_edit_replaces_one_exact_passage(memd):
    memd.write("plan", "Port 8080. Host one. Host two.", summary="Kept")
    memd.add("Port 8080. Host one. Host two.", tags=["kept"])
    with memd.session() as session:
        for call in (session.edit, "plan"), (session.edit_entry, "Port"):
            for old in "Host", "absent":
                with refused("INVALID_INPUT"):
                    call[0](call[1], old, "x")
            with refused("INVALID_INPUT"):
                call[0](call[1])
            call[0](call[1], "8080", "9090")
    note, [entry] = memd.owner.read("plan").note, memd.owner.query().entries
    assert note.body == entry.text == "Port 9090. Host one. Host two."
    assert (note.summary, entry.tags) == ("Kept", ["kept"])


def test_edits_of_different_lines_merge(memd):
    memd.write("plan", "one\n\ntwo\n\nthree")
    first, second = memd.session(), memd.session()
    first.edit("plan", "one", "1")
    second.edit("plan", "three", "3")
    assert first.close().conflicts == second.close().conflicts == []
    assert memd.body("plan") == "1\n\ntwo\n\n3"


def test_a_note_is_renamed_and_moved_whole_and_never_onto_another(memd):
    memd.write("plan", "text", summary="Summary", cues=["a cue"])
    memd.write("taken", "theirs")
    with memd.session() as session:
        for topic in "taken", "", "mm://elsewhere/roadmap":
            with refused("INVALID_INPUT"):
                session.edit("plan", new_topic=topic)
        session.edit("plan", new_topic="roadmap", new_scope="workspace")
    read = memd.session().read("roadmap")
    assert (read.scope, read.note.body, read.cues) == ("workspace", "text", ["a cue"])
    assert not (memd.root / "memories/plan.md").exists()
    memd.owner.undo(memd.owner.hello().rev)
    assert (memd.topics(), memd.body("plan")) == (["plan", "taken"], "text")


def test_a_rename_loses_nothing_that_another_session_wrote(memd):
    memd.write("plan", "text")
    renamer = memd.session()
    renamer.edit("plan", new_topic="roadmap")
    memd.write("plan", "their line", append=True)
    renamer.close()
    assert any("their line" in memd.body(topic) for topic in memd.topics())


def test_an_entry_keeps_its_id_in_another_track_and_scope(memd):
    entry = memd.add("fact", pinned=True)
    with memd.session() as session:
        session.edit_entry(entry.id[:8], new_track="agent", new_scope="workspace")
    memd.rebuild()
    [moved] = memd.owner.query().entries
    assert (moved.id, moved.track, moved.scope, moved.pinned) == (
        entry.id,
        "agent",
        "workspace",
        True,
    )


@pytest.mark.parametrize("left", [["changed"], []])
def test_a_change_to_an_entry_that_has_moved_follows_it_to_the_inbox(memd, left):
    entry, late = memd.add("fact"), memd.session()
    late.edit_entry(entry.id, "fact", *left) if left else late.remove_entry(*USER, entry.id)
    with memd.session() as mover:
        mover.edit_entry(entry.id, new_scope="workspace")
    [conflict] = late.close().conflicts
    memd.owner.decide(conflict, True)
    assert memd.texts() == memd.texts(scope="workspace") == left


def test_a_move_does_not_bring_back_what_was_removed(memd):
    entry, mover = memd.add("fact"), memd.session()
    mover.edit_entry(entry.id, new_scope="workspace")
    with memd.session() as remover:
        remover.remove_entry(*USER, entry.id)
    assert mover.close().conflicts and memd.texts() == []


def test_a_move_is_held_to_the_budget_and_the_gate_of_both_places(memd):
    memd.add("x" * 2000)
    entry = memd.add("fact", "agent", "workspace")
    with refused("BUDGET_EXCEEDED"):
        memd.session().edit_entry(entry.id, new_track="user", new_scope="user-global")
    for place in "agent/workspace", "user/workspace":
        memd.configure(gate={"overrides": {place: "off"}})
        with refused("WRITE_DENIED"):
            memd.session().edit_entry(entry.id, new_track="user")


def test_an_id_prefix_is_tried_only_when_no_text_matches(memd):
    entry = memd.add("fact", "agent", "workspace")
    session = memd.session()
    assert session.read_entry(entry.id[:8]).entry.text == "fact"
    with refused("INVALID_INPUT"):
        session.read_entry(entry.id[:7])
    session.add_entry(*USER, f"commit {entry.id[:8]} broke it")
    assert session.remove_entry(None, None, entry.id[:8]).entry.text.startswith("commit")
    assert session.remove_entry(None, None, entry.id[:8]).entry.id == entry.id
    with refused("ENTRY_NOT_FOUND") as caught:
        session.remove_entry(None, None, entry.id[:8])
    assert "track" not in str(caught.value)


def test_another_agents_entry_is_not_read_by_its_id(memd):
    with memd.session(agent_key="one") as session:
        entry = session.add_entry("agent", "user-global", "private").entry
    with refused("ENTRY_NOT_FOUND"):
        memd.session(agent_key="two").read_entry(entry.id)


def test_a_match_may_be_retyped_or_copied_from_the_prompt(memd):
    entry = memd.add("Don’t deploy on Fridays\nor holidays", tags=["Rules"])
    session = memd.session()
    prompt = session.prompt().text
    copied = prompt[prompt.index("- [Rules]") : prompt.index("holidays") + 8]
    for match in "Don't deploy", copied:
        assert session.edit_entry(match, cues=[match[:9]]).entry.id == entry.id
    assert session.query(text="don't").total == 1


def test_a_hit_has_its_tags_and_a_short_entry_whole(memd):
    text = "Force push to main. " + "It has cost us a day each time that someone did. " * 6
    memd.add(text, tags=["Never"])
    [match] = memd.owner.search("push").matches
    assert (match.tags, match.text) == (["Never"], text) and match.snippet != text


def test_replacing_an_unread_body_shows_it(memd):
    memd.write("plan", "precious")
    assert memd.session().write("plan", "new").unread.text == "precious"
    reader = memd.session()
    reader.read("plan")
    assert reader.write("plan", "new").unread is None
    assert memd.session().write("plan", "more", append=True).unread is None
