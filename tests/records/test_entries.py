"""Entries, by dsh-memory-protocol v1."""

import uuid

from harness import append, edit, eventually, memctl, memctl_json, refused

from memd_client.wire.shapes import NewEntry

USER = ("user", "user-global")


def test_a_new_entry_has_the_protocols_shape(memd, home):
    session = memd.session("coder")
    result = session.add_entry("agent", "workspace", "Uses 😀", tags=[" Git ", "Git", "ci"])
    entry = result.entry
    assert uuid.UUID(entry.id).version == 4
    assert (entry.workspace_key, entry.agent_key, entry.source) == (str(home / "shop"), "", "coder")
    assert (entry.tags, entry.version, entry.session_id) == (["Git", "ci"], 1, session.id)
    assert (entry.last_recalled, entry.recall_count, entry.created_at) == (
        None,
        0,
        entry.updated_at,
    )
    assert (result.usage.used, result.usage.limit) == (7, 4000)
    assert session.add_entry(*USER, "Uses 😀").entry.workspace_key == ""


def test_bad_input_is_refused(memd):
    session = memd.session()
    for call in [
        lambda: session.add_entry("robot", "workspace", "x"),
        lambda: session.add_entry(*USER, " "),
        lambda: session.add_entry(*USER, "x", tags=[""]),
        lambda: session.add_entry(*USER, "x", tags=["x" * 33]),
        lambda: session.add_entry(*USER, "x", tags=["a\x07b"]),
        lambda: session.add_entry(*USER, "x", tags=list("abcdefghijklmnopq")),
        lambda: session.remove_entry(*USER, ""),
        lambda: session.consolidate_entries(*USER, [], "x"),
        lambda: session.consolidate_entries(*USER, ["x"] * 21, "x"),
        lambda: memd.session(workspace=None).add_entry("user", "workspace", "x"),
    ]:
        with refused("INVALID_INPUT"):
            call()


def test_a_match_finds_exactly_one_entry(memd):
    tabs = memd.add("Prefers Tabs", tags=["style"])
    memd.add("Prefers tea")
    memd.add("Once preferred tabs and coffee", archived=True)
    with memd.session() as session:
        with refused("AMBIGUOUS_MATCH") as caught:
            session.remove_entry(*USER, "prefers")
        assert caught.value.details["candidates"] == 2
        assert tabs.id in [sample["id"] for sample in caught.value.details["sample"]]
        with refused("ENTRY_NOT_FOUND") as caught:
            session.remove_entry("agent", "user-global", "tabs")
        assert caught.value.details == {"track": "agent", "scope": "user-global", "match": "tabs"}
        result = session.replace_entry(*USER, "TABS", "Prefers spaces")
        assert result.previous == tabs
        assert (result.entry.id, result.entry.version, result.entry.tags) == (tabs.id, 2, ["style"])
        assert session.replace_entry(*USER, tabs.id, "Likes spaces", tags=[]).entry.version == 3
        session.archive_entry(*USER, "coffee", archived=False)
        session.archive_entry(*USER, "tea")
    assert memd.texts() == ["Likes spaces", "Once preferred tabs and coffee"]
    assert memd.texts(archived=True) == ["Prefers tea"]


def test_a_full_track_refuses_and_consolidating_frees_it(memd):
    memd.add("a" * 1000)
    memd.add("b" * 990)
    with memd.session() as session:
        with refused("BUDGET_EXCEEDED") as caught:
            session.add_entry(*USER, "😀" * 6)
        details = caught.value.details
        assert (details["used"], details["limit"], details["needed"]) == (1990, 2000, 2002)
        assert details["leastRecentlyUsed"][0]["text"] == "a" * 1000
        with refused("ENTRY_NOT_FOUND"):
            session.consolidate_entries(*USER, ["aa", "zz"], "merged")
        result = session.consolidate_entries(*USER, ["aa", "bb"], "c" * 2000)
        assert (len(result.removed), result.usage.used, result.pending_writes) == (2, 2000, 1)
    assert memd.texts() == ["c" * 2000]


def test_a_seed_is_all_or_nothing(memd):
    with memd.session() as session:
        with refused("BUDGET_EXCEEDED"):
            session.seed([NewEntry(*USER, "x" * 1500)] * 2)
        with refused("INVALID_INPUT"):
            session.seed([NewEntry(*USER, "fine"), NewEntry(*USER, "")])
        result = session.seed([NewEntry(*USER, "b", source="file"), NewEntry(*USER, "a")])
    assert [entry.text for entry in result.entries] == ["b", "a"] and memd.texts() == ["a", "b"]
    rows = [row for row in memd.owner.audit().rows if row.action == "seed"]
    assert [(row.text, row.source) for row in rows] == [("a", "agent"), ("b", "file")]


