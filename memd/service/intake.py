"""Making a revision of what other hands have changed in the files."""

from msgspec.structs import replace

from memd.records import EXTERNAL, Change, Edit, Note, Record, iso_time
from memd.rules import merging
from memd.service.core import Core
from memd.service.holding import hold
from memd.service.revision import Revision
from memd.service.survey import Findings
from memd.store.files import FileRef
from memd.store.tables import Tables


def take_in(core: Core, tables: Tables, findings: Findings) -> list[FileRef]:
    """Gives the files that must be written in turn. No budget applies: the files are the truth."""
    revision = Revision(core, tables, EXTERNAL)
    for found in findings.edits:
        # The two differ only while a published change has yet to reach the file.
        current = revision.current(found.ref)
        try:
            after = _completed(core, merging.apply(found, current), current)
        except merging.Overlap:
            after = _completed(core, found.after, current)
            _hold_displaced(core, tables, revision, Edit(found.ref, after, current))
        if after != current:
            edit = Edit(found.ref, current, after)
            rows = tables.ledger.add_edits(core.event(_action(edit), "external", EXTERNAL), [edit])
            revision.put([edit], rows, on_disk=merging.same_content(current, found.before))
    made = revision.commit()
    for state in findings.states:
        tables.files.save(state)
    tables.files.mark_unwritten(findings.restamped, made.rev)
    return [*made.files, *findings.restamped]


def _hold_displaced(core: Core, tables: Tables, revision: Revision, edit: Edit) -> None:
    """The person's text stays in the file, and the agent's goes to the inbox."""
    head = revision.head(edit.ref)
    author = tables.versions.revision(head.born).author if head else EXTERNAL
    why = "the same text was edited by hand before this reached the file"
    hold(core, tables, author, Change(_action(edit), [edit]), "conflict", why)


def _completed(core: Core, record: Record | None, current: Record | None) -> Record | None:
    """Fill in the fields that a file may leave out."""
    if not isinstance(record, Note):
        return record
    budget = current.write_budget if isinstance(current, Note) else core.config.default_write_budget
    return replace(
        record,
        updated=record.updated or iso_time(core.now()),
        write_budget=record.write_budget or budget,
    )


def _action(edit: Edit) -> str:
    if edit.ref.kind == "note":
        return "write" if edit.after else "delete"
    return "remove" if edit.after is None else "replace" if edit.before else "add"
