"""Rebasing this machine's merges of workspaces on those that have reached the remote first.

A merge moves records, numbers clashing topics and drops twins. Two machines that merge at once do
each of those differently, which no merge by record can untangle: each may drop the twin that the
other keeps. So the local merges are taken back, the tip is merged, and they are made again.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from msgspec.structs import replace

from memd.markdown.places import Alias
from memd.records import Edit, Entry, Record, Ref
from memd.rules.aliases import Aliases, placed_at, target_of
from memd.store.files import FileRef
from memd.store.tables import Tables
from memd.sync.trees import Remote, Tree, Unreadable
from memd.transactions.context import Context
from memd.transactions.revision import Revision
from memd.transactions.workspace_merge import MERGER, Regrouping, fact_of, records_in

# The key of the last revision that took merges back. No earlier move is still to be reversed.
_TAKEN_BACK = "merges_taken_back"


def overtaken(aliases: Aliases, remote: Remote, changed: Iterable[str]) -> dict[str, Alias]:
    """Return the aliases that were never pushed, if any of the `changed` memories has a new one."""
    if all(
        _alias_in(remote.tip, memory) in (None, aliases.get(memory), _alias_in(remote.base, memory))
        for memory in changed
    ):
        return {}
    return {
        memory: alias
        for memory, alias in aliases.items()
        if not _alias_in(remote.base, memory) and _alias_in(remote.tip, memory) != alias
    }


def take_back(
    context: Context, tables: Tables, merges: dict[str, Alias], since: int
) -> list[FileRef]:
    """Put records back where they were before these merges, and return the files to write.

    They keep the changes made to them since. Each one's new name is taken out of `merges`.
    """
    if not merges:
        return []
    versions, revision = tables.versions, Revision(context, tables, MERGER)
    event = context.event("merge", "owner", MERGER)
    since = max(since, int(tables.meta.get(_TAKEN_BACK) or 0))
    for rev, record in sorted(_moved(tables, merges, since), key=lambda move: -move[0]):
        there = _destination(tables, record, rev, context.workspaces.aliases)
        if not (there and (now := revision.current(there))):
            continue
        back = record
        if now != versions.record(there, rev):
            back = replace(now, id=record.ref.key) if isinstance(now, Entry) else now
        edits = [Edit(record.ref, None, placed_at(record.ref, back))]
        # A twin was there before the merge, and stays.
        if not versions.record(there, rev - 1):
            edits.append(Edit(there, now, None))
        revision.put(edits, tables.ledger.add_edits(event, edits))
        alias = merges[record.memory]
        renamed = {old: new for old, new in alias.renamed.items() if old != record.ref.key}
        merges[record.memory] = Alias(alias.into, renamed)
    rev, files = revision.commit()
    tables.meta.set(_TAKEN_BACK, str(rev))
    return files


def make_again(regrouping: Regrouping, merges: Aliases) -> None:
    """Join the memories of these merges, where the remote's own have not."""
    for memory, alias in merges.items():
        source, target = (target_of(each, regrouping.aliases) for each in (memory, alias.into))
        if source != target:
            is_as_before = (source, target) == (memory, alias.into)
            regrouping.join(source, alias if is_as_before else Alias(target))


def _alias_in(tree: Tree, memory: str) -> Alias | None:
    with suppress(Unreadable):
        return file.merged if (file := tree.workspace(memory)) else None
    return None


def _moved(tables: Tables, merges: Aliases, since: int) -> Iterator[tuple[int, Record]]:
    """Yield each record that has left one of these memories in a merge, after its revision."""
    versions = tables.versions
    for ref in versions.changed_since(since):
        last = versions.latest(ref) if ref.memory in merges else None
        if not last or last.record or versions.revision(last.born).author != MERGER:
            continue
        if record := versions.before(last):
            yield last.born, record


def _destination(tables: Tables, record: Record, rev: int, aliases: Aliases) -> Ref | None:
    """Return where a revision moved a record to, or the twin that it gave way to."""
    ref = record.ref
    for _ in aliases:
        if (alias := aliases.get(ref.memory)) is None:
            break
        ref = Ref(alias.into, ref.kind, alias.renamed.get(ref.key, ref.key))
        if tables.versions.record(ref, rev):
            return ref
        if isinstance(record, Entry):
            for twin in records_in(tables, ref.memory, rev):
                if isinstance(twin, Entry) and fact_of(twin) == fact_of(record):
                    return twin.ref
    return None
