"""Bringing memory in, and taking it out, without losing a word."""

import base64
import json
import random
import re
import shutil
import sys
from contextlib import suppress

import pytest
from harness import (
    FAKE_TOKEN,
    REPOSITORY,
    Daemon,
    Terminal,
    memctl,
    memctl_json,
    refused,
    request,
    run,
)
from hypothesis import given
from hypothesis import strategies as st

from memd import adapters
from memd.records import Note
from memd.transactions import importing
from memd.transactions.view import Resolved
from memd_client import errors
from memd_client.wire.results import LeftOut

INSTRUCTIONS = """\
# Bakery orders

## Style
- Use *tabs* in the café menu
  - even in tables

  ```make
  # not a heading
  - not a bullet
  ```
- Keep functions short

Run this before a release:

```sh
make bake
```

### A heading that is far too long to be anybody's tag
| oven | degrees |
|---|---|
| north | 220 |

1. Weigh
2. Knead

<!-- managed by a tool -->

[rota]: https://example.com/rota

## Never skip proofing
"""

SAMPLES = {
    "CLAUDE.md": INSTRUCTIONS,
    "USER.md": "Likes crème brûlée.\n§\nWorks nights,\nand § is just a sign.",
    "mem0.json": '{"results": [\n{"memory": "Likes crème", "metadata": null, "categories": ["food"]}\n]}\n',
    "memory.jsonl": (
        '{"type":"entity","name":"oven","entityType":"tool","observations":["Runs hot","Née 1999"]}\n'
        '{"type":"relation","from":"bakers","to":"oven","relationType":"clean"}'
    ),
}


def convert(adapter, payload, name=None):
    return adapters.with_built_ins().get(adapter).adapt(payload, name)


def texts_and_tags(converted):
    return [(entry.text, entry.tags) for entry in converted.entries]


def words(text):
    return set(re.findall(r"\w+", text))


def test_instructions_keep_fences_and_sub_bullets_with_what_introduces_them():
    assert texts_and_tags(convert("claude-code-memory-md", INSTRUCTIONS)) == [
        (
            "Use *tabs* in the café menu\n- even in tables\n\n"
            "```make\n# not a heading\n- not a bullet\n```",
            ["Style", "Bakery orders"],
        ),
        ("Keep functions short", ["Style"]),
        ("Run this before a release:\n\n```sh\nmake bake\n```", ["Style"]),
        (
            "A heading that is far too long to be anybody's tag:\n"
            "| oven | degrees |\n|---|---|\n| north | 220 |",
            ["Style"],
        ),
        ("<!-- managed by a tool -->", []),
        (
            "A heading that is far too long to be anybody's tag:\n"
            "1. Weigh\n2. Knead\n\n[rota]: https://example.com/rota",
            ["Style"],
        ),
        ("Never skip proofing", ["Bakery orders"]),
    ]


LINES = st.sampled_from(
    [
        "# ",
        "## ",
        "### " + "long " * 8,
        "- ",
        "  - ",
        "1. ",
        "```",
        "> ",
        "    ",
        "| ",
        "",
        "<!-- ",
        "[a]: ",
        "---\n",
        "===\n",
        "\n",
    ]
)


@given(st.lists(LINES, max_size=12))
def test_no_word_of_any_markdown_is_lost(starts):
    text = "".join(f"{start}word{n}\n" for n, start in enumerate(starts))
    kept = texts_and_tags(convert("claude-code-memory-md", text))
    assert words(text) <= words(" ".join(" ".join([text, *tags]) for text, tags in kept))


def test_rules_keep_their_meaning_in_the_prompt(memd):
    text = "Never do these:\n\n- Push\n- Force\n\n## Avoid\n1. Haste\n2. Waste\n"
    with memd.session() as session:
        session.import_(text + "## Big\n" + "| a | b |\n" * 2000, archived=True, dry_run=True)
        session.import_(text)
    expected = "- Never do these:\n  - Push\n  - Force\n- [Avoid] 1. Haste\n  2. Waste"
    assert expected in memd.session().prompt().text


