"""Taking back this machine's merge of two workspaces, when the remote has merged the other way.

The records that left the remote's target were not deleted, though they look it. Each has moved, or
has given way to a twin. If that counted as a deletion, twins would be deleted on both sides.
"""

from collections.abc import Iterator

from memd.records import Entry, Ref
from memd.rules.aliases import Aliases, placed_at, redirect, target_of
from memd.store.tables import Tables
from memd.sync.sides import Finder, Group
from memd.transactions.workspace_merge import fact_of, records_in


def groups(tables: Tables, finder: Finder, since: int, aliases: Aliases) -> Iterator[Group]:
    """Yield the records to put back into memories that are no longer among the `aliases`."""
    before = tables.workspaces.aliases()
    for memory in before.keys() - aliases.keys():
        gone = [ref for ref in tables.versions.changed_since(since) if ref.memory == memory]
        target = target_of(memory, before)
        ids = {fact_of(r): r.id for r in records_in(tables, target) if isinstance(r, Entry)}
        for left in map(finder.sides, gone):
            if left.local or not left.remote:
                continue
            if isinstance(left.remote, Entry):
                # One that has moved keeps its id, and moves back with the rest.
                if ids.get(fact_of(left.remote), left.ref.key) != left.ref.key:
                    yield Group([left], None, None, left.remote)
                continue
            now = finder.sides(redirect(left.ref, before))
            if now.local and _texts(tables, left.ref) & _texts(tables, now.ref):
                yield Group([left, now], left.base, placed_at(left.ref, now.local), left.remote)


def _texts(tables: Tables, ref: Ref) -> set[str]:
    records = (version.record for version in tables.versions.history(ref.kind, ref.key))
    return {record.text for record in records if record and record.ref == ref}
