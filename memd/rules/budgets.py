"""What records cost, and when they no longer fit.

Each memory has three pools: its index, and its two tracks. A record draws on one of them, or on
none while it is archived.
"""

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from memd.config import Config
from memd.markdown.detail import render_detail
from memd.markdown.index import header_of, render_section
from memd.records import Edit, Note, Record, scope_of
from memd_client.errors import (
    BudgetExceeded,
    FileBudgetExceeded,
    IndexBudgetExceeded,
    WriteBudgetExceeded,
)
from memd_client.wire.shapes import IndexUsage, Track, TrackUsage, WriteUsage

PoolName = Literal["index"] | Track
BUDGET_ERRORS = (WriteBudgetExceeded, FileBudgetExceeded, IndexBudgetExceeded, BudgetExceeded)


class Pool(NamedTuple):
    memory: str
    name: PoolName


class Size(NamedTuple):
    """`units` are lines in an index, and UTF-16 units in a track."""

    records: int = 0
    units: int = 0
    bytes: int = 0

    def plus(self, other: "Size", times: int = 1) -> "Size":
        return Size(
            self.records + times * other.records,
            self.units + times * other.units,
            self.bytes + times * other.bytes,
        )


NOTHING = Size()


def size_of_text(text: str) -> Size:
    lines = text.count("\n")
    if text and not text.endswith("\n"):
        lines += 1
    return Size(0, lines, len(text.encode()))


def pool_of(record: Record | None) -> Pool | None:
    if isinstance(record, Note):
        return Pool(record.memory, "index") if record.indexed else None
    return None if record is None or record.archived else Pool(record.memory, record.track)


def cost(record: Record) -> Size:
    if isinstance(record, Note):
        section = render_section(record) + "\n"
        return Size(1, section.count("\n"), len(section.encode()))
    return Size(1, len(record.text.encode("utf-16-le")) // 2)


def growth_of(edit: Edit) -> Mapping[Pool, Size]:
    """What an edit adds to each pool that it touches. Shrinkage is negative."""
    added = {}
    if edit.after and (pool := pool_of(edit.after)):
        added[pool] = cost(edit.after)
    if edit.before and (pool := pool_of(edit.before)):
        added[pool] = added.get(pool, NOTHING).plus(cost(edit.before), -1)
    return added


def growth(edits: Iterable[Edit]) -> dict[Pool, Size]:
    total: dict[Pool, Size] = {}
    for edit in edits:
        for pool, added in growth_of(edit).items():
            total[pool] = total.get(pool, NOTHING).plus(added)
    return total


def index_usage(whole: Size, config: Config) -> IndexUsage:
    extra_lines = max(0, whole.units - config.index_lines)
    extra_bytes = max(0, whole.bytes - config.index_bytes)
    return IndexUsage(
        entries=whole.records,
        lines=whole.units,
        line_cap=config.index_lines,
        bytes=whole.bytes,
        byte_cap=config.index_bytes,
        over_budget=bool(extra_lines or extra_bytes),
        overflow_lines=extra_lines,
        overflow_bytes=extra_bytes,
    )


def rewritten_index(text: str | None, memory: str, sections: Size, config: Config) -> IndexUsage:
    """The usage of an index that now holds `text`, once it has been written with these sections."""
    whole = size_of_text(header_of(text, memory, config)).plus(sections)
    # Each section's cost includes a blank line after it, which the last one doesn't get.
    blank_lines_saved = min(1, sections.records)
    return index_usage(whole.plus(Size(units=1, bytes=1), -blank_lines_saved), config)


def track_usage(memory: str, track: Track, used: Size, config: Config) -> TrackUsage:
    caps = config.budgets.user if track == "user" else config.budgets.agent
    limit = caps.workspace if memory else caps.user_global
    return TrackUsage(track, scope_of(memory), used.units, limit)


def note_bytes(note: Note, config: Config) -> int:
    return len(render_detail(note, config.public_id(note.memory)).encode())


def write_usage(note: Note, index: IndexUsage, config: Config) -> WriteUsage:
    return WriteUsage(
        body_chars=len(note.text),
        write_budget=note.write_budget,
        overflow=max(0, len(note.text) - note.write_budget),
        note_bytes=note_bytes(note, config),
        note_max_bytes=config.detail_max_bytes,
        index=index,
    )


def rewrites_body(edit: Edit) -> bool:
    """Moving a note, or retagging it, is allowed however long a hand edit has made it."""
    old, new = edit.before, edit.after
    if not (isinstance(old, Note) and isinstance(new, Note)):
        return isinstance(new, Note)
    return (old.text, old.write_budget) != (new.text, new.write_budget)


def fits(note: Note, config: Config) -> bool:
    return (
        len(note.text) <= note.write_budget and note_bytes(note, config) <= config.detail_max_bytes
    )


def oversized(topic: str, usage: WriteUsage) -> WriteBudgetExceeded | FileBudgetExceeded:
    if usage.overflow:
        return WriteBudgetExceeded(
            f"`{topic}` would be {usage.overflow} characters over its budget of "
            f"{usage.write_budget}; shorten it, split it, or give it a larger `budget`",
            usage=usage,
        )
    return FileBudgetExceeded(
        f"the file of `{topic}` would be {usage.note_bytes} bytes, and the most is "
        f"{usage.note_max_bytes}; split it into several notes",
        usage=usage,
    )


def index_overflows(index: IndexUsage, added: Size) -> bool:
    """A change that adds nothing to what is over budget is always allowed."""
    too_many_lines = added.units > 0 and index.overflow_lines > 0
    too_many_bytes = added.bytes > 0 and index.overflow_bytes > 0
    return too_many_lines or too_many_bytes


def full_index(
    memory: str, usage: WriteUsage, reserved: Size, unused: list[str]
) -> IndexBudgetExceeded:
    index = usage.index
    others = ""
    if reserved != NOTHING:
        others = f", counting {reserved.units} lines that other sessions reserve"
    hint = f" (least recently used: {', '.join(unused)})" if unused else ""
    return IndexBudgetExceeded(
        f"the index would be {index.lines}/{index.line_cap} lines and "
        f"{index.bytes}/{index.byte_cap} bytes{others}; consolidate it by merging or archiving "
        f"notes{hint}, or write this one archived",
        usage=usage,
        scope=scope_of(memory),
        reserved={"entries": reserved.records, "lines": reserved.units, "bytes": reserved.bytes},
        least_recently_used=unused,
    )


def full_track(
    usage: TrackUsage, added: int, reserved: int, unused: list[Record]
) -> BudgetExceeded:
    needed = usage.used + reserved + added
    others = f", counting {reserved} that other sessions reserve" if reserved else ""
    return BudgetExceeded(
        f"the {usage.track} track ({usage.scope}) would hold {needed} of {usage.limit} "
        f"characters{others}; free {needed - usage.limit} by consolidating, removing or archiving "
        "entries, or add this archived",
        track=usage.track,
        scope=usage.scope,
        used=usage.used,
        limit=usage.limit,
        needed=needed,
        reserved=reserved,
        least_recently_used=[{"id": entry.ref.key, "text": entry.text} for entry in unused],
    )
