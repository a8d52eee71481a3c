"""Other packages can add adapters."""

import shutil
import sys

from harness import (
    REPOSITORY,
    memctl,
    refused,
    run,
)

from memd import adapters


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
