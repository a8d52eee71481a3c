"""What one caller sees: a revision, some memories, and perhaps its own pending writes on top."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple, cast, get_args

from memd.config import Config
from memd.records import GLOBAL, Edit, Entry, Note, Record, Ref, scope_of
from memd.rules import merging, validation
from memd.store.sessions import Session
from memd.store.tables import Tables
from memd.store.versions import Version
from memd_client.errors import InvalidInput
from memd_client.wire.shapes import Kind, Scope


class Caller(NamedTuple):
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


def note_candidates(
    caller: Caller, topic_or_uri: str, scope: Scope | None, config: Config, tables: Tables
) -> list[Ref]:
    """The notes that a topic or a URI could mean, in the order to try them."""
    memory_id, topic = validation.address(topic_or_uri)
    if memory_id is None:
        return [Ref(memory, "note", topic) for memory in caller.within(scope)]
    memory = GLOBAL if memory_id == config.memory_id else memory_id
    if memory not in caller.memories and not (caller.owner and memory in tables.workspaces.all()):
        known = ", ".join(map(config.public_id, caller.memories))
        raise InvalidInput(f"that URI names a memory that isn't in reach; use one of: {known}")
    if scope not in (None, scope_of(memory)):
        raise InvalidInput(f"that URI is not in the {scope} scope; leave `scope` out")
    return [Ref(memory, "note", topic)]


class View:
    def __init__(self, tables: Tables, caller: Caller) -> None:
        self.tables = tables
        self.caller = caller
        session = caller.session
        self.rev = session.rev if session and not caller.live else tables.versions.head()
        self._pending_of = session.id if session and caller.live else None

    def get(self, ref: Ref) -> Record | None:
        return self.lookup(ref)[0]

    def lookup(self, ref: Ref, rev: int | None = None) -> tuple[Record | None, Version | None]:
        """A record as this view shows it, and the published version that is underneath."""
        version = self.tables.versions.latest(ref, self.rev if rev is None else rev)
        record = version.record if version else None
        if self._pending_of is not None:
            record = self._with_pending(self._pending_of, ref, version)
        return record if record and self.caller.may_see(record) else None, version

    def first_note(self, refs: list[Ref]) -> tuple[Record | None, Version | None]:
        """`lookup`, of the first of these that exists."""
        if self._pending_of is None and len(refs) == 2:
            # This is the commonest call of all, and most of its time is for each statement.
            version = self.tables.versions.first_of(refs[0], refs[1], self.rev)
            return version.record if version else None, version
        return next((found for found in map(self.lookup, refs) if found[0]), (None, None))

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
        return {ref: self.get(ref) for ref in self.tables.queue.refs(self._pending_of)}

    def _with_pending(self, session: str, ref: Ref, version: Version | None) -> Record | None:
        edits: list[Edit] = []
        for edit, onto in self.tables.queue.newest_first(session, ref):
            if not edits and onto == (version.id if version else None):
                return edit.after
            edits.append(edit)
        record = version.record if version else None
        for edit in reversed(edits):
            # An overlapping edit is bound for the inbox, so it is no part of what will be.
            with suppress(merging.Overlap):
                record = merging.apply(edit, record)
        return record
