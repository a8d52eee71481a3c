"""Every imported record makes sense alone, and applies where its file did."""

import json

import pytest

from memd import adapters


def read(payload, name=None):
    registry = adapters.with_built_ins()
    return registry.detect(payload, name).adapt(payload, name)


def texts(markdown):
    return [entry.text for entry in read(markdown).entries]


LONG_HEADING = "Things that you should absolutely never do"


@pytest.mark.parametrize(
    ("above", "start", "tags"),
    [
        (f"## {LONG_HEADING}\n", f"{LONG_HEADING}:\n", []),
        ("# Never\n## With git\n", "", ["With git", "Never"]),
        ("**Forbidden**\n", "", ["Forbidden"]),
        ("**Forbidden:**\n\n", "", ["Forbidden"]),
        ("❌ Bad\n\n", "", ["❌ Bad"]),
    ],
)
def test_a_heading_or_a_label_stays_whole_with_each_item(above, start, tags):
    entries = read(f"{above}- Commit keys\n- Skip hooks\n").entries
    assert [(entry.text, entry.tags) for entry in entries] == [
        (f"{start}Commit keys", tags),
        (f"{start}Skip hooks", tags),
    ]


def test_a_format_with_no_tags_keeps_a_heading_that_forbids():
    record = {"track": "user", "text": "Commit keys", "tags": ["Do NOT", "Git"]}
    assert adapters.hermes.export([record]) == "Do NOT: Commit keys"


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_a_label_governs_its_own_list_and_nothing_after_it(gap):
    parts = ["**Forbidden**", "- Keys", "**Allowed**", "- Tests", "\nThe oven is slow."]
    assert [(entry.text, entry.tags) for entry in read(gap.join(parts)).entries] == [
        ("Keys", ["Forbidden"]),
        ("Tests", ["Allowed"]),
        ("The oven is slow.", []),
    ]
    assert texts(gap.join(["Don't:", "- Keys", "Do:", "- Tests"])) == [
        "Don't:\n- Keys",
        "Do:\n- Tests",
    ]


@pytest.mark.parametrize(
    "rule",
    [
        "Before a commit, run:\n\n```\nmake a\n```\n\n```\nmake b\n```\n\n```\nmake c\n```\n\nAll three must pass.",
        "To release, run:\n\n```\nmake a\n```\n\nThen run:\n\n```\nmake b\n```",
        "1. Weigh the flour\n2. Knead it\n3. Let it rest",
        "Pin every version.\n\nThis keeps builds the same.",
    ],
)
def test_a_rule_is_not_shredded(rule):
    assert texts(f"{rule}\n\n- Another rule\n") == [rule, "Another rule"]


def test_a_long_list_is_cut_between_items_which_keep_their_lead_in():
    items = [f"- Step on tray {n}, which is very hot indeed" for n in range(40)]
    expected = [f"Never do these:\n{item}" for item in items]
    assert texts("\n".join(["Never do these:", *items])) == expected
    assert texts("\n  ".join(["- Never do these:", *items])) == expected


def test_a_long_table_is_cut_between_rows_which_keep_their_header():
    top, rows = "Ovens:\n\n| oven | heat |\n|---|---|\n", [f"| o{n} | {n} |" for n in range(200)]
    pieces = texts(top + "\n".join(rows))
    assert len(pieces) > 1 and all(piece.startswith(top) for piece in pieces)
    assert "\n".join(piece.removeprefix(top) for piece in pieces) == "\n".join(rows)


@pytest.mark.parametrize(
    ("name", "front", "paths"),
    [
        (".cursor/rules/t.mdc", "description:\nglobs: tests/**\nalwaysApply: false", ["tests/**"]),
        (".cursor/rules/t.mdc", "globs: *.{ts,tsx}, ./a/*.py,!b", ["*.{ts,tsx}", "a/*.py"]),
        (".cursor/rules/t.mdc", "globs: tests/**\nalwaysApply: true", None),
        ("web/.cursor/rules/t.mdc", 'globs: ["*.ts", "a/*"]', ["web/**/*.ts", "web/a/*"]),
        (".claude/rules/t.md", "paths:\n  - **/*.sql\n  - 'db/**'", ["**/*.sql", "db/**"]),
        (".github/instructions/t.instructions.md", "applyTo: '**/*.go'", ["**/*.go"]),
        (".github/instructions/t.instructions.md", "applyTo: '**'", None),
        ("src/domain/AGENTS.md", "", ["src/domain/**"]),
        (".claude/CLAUDE.md", "", None),
    ],
)
def test_globs_and_a_nested_files_folder_become_paths(name, front, paths):
    text = f"---\n{front}\n---\n- Mock nothing" if front else "- Mock nothing"
    [entry] = read({"files": {name: text}}).entries
    assert (entry.text, entry.paths, entry.archived) == ("Mock nothing", paths, bool(paths))


def test_rules_written_as_json_keep_their_keys():
    rules = {"language": "Go", "do_not": ["Panic", {"what": "Use globals", "why": "tests"}]}
    entries = read(json.dumps(rules, indent=1), ".cursorrules").entries
    assert [(entry.text, entry.tags) for entry in entries] == [
        ("language: Go", []),
        ("Panic", ["do not"]),
        ("what: Use globals\nwhy: tests", ["do not"]),
    ]


def test_a_notes_title_is_its_summary_and_its_front_matter_is_kept():
    files = {
        "NOTES.MD": "# Oven habits\n\nThe north one runs hot.",
        "old.md": "---\ntitle: Use gas ovens\nstatus: superseded\nowner: night shift\n---\nGas.",
    }
    notes, old = read({"files": files}).notes
    assert (notes.topic, notes.summary) == ("NOTES", "Oven habits")
    assert old.summary == "Use gas ovens" and "superseded" in old.tags
    assert "owner: night shift" in old.body
    front, rule = read(files["old.md"], "old.md").entries
    assert "title: Use gas ovens" in front.text and rule.tags == ["status: superseded"]


def test_hermess_files_may_have_a_sentence_under_the_title():
    files = {"USER.md": "# User\n\nWho I am.\n\n- Likes tea", "MEMORY.md": "# Memory\n\nHot oven."}
    assert [(entry.text, entry.track) for entry in read({"files": files}).entries] == [
        ("Who I am.", "user"),
        ("Likes tea", "user"),
        ("Hot oven.", "agent"),
    ]
