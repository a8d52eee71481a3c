"""What git, sync tools and file managers do to the root."""

import shutil

import pytest
from harness import append, edit, eventually, linux_only, memctl, refused

USER = ("user", "user-global")
MARKERS = "<<<<<<< HEAD\n{}\n=======\n{}\n>>>>>>> theirs\n"


def problems(memd):
    return {file.path: file.message for file in memd.owner.status().unreadable_files}


def kept_somewhere(memd, text):
    in_a_file = any(text.encode() in data for data in memd.markdown().values())
    return in_a_file or any(text in item.text for item in memd.owner.inbox().items)


@pytest.mark.parametrize(
    ("content", "append"), [("new words", True), ("one\ntwo\nnew words", False)]
)
@pytest.mark.parametrize("mishap", ["removed", "pointed outside"])
def test_a_write_outlives_what_befalls_its_file(memd, content, append, mishap):
    memd.write("log", "one\ntwo")
    session = memd.session()
    session.write("log", content, append=append)
    if mishap == "removed":
        (memd.root / "memories/log.md").unlink()
    else:
        edit(memd.root / "MEMORY.md", "memories/log.md", "../log.md")
    session.close()
    assert kept_somewhere(memd, "new words")


def test_a_note_archived_as_its_file_is_removed_is_the_same_after_a_rebuild(memd):
    memd.write("log", "text", summary="The log")
    session = memd.session()
    session.archive("log")
    (memd.root / "memories/log.md").unlink()
    session.close()
    before = memd.owner.list(archived=True).notes
    memd.rebuild()
    assert memd.owner.list(archived=True).notes == before != []


@pytest.mark.parametrize("archived", [True, False])
def test_a_checkout_that_moves_an_entry_keeps_it_and_rewrites_nothing(memd, archived):
    memd.add("stays")
    entry = memd.add("moves", archived=archived)
    older = memd.markdown()
    with memd.session() as session:
        session.archive_entry(*USER, "moves", not archived)
    memd.stop()
    for path in memd.markdown().keys() - older.keys():
        (memd.root / path).unlink()
    for path, data in older.items():
        (memd.root / path).write_bytes(data)
    memd.start()
    assert entry in memd.owner.query(archived=archived).entries
    assert "deleted" not in [v.action for v in memd.owner.history(entry_id=entry.id).versions]
    assert memd.markdown() == older


@linux_only
def test_a_deletion_in_a_folder_that_was_just_made_is_seen_at_once(memd):
    owner = memd.owner
    memd.write("diary", "monday")
    (memd.root / "memories/diary.md").unlink()
    assert owner.log().total == 2


@linux_only
def test_an_edit_made_while_descriptors_ran_out_is_read_later(memd):
    memd.write("plan", "one")
    wire = memd.wire(owner=True)
    wire.call("status")
    with memd.limited("nofile", 3):
        edit(memd.root / "memories/plan.md", "one", "two")
        assert wire.call("status")["problems"]
    eventually(lambda: memd.body("plan") == "two")
    assert memd.owner.status().problems == []


@pytest.mark.parametrize("size", [7, 32])
@pytest.mark.parametrize("path", ["MEMORY.md", "entries/user.md", "archive/old.md"])
def test_a_file_with_conflict_markers_is_named_and_left_alone(memd, path, size):
    memd.write("plan", "text", summary="ours")
    memd.write("old", "text", summary="ours", archived=True)
    memd.add("ours")
    before = memd.owner.export().payload["entries"], memd.owner.list(), memd.body("old")
    file = memd.root / path
    [line] = [line for line in file.read_text().split("\n") if "ours" in line]
    markers = MARKERS
    for mark in "<=>":
        markers = markers.replace(mark * 7, mark * size)
    edit(file, f"{line}\n", markers.format(line, line.replace("ours", "theirs")))
    conflicted = file.read_bytes()
    assert "conflict markers" in eventually(lambda: problems(memd).get(path))
    assert (memd.owner.export().payload["entries"], memd.owner.list(), memd.body("old")) == before
    session = memd.session()
    with refused("E_PARSE"):
        session.add_entry(*USER, "more")
        session.write("plan", "more")
        session.write("old", "more")
    assert file.read_bytes() == conflicted


