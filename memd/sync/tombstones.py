"""Tombstones, which carry a purge to every machine without its text.

A machine that learns of one deletes the record, whether or not it has a base. From then on, the
record can be there only because someone has written it again. That *lifts* the tombstone, and
lifting travels too. No tombstone is ever dropped, so a machine that has been away for long, or a
remote whose history has been replaced, can't bring the text back.
"""

import hashlib
from collections.abc import Iterable
from contextlib import suppress

import msgspec

from memd.markdown.fields import check_version
from memd.records import GLOBAL, Ref
from memd.store.files import FileRef
from memd.store.sync import Tombstone
from memd.store.tables import Tables
from memd.sync.trees import Remote, Tree, Unreadable
from memd_client.errors import ParseError
from memd_client.wire.shapes import Kind

FILE = FileRef(GLOBAL, "purged.json")


class _Stone(msgspec.Struct, omit_defaults=True):
    """A tombstone as the file has it."""

    id: str
    memory: str
    kind: Kind
    key: str
    lifted: bool = False


class _Version(msgspec.Struct):
    """The one field that every format of the file will have."""

    version: int


class _File(_Version):
    """The JSON object in purged.json."""

    purged: list[_Stone]


def in_tree(tree: Tree) -> dict[str, Tombstone]:
    """Return a tree's tombstones, by id."""
    return tree.parse(FILE, _parse) or {}


def render(tombstones: Iterable[Tombstone]) -> str:
    """Render the text of purged.json."""
    stones = [_Stone(each.id, *each.ref, each.lifted) for each in sorted(tombstones)]
    return msgspec.json.format(msgspec.json.encode(_File(1, stones))).decode() + "\n"


def identity(ref: Ref) -> Ref:
    """Return what a tombstone is for. An entry is the same one in any memory."""
    return ref._replace(memory=GLOBAL) if ref.kind == "entry" else ref


def living(ref: Ref, tables: Tables) -> list[Ref]:
    """List the refs at which the head has the record that a tombstone is for."""
    refs = tables.versions.entries_with_prefix(ref.key) if ref.kind == "entry" else [ref]
    return [each for each in refs if each.key == ref.key and tables.versions.record(each)]


class Graveyard:
    """The tombstones of this journal and of the tip together, during one merge."""

    def __init__(self, remote: Remote, tables: Tables) -> None:
        self._known = {each.id: each for each in tables.sync.tombstones()}
        self._in_base: dict[str, Tombstone] = {}
        theirs: dict[str, Tombstone] = {}
        # `outgoing` names the file if it can't be read.
        with suppress(Unreadable):
            theirs = in_tree(remote.tip)
            self._in_base = in_tree(remote.base)
        self._in_tip = theirs
        self._by_record: dict[Ref, list[Tombstone]] = {}
        for each in (theirs | self._known).values():
            is_rewritten = each.id in self._known and bool(living(each.ref, tables))
            lifted = each.lifted or is_rewritten or theirs.get(each.id, each).lifted
            self._by_record.setdefault(identity(each.ref), []).append(each._replace(lifted=lifted))

    def changes(self) -> list[Tombstone]:
        """List the tombstones that the journal must now be told."""
        every = (each for stones in self._by_record.values() for each in stones)
        return [each for each in every if each != self._known.get(each.id)]

    def is_purged(self, ref: Ref) -> bool:
        """Return whether a record has a tombstone that still stands."""
        return any(not each.lifted for each in self._by_record.get(identity(ref), ()))

    def follow_move(self, old: Ref, new: Ref, *, moved_here: bool) -> None:
        """Purge a note under its new name too, if the side that moved it knew of no purge."""
        seen = self._known if moved_here else self._in_tip
        for each in self._by_record.get(identity(old), ()):
            if not (each.lifted or each.id in seen or self.is_purged(new)):
                # Every machine that works this out gives it the same id.
                name = hashlib.sha256(f"{each.id} {new.memory} {new.key}".encode()).hexdigest()[:16]
                self._by_record.setdefault(identity(new), []).append(Tombstone(name, new, False))

    def lift_if_rewritten(self, ref: Ref) -> None:
        """Lift the tombstones of a record that is new in the tip, if they were in the base.

        Whoever added it then had them before their eyes, as when it is typed on a forge's page.
        """
        stones = self._by_record.get(identity(ref), [])
        if all(each.id in self._in_base for each in stones):
            stones[:] = [each._replace(lifted=True) for each in stones]


def _parse(text: str) -> dict[str, Tombstone]:
    try:
        check_version(str(msgspec.json.decode(text, type=_Version).version), 1)
        stones = msgspec.json.decode(text, type=_File).purged
    except (msgspec.DecodeError, RecursionError) as error:
        raise ParseError(f"{error}; mend or delete the file", line=None) from None
    return {s.id: Tombstone(s.id, Ref(s.memory, s.kind, s.key), s.lifted) for s in stones}
