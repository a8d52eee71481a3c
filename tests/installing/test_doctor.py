"""What `doctor` says in a container, and beside other mm tools."""

from harness import edit, eventually, memctl, memctl_json


def notes(**options):
    report = memctl_json("doctor", **options)
    assert report["ok"], report
    return " ".join(check["text"] for check in report["checks"] if check["state"] == "note")


def test_on_the_agent_socket_it_checks_what_it_can(memd):
    env = {"MEMD_SOCKET": memd.socket_path(), "MEMD_ROOT": "/nowhere"}
    assert "needs the owner's socket" in notes(env=env)
    (memd.root / "memories").mkdir()
    (memd.root / "memories/stray.md").write_text("text")
    assert "orphan" in memctl("doctor", env=env, check=False).stdout


def test_dshs_own_memory_is_pointed_to(memd, home):
    memd.write("plan", "text")
    assert notes() == ""
    (home / ".dsh/memory").mkdir(parents=True)
    (home / ".dsh/memory/MEMORY.md").write_text("> mm-id: local\n")
    assert "memctl import" in notes()
    assert "memctl import" in memctl("setup", "dsh", "--yes").stderr


def test_what_another_mm_tool_would_trip_on(memd):
    memd.write("plan", "text")
    edit(memd.root / "MEMORY.md", "mm-id: local", "mm-id: team")
    edit(memd.root / "memories/plan.md", "# plan", "# The plan")
    assert 'memoryId = "team"' in notes() and "can't load memories/plan.md" in notes()
    memd.configure(memoryId="team")
    assert "mm-id" not in notes()


def test_an_index_entry_that_another_tool_overwrote_comes_back_with_its_summary(memd):
    memd.write("first", "text")
    as_the_tool_read_it = (memd.root / "MEMORY.md").read_text()
    memd.write("plan", "text", summary="The plan", tags="a, b")
    (memd.root / "MEMORY.md").write_text(as_the_tool_read_it)
    eventually(lambda: memd.topics() == ["first"])
    memctl("doctor", "--fix")
    note = memd.owner.read("plan").note
    assert (memd.topics(), note.summary, note.tags) == (["first", "plan"], "The plan", ["a", "b"])
