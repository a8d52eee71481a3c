"""A session's view is frozen, and its writes wait in a queue that survives anything."""

import signal

import pytest
from harness import eventually, refused, request

from memd_client.wire.shapes import NewEntry


def test_snapshot_ignores_later_commits(memd):
    memd.write("old", "before")
    reader = memd.session("reader")
    memd.write("old", "after")
    memd.write("deploy-region", "us-east-1")
    assert reader.search("deploy").matches == []
    assert reader.read("old").note.body == "before"
    assert reader.read("old", view="live").note.body == "after"
    changes = reader.changes().changes
    assert [(c.topic, c.action) for c in changes] == [
        ("old", "updated"),
        ("deploy-region", "created"),
    ]
    reader.refresh()
    assert reader.read("old").note.body == "after" and reader.changes().changes == []


def test_pending_writes_are_private_and_a_commit_leaves_the_snapshot(memd):
    session = memd.session()
    assert session.write("plan", "text").pending_writes == 1
    assert memd.session().list(view="live").notes == [] and memd.markdown() == {}
    assert session.commit().published == 1
    assert session.list().notes == [] and memd.body("plan") == "text"


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_snapshot_prompt_and_queue_survive_a_restart(memd, how):
    memd.write("old", "before", summary="Old")
    session = memd.session()
    prompt = session.prompt().text
    first = session.write("log", "once", append=True, op_id="op-1")
    memd.write("old", "after", summary="New")
    memd.configure(lang="zh")
    memd.restart(how)
    assert memd.topics() == ["old"]
    assert session.prompt().text == prompt and "mm://local/old: Old" in prompt
    assert session.read("old").note.body == "before"
    assert session.write("log", "once", append=True, op_id="op-1") == first
    session.commit()
    assert session.write("log", "once", append=True, op_id="op-1") == first
    session.refresh()
    assert "New" in session.prompt().text and "长期记忆" in session.prompt().text
    session.close()
    assert memd.body("log") == "once"


def test_a_repeated_close_returns_the_first_result(memd):
    session = memd.session()
    session.write("plan", "text")
    first = session.close()
    memd.write("later", "text")
    memd.restart()
    assert session.close() == first
    with refused("SESSION_NOT_FOUND"):
        session.write("plan", "again")


def test_only_abort_discards(memd):
    with pytest.raises(ZeroDivisionError), memd.session() as session:
        session.write("kept", "text")
        raise ZeroDivisionError
    with memd.session() as session:
        session.write("dropped", "second thoughts")
        assert session.abort().dropped == 1
    assert memd.topics() == ["kept"]
    assert memd.owner.audit(topic="dropped").rows[0].text == "second thoughts"


def test_the_last_connection_to_drop_publishes(memd):
    first, second = memd.wire(), memd.wire()
    session = first.open(key="shared")
    assert second.call("session.open", agent="b", key="shared")["resumed"]
    assert second.open(key="shared", agentKey="other") != session
    first.call("note.write", session=session, topic="plan", content="text")
    first.close()
    eventually(lambda: memd.owner.status().sessions[0].attached == 1)
    assert memd.topics() == []
    second.close()
    eventually(memd.topics)
    assert memd.wire().call("session.commit", session=session)["published"] == 0


def test_the_library_attaches_again_after_a_restart(memd):
    client = memd.connect()
    session = client.session("agent")
    memd.restart()
    session.write("plan", "text")
    client.close()
    assert eventually(memd.topics) == ["plan"]


def test_a_client_that_dies_mid_request_and_retries_writes_once(memd):
    session = memd.wire().open(attach=False)
    write = request("note.write", session=session, topic="log", content="x", append=True, opId="1")
    for _ in range(3):
        dying = memd.wire()
        dying.send(write)
        dying.close()
    assert memd.wire().exchange(write)["result"]["pendingWrites"] == 1
    memd.wire().call("session.close", session=session)
    assert memd.body("log") == "x"


def test_a_write_needs_a_session(memd):
    for owner in False, True:
        error = memd.wire(owner).reply("note.write", topic="a", content="b")["error"]
        assert error["data"]["code"] == "WRITE_REQUIRES_AGENT"
    assert memd.wire().reply("note.list")["error"]["data"]["code"] == "INVALID_INPUT"


def test_a_capped_prompt_leaves_out_whole_items_in_order(memd):
    memd.write("global-note", "x", summary="g" * 80)
    memd.write("local-note", "x", summary="l" * 80, scope="workspace")
    memd.add("lesson " * 12, "agent", "workspace")
    memd.add("person " * 12)
    memd.add("archived fact", archived=True)
    session = memd.session()
    whole = session.prompt()
    assert whole.omitted == 0 and "archived fact" not in whole.text
    marks = ["person " * 12, "lesson " * 12, "l" * 80, "g" * 80]
    omissions = set()
    for cap in range(150, len(whole.text), 23):
        prompt = session.prompt(cap)
        kept = 4 - prompt.omitted
        assert len(prompt.text) <= cap and f"{prompt.omitted} left out" in prompt.text
        assert [mark in prompt.text for mark in marks] == [True] * kept + [False] * prompt.omitted
        omissions.add(prompt.omitted)
    assert omissions == {1, 2, 3, 4}


def test_a_write_that_the_disk_refused_leaves_no_trace_of_itself(memd):
    session = memd.session()
    session.write("first", "text")
    with memd.full_disk():
        with refused("E_IO"):
            session.write("log", "once", append=True, op_id="op")
        with refused("E_IO"):
            session.commit()
    retried = session.write("log", "once", append=True, op_id="op")
    assert (retried.pending_writes, retried.usage.index.entries) == (2, 2)
    assert session.close().published == 2 and memd.body("log") == "once"


def test_pending_writes_are_counted_for_each_session(memd):
    one, other = memd.session(), memd.session()
    facts = [NewEntry("user", "user-global", text) for text in ("a", "b", "c")]
    counts = [one.seed(facts), other.write("x", "text"), one.write("y", "text")]
    assert [result.pending_writes for result in counts] == [1, 1, 2]
    memd.restart(signal.SIGKILL)
    assert one.write("z", "text").pending_writes == 3 and memd.owner.budget().pending_writes == 4
    one.commit()
    assert [session.write("w", "same").pending_writes for session in (one, other)] == [1, 2]
