"""What one caller sees: a revision, some memories, and perhaps its own pending writes on top."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import cast, get_args

import msgspec

from memd.config import Config
from memd.records import GLOBAL, Edit, Entry, Note, Record, Ref, scope_of
from memd.rules import merging, validation
from memd.store.pending import Staged
from memd.store.sessions import Seen, Session
from memd.store.tables import Tables
from memd.store.versions import Version
from memd_client.errors import InvalidInput
from memd_client.wire.shapes import Kind, Scope


class Caller(msgspec.Struct, frozen=True):
    """Authority comes from the socket, never from the session. Only the owner may have none."""

    owner: bool
    session: Session | None
    memories: tuple[str, ...]
    # The one key whose entries it sees besides the shared ones. None sees them all.
    agent_key: str | None
    live: bool

    def within(self, scope: Scope | None) -> tuple[str, ...]:
        return tuple(m for m in self.memories if scope_of(m) == scope) if scope else self.memories

    def may_see(self, record: Record) -> bool:
        if isinstance(record, Note) or self.agent_key is None:
            return True
        return record.agent_key in ("", self.agent_key)

    def memory_to_write(self, scope: Scope) -> str:
        for memory in self.within(scope):
            return memory
        raise InvalidInput("this session has no workspace; open one with it, or use user-global")


def note_places(
    caller: Caller, topic_or_uri: str, scope: Scope | None, config: Config, tables: Tables
) -> tuple[str, tuple[str, ...]]:
    """The topic, and the memories that could be meant, in the order to try them."""
    memory_id, topic = validation.address(topic_or_uri)
    if memory_id is None:
        return topic, caller.within(scope)
    memory = GLOBAL if memory_id == config.memory_id else memory_id
    if memory not in caller.memories and not (caller.owner and memory in tables.workspaces.all()):
        known = ", ".join(map(config.public_id, caller.memories))
        raise InvalidInput(f"that URI names a memory that isn't in reach; use one of: {known}")
    if scope not in (None, scope_of(memory)):
        raise InvalidInput(f"that URI is not in the {scope} scope; leave `scope` out")
    return topic, (memory,)


def note_candidates(
    caller: Caller, topic_or_uri: str, scope: Scope | None, config: Config, tables: Tables
) -> list[Ref]:
    topic, memories = note_places(caller, topic_or_uri, scope, config, tables)
    return [Ref(memory, "note", topic) for memory in memories]


class Resolved(msgspec.Struct):
    """A record as a view shows it, the published version under it, and the last edit between."""

    record: Record | None
    version: Version | None
    pending: Staged | None = None

    @property
    def sent(self) -> Seen | None:
        return self.pending.sent if self.pending else None

    def followed_by(self, edit: Edit, sent: Seen | None = None) -> Staged:
        return Staged(edit, self.version.id if self.version else None, sent or self.sent)


class View:
    def __init__(self, tables: Tables, caller: Caller) -> None:
        self.tables = tables
        self.caller = caller
        session = caller.session
        self.rev = session.rev if session and not caller.live else tables.versions.head()
        self._pending_of = session.id if session and caller.live else None

    def get(self, ref: Ref) -> Record | None:
        return self.lookup(ref).record

    def lookup(self, ref: Ref, rev: int | None = None) -> Resolved:
        version = self.tables.versions.latest(ref, self.rev if rev is None else rev)
        found = Resolved(version.record if version else None, version)
        if self._pending_of is not None:
            _apply(self.tables.pending.newest_first(self._pending_of, ref), found)
        if found.record and not self.caller.may_see(found.record):
            found.record = None
        return found

    def records(self, kind: Kind, archived: bool, memories: tuple[str, ...]) -> Iterator[Record]:
        for memory in memories:
            for record in self.tables.versions.shelf(memory, kind, archived, self.rev):
                if self.caller.may_see(record) and record.ref not in self.pending:
                    yield record
        yield from self.pending_on(kind, archived, memories)

    def pending_on(self, kind: Kind, archived: bool, memories: tuple[str, ...]) -> Iterator[Record]:
        for record in filter(None, self.pending.values()):
            if (record.kind, record.archived) == (kind, archived) and record.memory in memories:
                yield record

    def everything(self, memories: tuple[str, ...], kind: Kind | None = None) -> Iterator[Record]:
        for each in [kind] if kind else get_args(Kind):
            for archived in (False, True):
                yield from self.records(each, archived, memories)

    def notes(self, archived: bool, memories: tuple[str, ...]) -> Iterator[Note]:
        return cast(Iterator[Note], self.records("note", archived, memories))

    def entries(self, archived: bool, memories: tuple[str, ...]) -> Iterator[Entry]:
        return cast(Iterator[Entry], self.records("entry", archived, memories))

    @cached_property
    def pending(self) -> dict[Ref, Record | None]:
        """What the session's pending writes make of each record that they touch."""
        if self._pending_of is None:
            return {}
        return {ref: self.get(ref) for ref in self.tables.pending.refs(self._pending_of)}


def _apply(newest_first: Iterator[Staged], found: Resolved) -> None:
    """Put a session's pending edits on top of a published version."""
    newest = found.pending = next(newest_first, None)
    if newest is None:
        return
    if newest.onto == (found.version.id if found.version else None):
        found.record = newest.edit.after
        return
    for staged in reversed([newest, *newest_first]):
        # An overlapping edit is bound for the inbox, so it is no part of what will be.
        with suppress(merging.Overlap):
            found.record = merging.apply(staged.edit, found.record)
