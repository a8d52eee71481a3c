"""A hook gives a harness the prompt, and never gets in its way."""

import json
import signal

import pytest
from harness import memctl

from memd_client.wire.shapes import NewEntry


def hook(name="SessionStart", *flags, **fields):
    return memctl(
        "hook", *flags, stdin=json.dumps({"hook_event_name": name, "session_id": "s1", **fields})
    )


def context(done):
    return json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]


def test_the_prompt_is_frozen_until_a_compaction_and_the_end_publishes(memd):
    first = context(hook(source="startup"))
    memd.add("Likes tea")
    memd.session(key="s1").write("mine", "text", summary="From this session")
    assert context(hook(source="resume")) == first
    refreshed = context(hook(source="compact"))
    assert "Likes tea" in refreshed and "From this session" in refreshed
    memd.session(key="s1").add_entry("user", "user-global", "x" * 1700)
    assert hook("Stop").stdout == "" and len(memd.texts()) == 1
    ended = hook("SessionEnd")
    assert (ended.stdout, len(memd.texts()), memd.owner.status().sessions) == ("", 2, [])
    assert "85% full" in ended.stderr


@pytest.mark.parametrize("filler", ['"\\', "汉字", "😀"])
def test_full_memory_fits_each_cap_and_says_what_it_left_out(memd, filler):
    with memd.session() as session:
        for scope in "user-global", "workspace":
            for track, count in ("user", 19), ("agent", 39):
                session.seed([NewEntry(track, scope, filler * 50)] * count)
            for n in range(27):
                session.write(f"note-{n}", "text", summary=filler * 60, scope=scope)
    claude, codex = (hook("SessionStart", "--harness", name) for name in ("claude-code", "codex"))
    assert 8000 < len(claude.stdout.encode("utf-16-le")) // 2 <= 10_000
    assert len(context(codex).encode()) <= 7500
    assert "left out" in context(claude) and "left out" in context(codex)


@pytest.mark.parametrize("name", ["SessionStart", "SessionEnd"])
def test_a_hung_daemon_costs_one_line_and_no_failure(memd, name):
    memd.process.send_signal(signal.SIGSTOP)
    done = hook(name)
    assert (done.stdout, done.stderr.count("\n")) == ("", 1) and "in time" in done.stderr


def test_nothing_else_makes_a_hook_fail(idle_memd, monkeypatch):
    monkeypatch.delenv("MEMD_NO_AUTOSTART")
    idle_memd.config.write_text("nonsense = 1")
    for done in hook(), hook("SessionStart", "--bogus"), memctl("hook", stdin="{not json"):
        assert (done.stdout, done.stderr.count("\n")) == ("", 1)