def test_a_query_counts_recalls_and_pages_through_every_hit(memd):
    with memd.session() as session:
        session.seed([NewEntry(*USER, f"Fact {n:02}") for n in range(25)])
    session = memd.session()
    [hit] = session.query("fact 07").entries
    assert hit.recall_count == 1 and hit.last_recalled
    first = session.query("FACT")
    assert (first.entries[0].id, len(first.entries), first.total, first.truncated) == (
        hit.id,
        20,
        25,
        True,
    )
    rest = session.query("FACT", cursor=first.cursor)
    assert len({entry.id for entry in first.entries + rest.entries}) == 25 and not rest.truncated
    memd.restart()
    assert session.query("fact 07").entries[0].recall_count == 3


def test_an_agent_key_keeps_entries_apart(memd):
    memd.add("shared fact")
    with memd.session(agent_key="a") as private:
        entry = private.add_entry(*USER, "private fact " + "x" * 1900).entry
    other = memd.session(agent_key="b")
    assert [e.text for e in other.query().entries] == ["shared fact"]
    assert other.search("private").total == 0 and "private" not in other.prompt().text
    for match in "private", entry.id:
        with refused("ENTRY_NOT_FOUND"):
            other.remove_entry(*USER, match)
    with refused("BUDGET_EXCEEDED") as caught:
        other.add_entry(*USER, "y" * 100)
    assert "private" not in str(caught.value.to_wire())
    for foreign in {"agent_key": "a"}, {"workspace_key": "/elsewhere"}:
        with refused("INVALID_INPUT"):
            other.seed([NewEntry("user", "workspace", "x", **foreign)])
    assert len(memd.texts()) == 2


def test_entries_follow_the_snapshot_and_conflict_rules(memd):
    memd.add("line one\nline two")
    memd.add("extra")
    first, second, third = memd.session(), memd.session(), memd.session()
    first.replace_entry(*USER, "line", "line 1\nline two")
    second.replace_entry(*USER, "line", "line one\nline 2")
    third.consolidate_entries(*USER, ["line", "extra"], "all in one")
    first.close()
    second.close()
    assert third.query("two").total == 1
    assert len(third.close().conflicts) == 1
    assert memd.texts() == ["extra", "line 1\nline 2"]
    assert memd.owner.query("line").entries[0].version == 3


def test_a_person_can_add_edit_copy_and_delete_bullets(memd):
    kept, gone = memd.add("Likes tea"), memd.add("Likes jam")
    path = memd.root / "entries/user.md"
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(line for line in lines if gone.id not in line))
    edit(path, "Likes tea", "Loves tea")
    append(path, "* Typed by hand\n  on two lines\n\n```\n- in a fence\n```\n" + lines[-2])
    entries = {entry.text: entry for entry in memd.session().query().entries}
    assert entries.keys() == {"Loves tea", "Typed by hand\non two lines", "Likes tea"}
    assert (entries["Loves tea"].id, entries["Loves tea"].version) == (kept.id, 2)
    eventually(lambda: all(entry.id in path.read_text() for entry in entries.values()))
    memd.rebuild()
    assert {e.id for e in memd.owner.query().entries} == {e.id for e in entries.values()}


def test_a_damaged_entries_file_is_served_as_it_last_was(memd):
    memd.add("Likes tea")
    edit(memd.root / "entries/user.md", '"id":', '"id"')
    with memd.session() as session:
        assert session.query().total == 1
        with refused("E_PARSE") as caught:
            session.add_entry(*USER, "more")
        session.add_entry("agent", "user-global", "another file")
    assert caught.value.details == {"path": "entries/user.md", "line": 6}


def test_the_entry_commands(memd):
    memctl("entry", "add", "Likes tea", "--tags", "food,drink")
    memctl("entry", "add", "Likes jam")
    memctl("entry", "add", "Run make", "--track", "agent")
    memctl("entry", "replace", "jam", "Likes honey")
    memctl("entry", "consolidate", "tea", "honey", "--text", "Likes tea with honey")
    memctl("entry", "archive", "make", "--track", "agent")
    assert "Likes tea with honey" in memctl("entry", "list").stdout
    assert memctl_json("entry", "list", "--archived")["entries"][0]["scope"] == "workspace"
    memctl("entry", "remove", "tea")
    assert memd.texts() == []