def test_doctor_names_conflict_markers_in_a_body_and_no_setext_heading(memd):
    memd.write("plan", "text")
    memd.write("essay", "Title\n=======\nUse <<<<<<< to find them.")
    append(memd.root / "memories/plan.md", MARKERS.format("ours", "theirs"))
    doctor = memctl("doctor", check=False)
    assert doctor.returncode == 1 and "memories/plan.md has git's conflict" in doctor.stdout
    assert "essay" not in doctor.stdout and "theirs" in memd.body("plan")


@pytest.mark.parametrize(
    "mark", [".sync-conflict-20270304-050607-ABCDEFG", " (laptop's conflicted copy 2027-03-04)"]
)
def test_a_conflict_copy_of_any_file_is_named_and_never_served(memd, mark):
    for archived in False, True:
        memd.write(f"plan-{archived}", "ours", archived=archived)
        memd.add("ours", archived=archived)
    memd.add("ours", "agent", "workspace")
    copies = {}
    for file in [*memd.root.rglob("*.md"), *memd.root.rglob("workspace.json")]:
        copy = file.with_stem(file.stem + mark)
        copies[copy] = file.read_text().replace("ours", "theirs")
        copy.write_text(copies[copy])
    expected = {str(copy.relative_to(memd.root)) for copy in copies}
    eventually(lambda: problems(memd).keys() == expected)
    assert all("conflict copy" in message for message in problems(memd).values())
    memctl("doctor", "--fix", check=False)
    memd.rebuild()
    assert memd.owner.search("theirs").matches == [] and memd.topics() == ["plan-False"]
    assert {copy: copy.read_text() for copy in copies} == copies
    for copy in copies:
        copy.unlink()
    eventually(lambda: not problems(memd))


def test_a_topic_that_only_sounds_like_a_conflict_copy_is_a_note(memd):
    memd.write("merge_conflict-20270304", "text", archived=True)
    memd.rebuild()
    assert (memd.body("merge_conflict-20270304"), problems(memd)) == ("text", {})


def test_files_saved_with_cr_line_ends_give_the_same_records(memd):
    memd.write("plan", "one\n\ntwo", summary="The plan")
    memd.add("first line\nsecond line")
    before = memd.owner.read("plan").note, memd.texts()
    for path, data in memd.markdown().items():
        (memd.root / path).write_bytes(data.replace(b"\n", b"\r"))
    memd.rebuild()
    assert (memd.owner.read("plan").note, memd.texts()) == before
    memd.write("other", "text")
    assert (memd.root / "MEMORY.md").read_text().count("## plan") == 1


@pytest.mark.parametrize("above", ["", "\n\nA line of my own."])
def test_a_renamed_file_keeps_its_body(memd, above):
    memd.write("plan", "the body", archived=True)
    edit(memd.root / "archive/plan.md", "# plan", f"# plan{above}")
    (memd.root / "archive/plan.md").rename(memd.root / "archive/scheme.md")
    eventually(lambda: memd.topics(archived=True) == ["scheme"])
    assert memd.body("scheme") == "the body"


@pytest.mark.parametrize("path", ["memories/sub/n.md", "entries/mine.md", "memories/LOUD.MD"])
def test_markdown_that_memd_does_not_read_is_named(memd, path):
    memd.write("plan", "text")
    (memd.root / path).parent.mkdir(exist_ok=True)
    shutil.copy(memd.root / "memories/plan.md", memd.root / path)
    assert list(problems(memd)) == [path]
    (memd.root / path).unlink()
    assert problems(memd) == {}


def test_a_note_may_be_listed_with_a_file_in_a_subfolder(memd):
    memd.write("plan", "text")
    (memd.root / "memories/sub").mkdir()
    (memd.root / "memories/plan.md").rename(memd.root / "memories/sub/n.md")
    assert list(problems(memd)) == ["memories/sub/n.md"]
    edit(memd.root / "MEMORY.md", "memories/plan.md", "memories/sub/n.md")
    assert (problems(memd), memd.body("plan")) == ({}, "text")
