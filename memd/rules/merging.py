"""Three-way merging: keep both sides' changes, or say that they overlap. Never pick a winner."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import asdict, replace

from memd.records import Edit, Entry, Note, Record
from memd.rules.diffing import Hunk, common_start, hunks

# Bookkeeping, which every write touches and no two writes can disagree about.
_STAMPS = {"updated", "updated_at", "version", "session_id", "write_budget"}


class Overlap(Exception):
    """Both sides changed the same thing, differently."""


def apply(edit: Edit, current: Record | None) -> Record | None:
    """What an edit makes of a record that may have moved on since the edit was made."""
    if edit.appended is None or current == edit.before:
        return merge(edit.before, edit.after, current)
    assert isinstance(edit.after, Note)
    if not isinstance(current, Note):
        return replace(edit.after, text=edit.appended)
    budget = min(edit.after.write_budget, current.write_budget)
    base = edit.before or replace(edit.after, summary="", tags=(), updated="", write_budget=budget)
    changed = _changed_fields(base, edit.after)
    return replace(current, **changed | {"text": join(current.text, edit.appended)})


def rebase(edit: Edit, current: Record | None) -> Edit:
    """The edit as a change to the current record: merged if it can be, else in its place."""
    try:
        after = apply(edit, current)
    except Overlap:
        after = edit.after
        if isinstance(after, Entry) and isinstance(current, Entry):
            after = replace(after, version=current.version + 1)
    return Edit(edit.ref, current, after, edit.appended)


def join(body: str, addition: str) -> str:
    return f"{body}\n{addition}" if body else addition


def merge(base: Record | None, ours: Record | None, theirs: Record | None) -> Record | None:
    if theirs in (base, ours):
        return ours
    if ours == base:
        return theirs
    if base is None or ours is None or theirs is None:
        if same_content(theirs, base) or same_content(theirs, ours):
            return ours
        raise Overlap
    merged = _changed_fields(base, ours)
    for name, their_value in _changed_fields(base, theirs).items():
        if name == "text" and name in merged:
            merged[name] = merge_lines(base.text, ours.text, theirs.text)
        elif name not in _STAMPS and merged.get(name, their_value) != their_value:
            raise Overlap
    if "version" in merged and isinstance(theirs, Entry):
        merged["version"] = theirs.version + 1
    return replace(theirs, **merged)


def same_content(a: Record | None, b: Record | None) -> bool:
    if a is None or b is None:
        return a is b
    return a == b or _changed_fields(a, b).keys() <= _STAMPS


def _changed_fields(old: Record, new: Record) -> dict[str, Any]:
    return {name: value for name, value in asdict(new).items() if value != getattr(old, name)}


def merge_lines(base: str, ours: str, theirs: str) -> str:
    """Changes to neighbouring lines merge. Where both sides add lines, theirs go first."""
    lines = base.split("\n")
    both = dict.fromkeys([*_hunks(lines, theirs.split("\n")), *_hunks(lines, ours.split("\n"))])
    merged: list[str] = []
    last = Hunk(-1, 0, ())
    for hunk in sorted(both, key=lambda hunk: (hunk.start, hunk.end)):
        if hunk.start < last.end:
            raise Overlap
        merged += lines[last.end : hunk.start]
        # Both sides added lines here: the ones that they both began with go in once.
        shared = common_start(last.lines, hunk.lines) if hunk[:2] == last[:2] else 0
        merged += hunk.lines[shared:]
        last = hunk
    text = "\n".join(merged + lines[last.end :]).strip("\n")
    if not text.strip():
        raise Overlap
    return text


def _hunks(base: list[str], side: list[str]) -> Iterator[Hunk]:
    for hunk in hunks(base, side):
        if len(hunk.lines) == hunk.end - hunk.start:
            # Line for line, so that a change which both sides made is seen to be the same.
            lines = enumerate(hunk.lines, hunk.start)
            yield from (Hunk(n, n + 1, (line,)) for n, line in lines if line != base[n])
        else:
            yield hunk