def test_the_archive_flag_takes_it_all_and_a_second_run_adds_nothing(memd, home):
    path = home / "shop/CLAUDE.md"
    path.write_text(text := "".join(INSTRUCTIONS.replace("a", f"a{n}") for n in range(50)))
    run("git", "init", "-q")
    with refused("BUDGET_EXCEEDED"):
        memd.session().import_(text)
    assert memctl("import", path, "--archive", check=False).returncode == 1
    result = memctl_json("import", path, "--archive", "--yes")
    stored = memd.owner.query(archived=True, limit=1000).entries
    assert {(entry.track, entry.scope) for entry in stored} == {("agent", "workspace")}
    assert words(text) <= words(" ".join(" ".join([e.text, *e.tags]) for e in stored))
    assert sum(row.action == "seed" for row in memd.owner.audit(limit=1000).rows) == result["added"]
    again = memctl("import", path, "--archive").stdout
    assert "Nothing to add" in again and f"{result['added']} already there" in again


def test_import_shows_the_budgets_and_asks_once(memd, home):
    (home / "MEMORY.md").write_text("One entry, so no separator.")
    with Terminal("memctl", "import", home / "MEMORY.md") as terminal:
        terminal.expect("agent/user-global goes from 0 to 27")
        terminal.expect("Add 1 record? [y/N]")
        terminal.type("y\n")
        assert "published" in terminal.finish()
    assert memd.texts(track="agent") == ["One entry, so no separator."]


@pytest.mark.parametrize("name", SAMPLES)
def test_each_format_is_detected_however_it_was_saved(memd, home, name):
    text, path = SAMPLES[name], home / name
    results = []
    for data in [
        text.encode(),
        text.replace("\n", "\r\n").encode("utf-16"),
        text.replace("\n", "\r").encode("utf-8-sig"),
        f"\n\n{text}\n\n".encode(),
    ]:
        path.write_bytes(data)
        result = memctl_json("import", path, "--dry-run")
        results.append([(e["text"], e["tags"], e["track"], e["source"]) for e in result["entries"]])
    assert results[0] and results == [results[0]] * 4 and memd.markdown() == {}
    path.write_bytes(text.encode("latin-1"))
    assert re.search(r"line \d+: byte", memctl("import", path, check=False).stderr)


@pytest.mark.parametrize(
    ("adapter", "payload", "line", "advice"),
    [
        ("hermes-memory-md", "## Prefs\n- fine\n\nsome prose", 4, "bullet"),
        ("mem0", {"messages": [{"role": "user", "content": "hi"}]}, None, "extract"),
        ("mem0", '{"facts": [\n{"memory": "a"},\n{memory}]}', 3, "JSON"),
        ("mem0", '{"facts": [\n\n{"memory": "a"},]}', 3, "JSON"),
        ("mcp-memory", '{"type":"entity","name":"a"}\n\n{"type":"other"}', 3, "entity"),
        ("memory-export-v1", {"schema": "memory-export-v2", "entries": []}, None, "schema"),
        ("claude-code-memory-md", "a\n\n" + "x" * 17000, 3, "split"),
    ],
)
def test_what_cannot_be_converted_is_refused_with_its_line(adapter, payload, line, advice):
    with refused("ADAPTER_PAYLOAD") as caught:
        convert(adapter, payload)
    assert (caught.value.details["adapterId"], caught.value.details.get("line")) == (adapter, line)
    assert advice in str(caught.value)


def test_the_standards_own_forms():
    facts = {"facts": [{"memory": "Tea", "metadata": {"category": "food", "tags": ["hot"]}}]}
    for payload in facts, facts["facts"], json.dumps(facts):
        assert texts_and_tags(convert("mem0", payload)) == [("Tea", ["food", "hot"])]
    [entry] = convert("hermes-memory-md", "# Memory\n\n## Food\n- Tea\n").entries
    assert (entry.text, entry.tags, entry.track, entry.source) == (
        "Tea",
        ["Food"],
        "user",
        "hermes-memory-md",
    )


