"""The manual's examples work, and what it lists is what there is."""

import re
import sys
import tomllib

from harness import REPOSITORY, run

from memctl.main import COMMANDS
from memd.config import Config, parse_config
from memd.methods.table import AGENT_METHODS, OWNER_METHODS


def page(name):
    return (REPOSITORY / name).read_text()


def blocks(name, language):
    found = re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)
    assert found
    return found


def test_the_examples_run_as_shown(memd):
    for session in blocks("README.md", "console"):
        for command, shown in re.findall(r"\$ (.*)\n([^$]*)", session):
            output = run("sh", "-c", command).stdout
            assert output.startswith(shown[:-4]) if shown.endswith("...\n") else output == shown
    for code in blocks("README.md", "python") + blocks("docs/library.md", "python"):
        run(sys.executable, "-c", code)
    assert memd.texts() == ["Prefers tabs", "Tests need Postgres 16."]


def test_the_demo_runs_and_cleans_up(home, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(home / "run"))
    shown = run(sys.executable, REPOSITORY / "docs/demo.py").stdout
    for expected in "snapshot: []", "E_WRITE_BUDGET_EXCEEDED", "## team-log", "36/200", "stopped":
        assert expected in shown
    assert [path.name for path in home.rglob("*")] in (["run", "shop"], ["shop", "run"])


def test_the_documented_defaults_are_the_real_ones():
    [defaults] = blocks("docs/configuration.md", "toml")
    assert parse_config(tomllib.loads(defaults), "") == Config()


def test_every_method_and_command_is_listed():
    assert all(f"`{r.method}`" in page("docs/protocol.md") for r in AGENT_METHODS | OWNER_METHODS)
    assert all(re.search(rf"[` ]{n.split()[-1]}\b", page("docs/commands.md")) for n in COMMANDS)


def test_every_link_leads_somewhere():
    for path in [REPOSITORY / "README.md", *REPOSITORY.glob("docs/*.md")]:
        for target in re.findall(r"\]\(([^)#]+)", path.read_text()):
            assert (path.parent / target).exists(), (path.name, target)
