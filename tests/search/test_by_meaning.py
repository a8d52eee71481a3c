"""With a model, search, recall and `similar` also go by meaning."""

import sqlite3
from contextlib import closing

import onnx
import pytest
from encoders import embedded, real_model, toy_model, use
from harness import edit, eventually, memctl, run

from memd_client.wire.shapes import NewEntry

PLACE = "agent", "workspace"


@pytest.fixture
def toy(memd, home):
    use(memd, folder := toy_model(home / "toy"))
    return folder


def snippets(found):
    return [match.snippet for match in found.matches]


def archive(memd, *texts):
    with memd.session() as session:
        return session.seed([NewEntry(*PLACE, text) for text in texts], archived=True).entries


def test_the_real_model_finds_recalls_and_likens_other_words(memd, pytestconfig):
    money = "Suppliers are paid by bank transfer on the last Friday of the month."
    tests = "Run the slow integration tests only when the user asks for them."
    archive(memd, money, tests, "The logo is teal.", "周五上线前先备份数据库", "猫在沙发上睡觉")
    question = "when do we settle vendors' invoices?"
    assert memd.session().search(question, "fts5").total == 0
    use(memd, real_model(pytestconfig))

    session = memd.session()
    found = session.search(question)
    assert (found.engine, found.semantic, snippets(found)) == ("fts5", True, [money])
    assert session.search("photosynthesis in algae").total == 0
    # An English model would call all Chinese texts alike.
    assert session.search("备份") == session.search("备份", "fts5")

    assert session.recall("ok, continue").text == ""
    assert session.recall("write a haiku about autumn").text == ""
    [recalled] = session.recall("are suppliers paid by wire at the end of each month?").records
    assert recalled.id == found.matches[0].id
    added = session.add_entry(
        *PLACE, "Each month's final Friday is when supplier payments go out of the bank."
    )
    assert [similar.id for similar in added.similar] == [recalled.id]


def test_only_auto_uses_meaning_and_keywords_still_lead(memd, toy):
    archive(memd, "a seal", "a walrus", "an invoice", "retryBackoffMs")
    session = memd.session()
    assert snippets(session.search("walrus")) == ["a walrus", "a seal"]
    for mode in "fts5", "scan":
        found = session.search("walrus", mode)
        assert (snippets(found), found.semantic) == (["a walrus"], False)
    substring = session.search("ackoffM")
    assert (substring.engine, snippets(substring)) == ("scan", ["retryBackoffMs"])


def test_a_substring_comes_before_what_is_only_near(memd, toy):
    archive(memd, "a seal", "see xpinnipedx, the invoice")
    assert snippets(memd.session().search("pinniped")) == ["see xpinnipedx, the invoice", "a seal"]


def test_meaning_keeps_to_filters_and_to_what_the_caller_sees(memd, toy, home):
    memd.write("mine", "seal", tags=["sea"])
    memd.add("seal of mine", *PLACE)
    before = memd.session().search("pinniped")
    with memd.session(workspace=home) as other:
        other.write("theirs", "walrus", scope="workspace")
    with memd.session(agent_key="k") as other:
        other.add_entry(*PLACE, "walrus")
    session = memd.session()
    assert session.search("pinniped") == before and before.total == 2
    for narrowed in {"kind": "note"}, {"tags": ["sea"]}, {"scope": "user-global"}:
        assert snippets(session.search("pinniped", **narrowed)) == ["seal"]


def test_a_long_note_is_found_and_recalled_by_its_nearest_passage(memd, toy):
    filler = "Each invoice is filed.\n" * 70
    memd.write("long", f"{filler}\n{'The walrus basks. ' * 50}\n\n{filler}"[:4000], archived=True)
    session = memd.session()
    assert "walrus basks" in session.search("pinniped").matches[0].snippet
    recalled = session.recall("pinniped")
    assert "walrus basks" in recalled.text
    assert recalled.records[0].why == "it is close in meaning"


def test_a_request_at_the_end_of_a_long_prompt_is_heard(memd, toy):
    archive(memd, "the walrus")
    assert memd.session().recall(f"{'invoice line ' * 40_000} {'. ' * 300} pinniped").records


