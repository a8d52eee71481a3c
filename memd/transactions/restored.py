"""Dropping pending edits that the Markdown shows to have been published already.

That happens when an older journal is put back. Its queues still hold edits that a later run
published, and that run's work now arrives from the files, like a hand edit. Most edits would merge
with their own result harmlessly, but an append would be applied a second time.
"""

from collections import Counter

from memd.records import Edit, updated_at
from memd.store.pending import Staged
from memd.store.tables import Tables


def drop_already_published(tables: Tables, found: list[Edit]) -> int:
    """Drop the pending edits that these edits from the files contain, and return how many."""
    by_ref = {edit.ref: edit for edit in found if _was_made_by_memd(edit)}
    dropped = 0
    for session, ref in tables.pending.sessions_and_refs() if by_ref else ():
        if ref in by_ref:
            oldest_first = list(tables.pending.newest_first(session, ref))[::-1]
            contained = _contained(oldest_first, by_ref[ref])
            tables.pending.drop([staged.seq for staged in contained])
            if contained and (sent := contained[-1].sent):
                tables.sessions.see(session, tables.versions.head(), [(ref, sent.record)])
            dropped += len(contained)
    return dropped


def _was_made_by_memd(edit: Edit) -> bool:
    """Return whether an edit moved its record's time on, as memd does and a person doesn't."""
    before, after = edit.before, edit.after
    return after is not None and (before is None or updated_at(before) != updated_at(after))


def _contained(pending: list[Staged], found: Edit) -> list[Staged]:
    """List the edits up to the one that left just this record, and the appends that it has."""
    for count in range(len(pending), 0, -1):
        if pending[count - 1].edit.after == found.after:
            return pending[:count]
    new_lines = Counter(found.after.text.split("\n") if found.after else [])
    new_lines -= Counter(found.before.text.split("\n") if found.before else [])
    contained = []
    for staged in pending:
        appended = staged.edit.appended
        if appended and (lines := Counter(appended.split("\n"))) <= new_lines:
            new_lines -= lines
            contained.append(staged)
    return contained
