"""What is exported comes back whole, in the workspaces that it came from."""

import pytest
from harness import (
    Daemon,
    memctl,
    memctl_json,
    refused,
    request,
)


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
