"""Budgets are hard, and nothing is cut."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import append, refused

from memd_client import errors


def fill(memd, count, **options):
    with memd.session() as session:
        for n in range(count):
            session.write(f"note-{n:02}", "text", **options)


def test_the_body_is_checked_first_then_the_file(memd):
    session = memd.session()
    session.write("fits", "😀" * 4000)
    with refused("E_WRITE_BUDGET_EXCEEDED") as caught:
        session.write("fits", "x", append=True)
    assert caught.value.details["usage"]["overflow"] == 2
    with refused("E_WRITE_BUDGET_EXCEEDED"):
        session.write("big", "字" * 30000)
    with refused("E_FILE_BUDGET_EXCEEDED"):
        session.write("big", "字" * 30000, budget=30000)
    assert session.close().published == 1


@pytest.mark.parametrize(
    ("count", "summary"), [(27, "short"), (15, "字" * 500)], ids=["lines", "bytes"]
)
def test_a_full_index_refuses_and_offers_ways_out(memd, count, summary):
    fill(memd, count, summary=summary)
    before = memd.markdown()
    with memd.session() as session:
        session.read("note-00")
        with refused("E_INDEX_BUDGET_EXCEEDED") as caught:
            session.write("extra", "text", summary=summary)
        assert caught.value.details["usage"]["index"]["overBudget"]
        assert caught.value.details["leastRecentlyUsed"][0] == "note-01"
        assert "consolidate" in str(caught.value)
        session.commit()
        assert memd.markdown() == before
        session.write("spare", "text", summary=summary, archived=True)
        session.archive("note-01")
        session.write("extra", "text", summary=summary)
    assert len(memd.topics()) == count and "extra" in memd.topics()


def test_an_index_edited_past_its_cap_is_served_whole(memd):
    fill(memd, 27)
    append(memd.root / "MEMORY.md", "".join(f"my line {n}\n" for n in range(24)))
    with memd.session() as session:
        index = session.budget().memories[0].index
        assert (index.lines, index.over_budget, index.overflow_lines) == (221, True, 21)
        assert len(session.list().notes) == 27
        with refused("E_INDEX_BUDGET_EXCEEDED"):
            session.write("extra", "text")
        session.write("note-03", "same")
        session.delete("note-04")
    assert len(memd.topics()) == 26
    assert "my line 23" in (memd.root / "MEMORY.md").read_text()


def test_pending_growth_is_reserved_and_pending_shrinkage_is_not_lent(memd):
    fill(memd, 26)
    first, second = memd.session(), memd.session()
    first.write("mine", "text")
    first.delete("note-00")
    with refused("E_INDEX_BUDGET_EXCEEDED") as caught:
        second.write("theirs", "text")
    assert caught.value.details["reserved"]["lines"] == 7
    first.abort()
    second.write("theirs", "text")


def test_two_sessions_cannot_both_spend_the_room_of_one_delete(memd):
    fill(memd, 27)
    first, second = memd.session(), memd.session()
    for session in first, second:
        session.delete("note-00")
    first.write("mine", "text")
    first.close()
    with refused("E_INDEX_BUDGET_EXCEEDED"):
        second.write("theirs", "text")


@pytest.mark.parametrize("kind", ["note", "entry"])
def test_racing_agents_never_overshoot(memd, kind):
    fill(memd, 24)
    memd.add("x" * 1700)

    def race(n):
        with memd.connect().session(f"agent-{n}") as session:
            try:
                if kind == "note":
                    session.write(f"racer-{n}", "text")
                else:
                    session.add_entry("user", "user-global", str(n) * 100)
            except (errors.IndexBudgetExceeded, errors.BudgetExceeded):
                return 0
            return session.close().published

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(race, range(8))) == 3
    assert len(memd.topics()) + len(memd.texts()) == 28
    assert memd.owner.inbox().items == []


def test_a_change_that_a_merge_pushes_over_goes_to_the_inbox(memd):
    memd.write("log", "start", budget=20)
    first, second = memd.session(), memd.session()
    first.write("log", "a" * 10, append=True)
    second.write("log", "b" * 10, append=True)
    second.write("other", "text")
    first.close()
    result = second.close()
    assert (result.published, len(result.conflicts)) == (1, 1)
    assert "b" * 10 in memd.owner.inbox().items[0].text


def test_the_report_counts_pending_writes_and_an_unwritten_workspace(memd):
    session = memd.session()
    session.write("plan", "x" * 1000)
    report = session.budget()
    assert [memory.scope for memory in report.memories] == ["user-global", "workspace"]
    assert report.memories[0].per_topic[0].budget_used_pct == 25
    assert report.pending_writes == memd.owner.budget().pending_writes == 1
    assert not (memd.root / "workspaces").exists()


def test_which_notes_were_read_is_known_after_a_restart(memd):
    fill(memd, 27)
    with memd.session() as session:
        session.read("note-00")
        session.read("note-01", view="live")
    memd.restart()
    with refused("E_INDEX_BUDGET_EXCEEDED") as caught:
        memd.session().write("extra", "text")
    assert caught.value.details["leastRecentlyUsed"][0] == "note-02"


def test_many_sessions_that_start_one_note_reserve_room_for_one(memd):
    sessions = [memd.session(f"agent-{n}") for n in range(40)]
    for n, session in enumerate(sessions[:30]):
        session.write("log", f"line {n}", append=True)
    sessions[0].close()
    for n, session in enumerate(sessions[30:]):
        session.write(f"own-{n}", "text")
    assert [session.close().conflicts for session in sessions[1:]] == [[]] * 39
    assert len(memd.body("log").split("\n")) == 30


def test_growth_that_a_session_takes_back_is_reserved_once(memd):
    memd.configure(budgets={"user": {"userGlobal": 100}})
    memd.add("k" * 20)
    fickle, other = memd.session(), memd.session()
    for _ in range(10):
        fickle.add_entry("user", "user-global", "a" * 30)
        fickle.remove_entry("user", "user-global", "aaa")
        fickle.replace_entry("user", "user-global", "k", "k" * 5)
        fickle.replace_entry("user", "user-global", "k", "k" * 20)
    other.add_entry("user", "user-global", "b" * 50)
    with refused("BUDGET_EXCEEDED"):
        other.add_entry("user", "user-global", "c")
    assert other.close().conflicts == fickle.close().conflicts == []
