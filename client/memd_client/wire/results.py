"""What each method returns. Clients ignore fields that they don't know."""

from typing import Any, Literal

from msgspec import field

from memd_client.wire.shapes import (
    AdapterInfo,
    AuditRow,
    BrokenAdapter,
    BudgetChange,
    Candidate,
    Entry,
    FileProblem,
    Match,
    MemoryBudget,
    Note,
    NoteListing,
    Nudge,
    PublishedChange,
    RecordVersion,
    ReviewItem,
    Scope,
    SessionInfo,
    TrackUsage,
    Wire,
    Workspace,
    WriteUsage,
)


class Done(Wire):
    ok: bool = True


class Greeting(Wire):
    version: str
    protocol: int
    root: str
    memory_id: str
    rev: int


class Opened(Wire):
    session: str
    rev: int
    resumed: bool


class Published(Wire):
    """`published` counts calls, `conflicts` are inbox ids, and `unwritten` files are retried."""

    rev: int
    published: int
    conflicts: list[str]
    unwritten: list[str]


class Closed(Published):
    nudge: Nudge | None


class Aborted(Wire):
    dropped: int


class Refreshed(Wire):
    rev: int


class Changes(Wire):
    changes: list[PublishedChange]
    truncated: bool


class PromptText(Wire):
    text: str
    omitted: int


class Receipt(Wire, kw_only=True, omit_defaults=True):
    """What every write reports. A `held` write is not saved until the owner approves it."""

    status: Literal["staged", "held", "dry-run"]
    pending_writes: int
    review_id: str | None = None


class Replaced(Wire):
    """The published version that a write takes the place of."""

    rev: int
    agent: str


class NoteWritten(Receipt):
    uri: str
    action: Literal["created", "updated"]
    merged: bool
    usage: WriteUsage
    replaces: Replaced | None


class NoteChanged(Receipt):
    uri: str


class NoteReading(Wire):
    note: Note
    scope: Scope
    archived: bool
    rev: int


class NotePage(Wire):
    notes: list[NoteListing]
    cursor: str | None


class EntryWritten(Receipt):
    entry: Entry
    usage: TrackUsage


class EntryReplaced(EntryWritten):
    previous: Entry


class EntriesConsolidated(EntryWritten):
    removed: list[Entry]


class Seeded(Receipt):
    added: int
    entries: list[Entry]


class EntryPage(Wire):
    entries: list[Entry]
    total: int
    truncated: bool
    cursor: str | None


class Found(Wire):
    engine: Literal["fts5", "scan"]
    total: int
    truncated: bool
    matches: list[Match]


class BudgetReport(Wire):
    pending_writes: int
    inbox: int
    memories: list[MemoryBudget]


class RecordCounts(Wire):
    notes: int
    entries: int
    archived_notes: int
    archived_entries: int


class StatusReport(Wire):
    """The daemon's state. `notices` are those `problems` that are only news, and need no mending."""

    version: str
    pid: int
    root: str
    rev: int
    sessions: list[SessionInfo]
    inbox: int
    inbox_age_seconds: int | None
    records: RecordCounts
    problems: list[str]
    unreadable_files: list[FileProblem]
    unwritten: list[str]
    notices: list[str] = field(default_factory=list)


class ReviewItems(Wire):
    items: list[ReviewItem]


class Decided(Wire):
    """`staged` means that the agent was still waiting, so its session will publish the change."""

    status: Literal["published", "staged", "rejected"]


class AuditPage(Wire):
    rows: list[AuditRow]
    cursor: str | None


class Versions(Wire):
    versions: list[RecordVersion]


class Undone(Wire):
    """`archived` names the records that came back archived, because they no longer fit."""

    rev: int
    reverted: int
    conflicts: list[str]
    archived: list[str]
    unwritten: list[str]


class Purged(Wire):
    versions: int


class Workspaces(Wire):
    workspaces: list[Workspace]


class Adapters(Wire):
    adapters: list[AdapterInfo]
    broken: list[BrokenAdapter]


class Imported(Receipt):
    """`skipped` counts the records that were there already."""

    adapter: str
    added: int
    skipped: int
    entries: list[Entry]
    notes: list[NoteListing]
    budgets: list[BudgetChange]


class Exported(Wire):
    """The counts are of records in view that the filters or the format left out."""

    payload: Any
    omitted_notes: int
    omitted_entries: int


class Digested(Wire):
    candidates: list[Candidate]
