"""A credential stops an import, unless its record is left out."""

import base64
import json
import random

from harness import (
    FAKE_TOKEN,
    Terminal,
    memctl,
    memctl_json,
    refused,
)

from memd_client.wire.results import LeftOut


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