def test_an_unknown_format_names_the_candidates_and_a_credential_its_line(memd):
    session = memd.session()
    with refused("ADAPTER_NOT_FOUND") as caught:
        session.import_({"what": "is this"})
    assert "mem0" in caught.value.details["candidates"]
    with refused("ADAPTER_NOT_FOUND"):
        session.import_("- x", "nope")
    with refused("SECRET_DETECTED") as caught:
        session.import_(f"- fine\n\n- the token is {FAKE_TOKEN}\n", name="AGENTS.md")
    assert caught.value.details["line"] == 3
    memd.configure(gate={"overrides": {"source:mem0": "ask"}})
    assert session.import_([{"memory": "a"}, {"memory": "b"}]).status == "held"
    assert len(memd.owner.inbox().items) == 1


def test_skipping_secrets_leaves_out_every_piece_of_one_and_says_where(memd):
    body = base64.b64encode(random.Random(0).randbytes(48)).decode()
    key = "-----{} PGP PRIVATE " + "KEY BLOCK-----"
    files = {
        "CLAUDE.md": f"- Sift the flour\n- The token is {FAKE_TOKEN}\n- Knead",
        # The adapter cuts the key in two at its blank line, and the heading down to a tag.
        "AGENTS.md": f"Bake\n\n{key.format('BEGIN')}\n\n{body}\n{key.format('END')}\n",
        "GEMINI.md": f"## {FAKE_TOKEN}\n- One\n- Two\n## Ovens\n- Preheat",
    }
    with memd.session() as session:
        with refused("SECRET_DETECTED"):
            session.import_({"files": files})
        result = session.import_({"files": files}, skip_secrets=True)
    assert result.left_out == [
        LeftOut("entry", 2, "a GitHub token", "CLAUDE.md", 2),
        LeftOut("entry", 5, "a private key", "AGENTS.md", 3),
        LeftOut("entry", 6, "a GitHub token", "GEMINI.md", 1),
        LeftOut("entry", 7, "a GitHub token", "GEMINI.md", 1),
    ]
    assert (result.added, result.skipped) == (4, 0)
    assert memd.texts() == ["Bake", "Knead", "Preheat", "Sift the flour"]
    memd.stop()
    for secret in FAKE_TOKEN[:20], body:
        assert memd.files_holding(secret) == [] and secret not in memd.log() + repr(result)


def test_skipping_secrets_in_json_and_in_the_names_of_files(memd):
    session = memd.session()
    facts = [{"memory": "Tea"}, {"memory": f'say "{FAKE_TOKEN}"\n'}, {"memory": "Rye"}]
    text = json.dumps(facts, indent=1)
    for payload, line in (facts, None), (text, 6), (text.replace("ghp", "\\u0067hp"), None):
        result = session.import_(payload, skip_secrets=True, dry_run=True)
        assert [entry.text for entry in result.entries] == ["Tea", "Rye"]
        assert result.left_out == [LeftOut("entry", 2, "a GitHub token", None, line)]
    files = {"rye.md": "Sour.", f"{FAKE_TOKEN}.md": "Named badly."}
    result = session.import_({"files": files}, skip_secrets=True)
    assert [note.topic for note in result.notes] == ["rye"]
    assert result.left_out == [LeftOut("note", 2, "a GitHub token", "[credential].md")]


