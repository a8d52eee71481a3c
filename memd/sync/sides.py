"""Finding the base, the local and the remote version of each record that the remote has changed.

A record is usually at one ref on all three sides. But an entry keeps its id when it moves to
another memory, and a note's ref changes when its workspace is merged. Such refs are grouped, so
that a move on one side and an edit on the other meet as two changes to one record.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from memd.markdown import layout
from memd.records import Record, Ref
from memd.rules.aliases import Aliases, placed_at, redirect
from memd.store.files import FileRef
from memd.store.tables import Tables
from memd.sync.trees import Remote, Tree, Unreadable, homes_of


class Sides(NamedTuple):
    """One ref's three versions. With a `failure`, the remote's is unknown."""

    ref: Ref
    base: Record | None
    local: Record | None
    remote: Record | None
    failure: Unreadable | None = None

    def alone(self) -> "Group":
        """Return the group of a record that has had only this ref."""
        return Group([self], self.base, self.local, self.remote)


class Group(NamedTuple):
    """The refs that one record has had, and its three versions, all placed where aliases lead."""

    members: list[Sides]
    base: Record | None
    local: Record | None
    remote: Record | None


class Finder:
    """Reads the sides of the records in changed files. `problems` says what it couldn't use."""

    def __init__(
        self,
        remote: Remote,
        tables: Tables,
        changed: Iterable[FileRef],
        skipped: Mapping[Ref, Record | None],
    ) -> None:
        self.problems: dict[str, str] = {}
        self._remote = remote
        self._tables = tables
        self._skipped = skipped
        # Each ref to look at. For an entry, the changed files that it is in, on either side.
        self._paths: defaultdict[Ref, list[str]] = defaultdict(list)
        # By memory, the changed files of entries that can't be read. An entry may have gone there.
        self._broken: defaultdict[str, list[str]] = defaultdict(list)
        for file in changed:
            self._find_changes(file)

    def groups(self, aliases: Aliases) -> list[Group]:
        """List the records to merge."""
        found = {ref: self.sides(ref) for ref in dict.fromkeys([*self._paths, *self._skipped])}
        for each in list(found.values()):
            for ref in self._other_refs(each, aliases):
                if ref not in found:
                    found[ref] = self.sides(ref)
        by_identity = defaultdict(list)
        for ref, each in found.items():
            memory, kind, key = redirect(ref, aliases)
            by_identity[(memory, key.lower()) if kind == "note" else key].append(each)
        return [group for members in by_identity.values() for group in _grouped(members, aliases)]

    def sides(self, ref: Ref) -> Sides:
        """Return one ref's versions."""
        local, base = self._tables.versions.record(ref), self._skipped.get(ref)
        paths = self._paths.get(ref)
        if paths is None or ref in self._skipped:
            known = [record.file for record in (local, base) if record]
            paths = [*(paths or []), *known, *homes_of(ref.key)]
        if ref not in self._skipped:
            with suppress(Unreadable):
                base = _record(self._remote.base, ref, paths)
        try:
            remote = _record(self._remote.tip, ref, [*paths, *self._broken[ref.memory]])
        except Unreadable as failure:
            return Sides(ref, base, local, None, failure)
        return Sides(ref, base, local, remote)

    def _other_refs(self, sides: Sides, aliases: Aliases) -> Iterator[Ref]:
        """Yield the refs at which this machine may have the same record."""
        ref = sides.ref
        moved = redirect(ref, aliases)
        # It may have moved there. Or another record may be there, which it must not be put over.
        if sides.base and (not sides.local or self._tables.versions.record(moved)):
            yield moved
        if sides.base and not sides.local:
            if ref.kind == "entry":
                yield from self._tables.versions.entries_with_prefix(ref.key)
        elif ref.kind == "note" and not sides.local:
            # On some disks, two topics that differ only in case share a file.
            yield from (ref._replace(key=topic) for topic in self._tables.versions.topics_like(ref))

    def _find_changes(self, file: FileRef) -> None:
        memory, path = file
        if ".." in path.split("/") or path.startswith(".memd/"):
            self.problems[str(file)] = "memd never writes to such a path; delete it there"
        elif layout.holds_entries(path) and layout.concerns_memd(path):
            old, new = self._both(file, lambda tree: tree.entries(file))
            for key in _differing(old, new):
                self._paths[Ref(memory, "entry", key)].append(path)
        elif path == layout.INDEX:
            for key in _differing(*self._both(file, lambda tree: tree.index(memory))):
                self._paths.setdefault(Ref(memory, "note", key), [])
        elif topic := layout.topic_of(path):
            self._paths.setdefault(Ref(memory, "note", topic), [])
            self._find_listing(file)
        elif path.endswith(".md") and not self._find_listing(file):
            self._name_stray(file)

    def _find_listing(self, file: FileRef) -> bool:
        """Add the notes that an index says are in a file, and return whether there are any."""
        index = FileRef(file.memory, layout.INDEX)
        old, new = self._both(index, lambda tree: tree.index(file.memory))
        refs = [note.ref for note in (*old.values(), *new.values()) if note.file == file.path]
        for ref in refs:
            self._paths.setdefault(ref, [])
        return bool(refs)

    def _name_stray(self, file: FileRef) -> None:
        if layout.concerns_memd(file.path):
            try:
                is_there = self._remote.tip.text(file) is not None
            except Unreadable:
                is_there = True
            if is_there:
                self.problems[str(file)] = layout.why_stray(file.path)

    def _both(
        self, file: FileRef, read: Callable[[Tree], Mapping[str, Record]]
    ) -> tuple[Mapping[str, Record], Mapping[str, Record]]:
        """Return a file's records in the base and in the tip. One that can't be read has none."""
        old: Mapping[str, Record] = {}
        with suppress(Unreadable):
            old = read(self._remote.base)
        try:
            return old, read(self._remote.tip)
        except Unreadable as failure:
            self.problems[failure.path] = failure.why
            if file.path != layout.INDEX:
                self._broken[file.memory].append(file.path)
            return old, {}


def _record(tree: Tree, ref: Ref, paths: Iterable[str]) -> Record | None:
    return tree.note(ref) if ref.kind == "note" else tree.entry(ref, paths)


def _differing(old: Mapping[str, Record], new: Mapping[str, Record]) -> list[str]:
    return [key for key in {**new, **old} if old.get(key) != new.get(key)]


def _grouped(members: list[Sides], aliases: Aliases) -> list[Group]:
    """Make one group of refs that may be one record, if no side shows that they are two."""
    alone = [each.alone() for each in members]
    sides = [
        [record for group in alone if (record := getattr(group, side))]
        for side in ("base", "local", "remote")
    ]
    in_one_memory = len({each.ref.memory for each in members}) == 1
    if len(members) == 1 or any(len(side) > 1 for side in sides) or not (sides[0] or in_one_memory):
        return alone
    base, local, remote = (
        placed_at(redirect(side[0].ref, aliases), side[0]) if side else None for side in sides
    )
    return [Group(members, base, local, remote)]
