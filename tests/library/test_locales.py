"""Commands take and print any text, in any locale."""

import json
import os

import pytest
from harness import Daemon, Terminal, any_file_name, run

ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
TEXT = "Café près du 记忆"


def in_ascii(*command, stdin="", **options):
    return run(*command, stdin=stdin.encode(), env=ASCII, **options)


@pytest.mark.parametrize(
    "command", ["memctl read plan", "mem_read plan", "memctl list", "memctl prompt"]
)
def test_stored_text_is_printed(memd, command):
    memd.write("plan", TEXT, summary=TEXT)
    assert TEXT in in_ascii(*command.split()).stdout.decode()


def test_arguments_stdin_and_the_environment_are_read_as_utf_8(memd, monkeypatch):
    monkeypatch.setenv("MEMD_AGENT", "Zoë")
    in_ascii("memctl", "write", "plan", "--summary", TEXT, stdin=TEXT)
    note = memd.owner.read("plan").note
    assert (note.body, note.summary) == (TEXT, TEXT)
    assert "Zoë" in in_ascii("memctl", "audit").stdout.decode()
    assert "plan" in in_ascii("mem_search", "près").stdout.decode()


def test_errors_quote_accented_text(memd):
    done = in_ascii("memctl", "import", "café.md", check=False)
    assert done.returncode == 1 and "café.md" in done.stderr.decode()
    assert "`café`" in in_ascii("memctl", "café", check=False).stderr.decode()


def test_a_daemon_starts_for_an_accented_root_and_workspace(home, monkeypatch):
    monkeypatch.delenv("MEMD_NO_AUTOSTART")
    memd, project = Daemon(home, home / "mémoire"), home / "café"
    project.mkdir()
    try:
        write = ["memctl", "write", "plan", "--scope", "workspace", "--root", memd.root]
        in_ascii(*write, stdin=TEXT, cwd=project)
        assert "mémoire" in in_ascii("memctl", "status", "--root", memd.root).stdout.decode()
        assert memd.owner.workspaces().workspaces[0].paths == [str(project)]
    finally:
        memd.close()


def test_what_an_encoding_lacks_is_printed_as_an_escape(memd):
    memd.write("plan", TEXT)
    done = run("memctl", "read", "plan", stdin=b"", env={"PYTHONIOENCODING": "latin-1"})
    assert done.stdout.decode("latin-1") == "Café près du \\u8bb0\\u5fc6\n"


def test_an_answer_that_is_not_valid_text_is_a_no(memd):
    memd.write("plan", "text")
    with Terminal("memctl", "purge", "plan", env={"PYTHONIOENCODING": "ascii"}) as terminal:
        terminal.expect("[y/N]")
        terminal.type("é\n")
        assert "cancelled" in terminal.finish()


@any_file_name
@pytest.mark.parametrize("command", ["doctor", "status", "service install --dry-run"])
@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_root_whose_path_is_not_utf_8_is_spelled_out(home, monkeypatch, command, flags):
    monkeypatch.delenv("MEMD_NO_AUTOSTART")
    memd = Daemon(home, home / os.fsdecode(b"caf\xe9"))
    try:
        shown = run("memctl", *command.split(), *flags, "--root", memd.root).stdout
    finally:
        memd.close()
    assert "caf\\\\xe9" in json.dumps(json.loads(shown) if flags else shown)


def test_an_error_names_a_root_whose_path_is_not_utf_8(home):
    done = run("memctl", "status", "--json", "--root", os.fsdecode(b"caf\xe9"), check=False)
    assert "caf\\xe9" in done.stderr and "caf\\xe9" in json.loads(done.stdout)["message"]