def test_import_offers_to_go_on_without_credentials_and_yes_alone_does_not(memd, home):
    path = home / "CLAUDE.md"
    path.write_text(f"- Sift the flour\n- The token is {FAKE_TOKEN}\n")
    named = "CLAUDE.md, line 2, entry 2: a GitHub token"
    for flags in [], ["--yes"], ["--dry-run"]:
        done = memctl("import", path, *flags, check=False)
        assert done.returncode and named in done.stderr and "--skip-secrets" in done.stderr
    with Terminal("memctl", "import", path, "--yes") as terminal:
        assert "--skip-secrets" in terminal.finish()
    with Terminal("memctl", "import", path) as terminal:
        terminal.expect("Go on without 1 record? [y/N]")
        terminal.type("n\n")
        assert "cancelled" in terminal.finish()
    assert memd.texts() == []
    with Terminal("memctl", "import", path) as terminal:
        for question in "Go on without 1 record? [y/N]", "Add 1 record? [y/N]":
            terminal.expect(question)
            terminal.type("y\n")
        shown = terminal.finish()
    assert named in shown and "left out 1" in shown and FAKE_TOKEN not in shown
    assert memd.texts() == ["Sift the flour"]
    path.write_text(f"- Knead\n- The token is {FAKE_TOKEN}\n")
    result = memctl_json("import", path, "--yes", "--skip-secrets")
    assert (result["added"], [each["line"] for each in result["leftOut"]]) == (1, [2])


def test_too_many_records_are_refused_before_any_is_read():
    with refused("LIMIT_EXCEEDED"):
        convert("memory-export-v1", {"schema": "memory-export-v1", "entries": [None] * 50_001})


class Notes:
    """Stands in for a draft over some notes, and counts the look-ups that an import makes."""

    def __init__(self):
        self.notes, self.lookups = {}, 0
        self.admission = self

    def lookup(self, ref):
        self.lookups += 1
        note = self.notes.get(ref.key.lower())
        return Resolved(note if note and note.topic == ref.key else None, None)

    def case_twin(self, ref):
        return self.notes.get(ref.key.lower())

    def import_(self, pairs):
        new = [Note(memory="", topic=topic, file="", text=text) for topic, text in pairs]
        added = list(importing._with_free_topics(self, new))
        self.notes |= {note.topic.lower(): note for note in added}
        return [(note.topic, note.text) for note in added]