def test_the_live_view_finds_pending_writes_by_meaning(memd, toy):
    memd.write("gone", "seal")
    session = memd.session()
    session.delete("gone")
    session.write("fresh", "walrus")
    assert snippets(session.search("pinniped", view="live")) == ["walrus"]
    assert snippets(session.search("pinniped")) == ["seal"]


def test_an_add_names_pending_and_published_entries_of_the_same_meaning(memd, toy):
    [published] = archive(memd, "invoice")
    session = memd.session()
    pending = session.add_entry(*PLACE, "walrus").entry
    for text, alike in ("bill", [published.id]), ("seal", [pending.id]), ("frost", []):
        assert [similar.id for similar in session.add_entry(*PLACE, text).similar] == alike


def test_a_model_that_finds_all_texts_alike_is_rescaled(memd, home):
    archive(memd, "seal", "invoice")
    use(memd, toy_model(home / "toy", bias=2))
    assert snippets(memd.session().search("walrus")) == ["seal"]


def test_a_record_that_the_model_cannot_read_goes_by_its_words(memd, pytestconfig):
    backup, *_ = archive(
        memd, "周五上线前先备份数据库", "猫在沙发上睡觉", "🎉", "12345", "The logo is teal."
    )
    use(memd, real_model(pytestconfig))
    session = memd.session()
    assert session.search("zzqxj").total == 0
    pasted = "The test suite failed with a timeout while the linker was running. " * 20
    recalled = session.recall(f"{pasted} 周五上线前先备份数据库 {pasted}").records
    assert [record.id for record in recalled] == [backup.id]


def test_a_text_with_no_tokens_does_not_stop_the_model(memd, home):
    file = toy_model(home / "toy") / "tokenizer.json"
    dropping = '"type": "Replace", "pattern": {"String": "?"}, "content": ""'
    edit(file, '"type": "Lowercase"', dropping)
    archive(memd, "seal", "???")
    use(memd, file.parent)
    assert snippets(memd.session().search("walrus")) == ["seal"]


def test_new_weights_beside_the_same_network_are_another_model(memd, home):
    archive(memd, "seal", "invoice")
    for synonyms in [["walrus", "seal"], ["invoice"]], [["walrus"], ["seal", "invoice"]]:
        network = toy_model(home / "toy", synonyms) / "model.onnx"
        (home / "toy/model.onnx_data").unlink(missing_ok=True)
        outside = {"save_as_external_data": True, "size_threshold": 0}
        onnx.save(onnx.load(network), network, location="model.onnx_data", **outside)
        use(memd, network.parent)
    assert memd.session().search("invoice").total == 2


def test_vectors_that_can_be_neither_stored_nor_deleted_leave_keywords_working(memd, toy):
    archive(memd, "walrus", "seal")
    session = memd.session()
    assert session.search("walrus").total == 2
    memd.stop()
    (file := memd.root / ".memd/vectors.db").unlink()
    file.mkdir()
    memd.start()
    assert session.search("walrus").total == 1
    assert "can't be stored" in eventually(lambda: memd.owner.semantic_status().problem)
    assert "is off" in memctl("semantic", "disable").stdout


def test_a_session_opened_without_a_model_stays_without(memd, home):
    archive(memd, "seal")
    early = memd.session()
    use(memd, toy_model(home / "toy"))
    assert (early.search("walrus").total, memd.session().search("walrus").total) == (0, 1)
    early.refresh()
    assert early.search("walrus").total == 1


def test_a_session_that_met_a_large_backlog_stays_without(memd, pytestconfig):
    use(memd, real_model(pytestconfig))
    archive(memd, "a seal", *(f"Fact number {n} " * 20 for n in range(260)))
    early = memd.session()
    assert not early.search("walrus").semantic
    eventually(lambda: memd.owner.semantic_status().waiting < 190, seconds=120)
    memd.restart()
    eventually(lambda: not memd.owner.semantic_status().waiting, seconds=120)
    assert not early.search("walrus").semantic
    assert snippets(memd.session().search("walrus")) == ["a seal"]


