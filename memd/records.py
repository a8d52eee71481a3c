"""The two kinds of record, and the one kind of change that is made to them.

The journal stores these as JSON, so their field names are part of its format: add fields with
defaults, and rename none.
"""

import time
from typing import ClassVar, NamedTuple

from msgspec import Struct

from memd_client.wire.shapes import Kind, Scope, Track

# The root memory's name inside the daemon. Its public id is configurable, and so can't be a key.
GLOBAL = ""


class Ref(NamedTuple):
    """A record's identity. `key` is a note's topic or an entry's id."""

    memory: str
    kind: Kind
    key: str


class _Record(Struct, frozen=True, omit_defaults=True, kw_only=True):
    memory: str
    # Where the text lies, relative to the memory's folder.
    file: str
    text: str
    tags: tuple[str, ...] = ()
    archived: bool = False


class Note(_Record, frozen=True, tag="note", kw_only=True):
    kind: ClassVar[Kind] = "note"

    topic: str
    summary: str = ""
    updated: str = ""
    write_budget: int = 0
    # Text that memd doesn't understand: in the index section, above the file's header, and in it.
    entry_body: str = ""
    heading: str = ""
    header_rest: str = ""
    # A detail file that the index doesn't list.
    orphan: bool = False
    missing_file: bool = False
    # The index names a file that isn't this note's to use, so memd neither reads nor writes it.
    foreign_file: bool = False

    @property
    def ref(self) -> Ref:
        return Ref(self.memory, "note", self.topic)

    @property
    def indexed(self) -> bool:
        return not (self.archived or self.orphan)


class Entry(_Record, frozen=True, tag="entry", kw_only=True):
    kind: ClassVar[Kind] = "entry"

    id: str
    track: Track
    workspace_key: str = ""
    agent_key: str = ""
    source: str = ""
    version: int = 1
    created_at: int = 0
    updated_at: int = 0
    session_id: str | None = None

    @property
    def ref(self) -> Ref:
        return Ref(self.memory, "entry", self.id)


Record = Note | Entry


class Edit(Struct, frozen=True, omit_defaults=True):
    """One record going from `before` to `after`. None is a record that doesn't exist."""

    ref: Ref
    before: Record | None
    after: Record | None
    # Set for an append, which applies to whatever the note has become.
    appended: str | None = None


class Lookup(NamedTuple):
    """How a change found an entry, so that an approval can check that it still finds that one."""

    ref: Ref
    track: Track
    match: str
    restoring: bool
    agent_key: str | None


class Change(Struct, frozen=True):
    """All that one call does. It is staged, held, published or refused as a whole."""

    action: str
    edits: list[Edit]
    lookups: tuple[Lookup, ...] = ()
    # The texts as the session sent them, before any merge: the bases of its next changes.
    sent: tuple[tuple[Ref, Record | None], ...] = ()
    # The adapter that it came through, if it is an import.
    source: str | None = None

    def rests_on(self, ref: Ref) -> bool:
        """Whether, without this record, the rest of the change would only lose text."""
        return self.action == "consolidate" and any(e.ref == ref and e.after for e in self.edits)


class Author(Struct, frozen=True):
    agent: str
    source: str
    session: str | None = None


EXTERNAL = Author("external", "external")


def scope_of(memory: str) -> Scope:
    return "workspace" if memory else "user-global"


def iso_time(epoch_ms: int) -> str:
    seconds, millis = divmod(epoch_ms, 1000)
    date_and_time = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))
    return f"{date_and_time}.{millis:03}Z"


def updated_at(record: Record) -> str:
    """When a record last changed, as ISO 8601, which sorts by time."""
    return record.updated if isinstance(record, Note) else iso_time(record.updated_at)