@pytest.mark.parametrize("topic", ["plan", "p" * 58 + "{}"])
def test_importing_notes_with_one_topic_takes_a_few_lookups_each(topic):
    store, pairs = Notes(), [(topic.format(n // 2), f"text {n}") for n in range(400)]
    assert len(store.import_(pairs)) == 400
    assert store.import_(pairs) == []
    assert store.lookups <= 4 * 400


_TOPICS = ["a", "A", "a-2", "A-3", "a-2-2", "p" * 58, "p" * 59, "p" * 58 + "-2"]


@given(st.lists(st.lists(st.tuples(st.sampled_from(_TOPICS), st.sampled_from("wxyz")))))
def test_a_note_takes_the_first_free_number_unless_an_earlier_one_has_its_text(imports):
    store, texts = Notes(), {}
    for pairs in imports:
        expected = []
        for topic, body in pairs:
            for key in [topic, *(f"{topic[:58]}-{n}" for n in range(2, 99))]:
                if key.lower() not in texts:
                    expected.append((key, body))
                if texts.setdefault(key.lower(), body) == body:
                    break
        assert store.import_(pairs) == expected


def test_an_auto_memory_folder_becomes_notes_and_overwrites_none(memd, home):
    folder = home / "auto"
    folder.mkdir()
    files = {
        "MEMORY.md": "# Index\n- [Ovens](ovens.md) — mind the draught\n- [Rye](黑麦.md): sour\nOpen at six.\n",
        "ovens.md": "---\nname: ovens\ndescription: >\n  Ovens run\n  hot\nmetadata:\n  type: project\n---\nSee [[rye]].\n",
        "flour.md": "---\ndescription: Flour: always sift\ntype: feedback\n---\n\nSift it.",
        "黑麦.md": "No front matter.",
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    memd.write("flour", "Mine.")
    assert memctl_json("import", folder, "--yes")["adapter"] == "claude-auto-memory"
    notes = {note.body: note for note in (memd.owner.read(topic).note for topic in memd.topics())}
    ovens, flour = notes["See [[rye]]."], notes["Sift it."]
    assert (ovens.topic, ovens.summary, ovens.tags) == ("ovens", "Ovens run hot", ["project"])
    assert "mind the draught" in ovens.entry_body
    assert (flour.topic, flour.summary, flour.tags) == (
        "flour-2",
        "Flour: always sift",
        ["feedback"],
    )
    assert notes["No front matter."].summary == "sour" and "Mine." in notes
    assert "# Index\nOpen at six." in notes
    assert memctl_json("import", folder, "--yes")["skipped"] == 4


def test_only_an_import_that_goes_through_links_workspaces(memd, home):
    shop, copy = str(home / "shop"), str(home / "copy")
    memd.add("Opens at seven", "agent", "workspace")

    def envelope(text):
        entry = {"track": "agent", "scope": "workspace", "workspaceKey": copy, "text": text}
        workspace = {"memoryId": "any", "paths": [shop, copy], "remote": None}
        return {"schema": "memory-export-v1", "entries": [entry], "workspaces": [workspace]}

    def linked():
        return [workspace.paths for workspace in memd.owner.workspaces().workspaces]

    with memd.session(owner=True) as session:
        assert session.import_(envelope("Closes at six"), dry_run=True).added == 1
        with refused("BUDGET_EXCEEDED"):
            session.import_(envelope("long " * 1000))
        assert linked() == [[shop]]
        session.import_(envelope("Closes at six"))
        memd.restart(9)
        assert linked() == [[shop, copy]]


def test_a_session_opened_during_an_import_finds_the_folders_that_it_links(memd):
    entries = [
        {"track": "agent", "scope": "workspace", "workspaceKey": "/a", "text": f"fact {n}"}
        for n in range(300)
    ]
    workspace = {"memoryId": "any", "paths": ["/a", "/b"], "remote": None}
    payload = {"schema": "memory-export-v1", "entries": entries, "workspaces": [workspace]}
    wire = memd.wire(owner=True)
    session = wire.open()
    wire.send(request("import", session=session, payload=payload))
    wire.send(request("session.open", agent="other", workspace="/b"))
    assert ["result" in wire.receive() for _ in range(2)] == [True, True]
    wire.call("session.close", session=session)
    with memd.session(workspace="/b") as later:
        assert later.query().total == 300


def test_a_backup_restores_every_workspace_key_and_shelf(memd, home):
    for folder in "a", "b":
        with memd.session(workspace=home / folder, agent_key=folder) as session:
            for archived in False, True:
                session.add_entry("agent", "workspace", "twice", tags=["T"], archived=archived)
                session.write(
                    f"n-{archived}", f"in\r\n{folder}", "S", "t", 9, "workspace", archived=archived
                )
    memd.add("global")
    rev = memd.owner.hello().rev
    assert "other workspaces" in memctl("export").stderr
    backup = memctl("export", "--all")
    assert backup.stderr == "" and memd.owner.hello().rev == rev
    (home / "backup.json").write_text(backup.stdout)
    with refused("INVALID_INPUT"):
        memd.session().import_(backup.stdout)

    def lasting(daemon):
        envelope = daemon.owner.export().payload
        fresh = ("id", "createdAt", "updatedAt", "updated", "sessionId")
        shelves = (
            shelf[kind]
            for shelf in (envelope, envelope["archived"])
            for kind in ("entries", "notes")
        )
        return [
            sorted(str({k: v for k, v in r.items() if k not in fresh}) for r in s) for s in shelves
        ]

    restored = Daemon(home, home / "restored")
    try:
        restored.start()
        memctl("import", home / "backup.json", "--yes", "--root", restored.root)
        assert lasting(restored) == lasting(memd)
    finally:
        restored.close()


@pytest.mark.parametrize(
    "adapter",
    ["mem0", "hermes-memory-md", "claude-code-memory-md", "mcp-memory", "claude-auto-memory"],
)
def test_what_is_exported_is_all_there_when_it_is_imported_again(memd, home, adapter):
    for text in "oven: runs hot", "two\n\n- lines 行\n```\n# code\n```", "## not a heading":
        memd.add(text, tags=["C#"])
    memd.write("plan", "---\nbody", summary='a "quoted": summary', tags="project")
    done = memctl("export", "--adapter", adapter)
    assert ("3 entries" if adapter == "claude-auto-memory" else "1 note") in done.stderr
    (home / "exported").write_text(done.stdout)
    result = memctl_json("import", home / "exported", "--adapter", adapter, "--yes")
    assert (result["added"], result["skipped"]) == (0, 1 if adapter == "claude-auto-memory" else 3)


def test_register_checks_the_shape_and_can_be_undone():
    registry = adapters.with_built_ins()
    good = {
        "id": "mine",
        "name": "Mine",
        "description": "d",
        "version": "1",
        "importFormats": ["text"],
        "exportFormat": "text",
        "adapt": list,
        "export": list,
    }
    for bad in {"id": "Not Kebab"}, {"id": "mem0"}, {"adapt": None}, {"importFormats": 7}:
        with refused("INVALID_INPUT"):
            registry.register(good | bad)
    unregister = registry.register(good)
    assert registry.get("mine").adapt([{"text": "x"}], None).entries[0].source == "mine"
    unregister()
    with refused("ADAPTER_NOT_FOUND"):
        registry.get("mine")


def test_a_real_package_plugs_in_on_reload_and_a_broken_one_stops_nothing(idle_memd, home):
    site = home / "site"
    site.mkdir()
    idle_memd.start(env={"PYTHONPATH": str(site)})
    source = shutil.copytree(REPOSITORY / "docs/example-adapter", home / "source")
    offline = ["--no-index", "--no-build-isolation", "--no-deps", "--no-cache-dir"]
    run(sys.executable, "-m", "pip", "install", *offline, "--target", site, source)
    (site / "bad-1.dist-info").mkdir()
    (site / "bad-1.dist-info/METADATA").write_text("Name: bad\nVersion: 1\n")
    (site / "bad-1.dist-info/entry_points.txt").write_text("[memd.adapters]\nquitter = bad\n")
    (site / "bad.py").write_text("raise SystemExit('no')")
    for _ in range(2):
        memctl("reload")
    assert "quitter is broken" in memctl("adapters").stdout
    (home / "facts.tsv").write_text("food\tLikes tea\n")
    memctl("import", home / "facts.tsv", "--yes")
    assert memctl("export", "--adapter", "tsv").stdout == "food\tLikes tea\n"
    (home / "facts.tsv").write_text("food\tfine\nno tab\n")
    assert "line 2" in memctl("import", home / "facts.tsv", check=False).stderr


KEYS = st.sampled_from(
    ["facts", "results", "memory", "files", "schema", "entries", "type", "name", "a.md"]
)
VALUES = st.recursive(
    st.none()
    | st.integers()
    | st.text()
    | st.sampled_from(["memory-export-v1", "entity", "---\na: [\n---\n"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
)


@given(VALUES | VALUES.map(json.dumps))
def test_any_payload_gives_records_or_a_typed_error(payload):
    registry = adapters.with_built_ins()
    with suppress(errors.AdapterPayload, errors.AdapterNotFound):
        assert registry.detect(payload, None) in registry
    for adapter in registry:
        with suppress(errors.AdapterPayload):
            assert all(entry.source for entry in adapter.adapt(payload, None).entries)


@pytest.mark.parametrize("name", ["CLAUDE.md", "MEMORY.md", "notes.md"])
def test_a_no_break_space_after_a_bullet_imports_like_a_space(memd, home, name):
    fence = "```\n-\xa0kept\n```"
    text = "-\xa0Use tabs\n  -\xa0always\n-\xa0Wait 5\xa0s\n\nRun this:\n\n"
    (home / name).write_text(f"{text}{fence}\n")
    memctl("import", home / name, "--yes")
    assert set(memd.texts()) == {"Use tabs\n- always", "Wait 5\xa0s", f"Run this:\n\n{fence}"}