def test_long_notes_hold_up_neither_status_nor_purge(memd, pytestconfig):
    for n in range(8):
        text = " ".join(f"Tray {n}.{m} goes in the north oven." for m in range(1600))
        memd.write(f"long-{n}", text, budget=len(text), archived=True)
    memd.configure(semantic={"model": str(real_model(pytestconfig))})
    assert memd.owner.semantic_status().embedded == 0
    assert eventually(lambda: memd.owner.semantic_status().embedded, seconds=120) < 8
    memd.owner.purge(topic="long-0")
    assert memd.owner.semantic_status().waiting


@pytest.mark.parametrize("fate", ["missing", "garbage", "torn"])
def test_lost_vectors_are_made_again_before_a_settled_session_is_answered(memd, toy, fate):
    archive(memd, *(f"seal {'ice ' * (n % 3)}{n}" for n in range(300)))
    embedded(memd)
    session = memd.session()
    before = session.search("walrus")
    memd.stop()
    file = memd.root / ".memd/vectors.db"
    if fate == "missing":
        file.unlink()
    elif fate == "garbage":
        file.write_bytes(b"garbage" * 999)
    else:
        with closing(sqlite3.connect(file)) as db, db:
            db.execute("UPDATE vectors SET vector = x'00' WHERE rowid = 7")
    memd.start()
    assert session.search("walrus") == before and before.total == 300


def test_an_unchanged_text_is_not_embedded_again(memd, toy):
    entry = memd.add("invoice", *PLACE)
    embedded(memd)
    memd.stop()
    # With its stored vector made to mean "seal", a new one would show.
    with closing(sqlite3.connect(memd.root / ".memd/vectors.db")) as db, db:
        db.execute("UPDATE vectors SET vector = ?", [bytes([127, 0, 0, 0, 0, 0])])
    memd.start()
    with memd.session() as session:
        session.edit_entry(match=entry.id, pinned=True)
    assert snippets(memd.session().search("seal")) == ["invoice"]


def test_purge_erases_a_records_vector_and_keeps_the_others(memd, toy):
    secret, _ = archive(memd, "herring herring herring ice ice ship", "seal")
    embedded(memd)

    def is_stored():
        files = (memd.root / ".memd").glob("vectors.db*")
        return any(bytes([0, 0, 42, 85, 127, 0]) in file.read_bytes() for file in files)

    assert is_stored()
    memd.owner.purge(entry_id=secret.id)
    assert not is_stored()
    session = memd.session()
    assert (session.search("fish").total, session.search("walrus").total) == (0, 1)


def test_another_model_makes_its_own_vectors(memd, toy, home):
    archive(memd, "seal", "invoice")
    session = memd.session()
    assert snippets(session.search("walrus")) == ["seal"]
    use(memd, toy_model(home / "other", [["walrus", "invoice"], ["seal"]]))
    assert snippets(session.search("walrus")) == ["invoice"]
    memd.configure()
    assert not session.search("walrus").semantic
    assert memd.owner.semantic_status().model is None
    assert not list((memd.root / ".memd").glob("vectors.db*"))


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("model.onnx", None, "no .onnx file"),
        ("tokenizer.json", None, "no tokenizer.json"),
        ("model.onnx", "version https://git-lfs.github.com/spec/v1", "model.onnx"),
    ],
)
def test_a_broken_model_leaves_keywords_working_and_doctor_says_why(
    memd, toy, file, content, cause
):
    archive(memd, "walrus", "seal")
    (toy / file).unlink()
    if content:
        (toy / file).write_text(content)
    memd.restart()
    session = memd.session()
    assert snippets(session.search("walrus")) == ["walrus"]
    assert session.add_entry(*PLACE, "walrus").similar
    doctor = memctl("doctor", check=False)
    assert doctor.returncode == 1
    assert cause in doctor.stdout and "memctl semantic enable" in doctor.stdout


def test_without_a_model_the_extra_is_never_imported(idle_memd):
    idle_memd.start(launcher=["-X", "importtime", "-m", "memd"])
    archive(idle_memd, "walrus")
    assert idle_memd.session().search("walrus").total == 1
    imported = (
        idle_memd.log() + run("memctl", "status", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    )
    assert "numpy" in imported
    assert not any(name in imported for name in ("onnxruntime", "tokenizers", "huggingface"))
