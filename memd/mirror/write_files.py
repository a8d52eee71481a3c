"""Bringing files up to the head, in three steps: say what will be written, write, say so.

The first step is committed before any file is touched, so that after a crash memd can tell its
own writes from a person's.
"""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from memd.markdown import bullets, layout
from memd.markdown.detail import render_detail
from memd.markdown.index import header_of, render_index
from memd.markdown.places import render_places
from memd.mirror.folder import FileChanged, Folder, digest_of
from memd.records import Entry, Note
from memd.store.files import FileRef, FileState
from memd.store.tables import Tables
from memd.transactions.context import Context
from memd_client.errors import MemdError


class Intent(NamedTuple):
    rev: int
    writes: list[FileState]
    # Files that must be read again before they can be written.
    unsure: list[FileRef]
    index_is_blocked: bool


class Outcome(NamedTuple):
    written: list[FileState]
    # Files that may no longer hold what the journal says.
    changed: list[FileRef]
    failed: dict[FileRef, str]


def intend(context: Context, tables: Tables, memory: str, paths: Iterable[str]) -> Intent:
    paths = set(paths)
    if not all(map(layout.is_archive, paths)):
        # The index lists every note at the head, so it needs all of their files with it.
        paths.update(tables.files.unwritten_outside_archive(memory))
    rev = tables.versions.head()
    writes, unsure, index_is_blocked = [], [], False
    for file in (FileRef(memory, path) for path in sorted(paths)):
        if not tables.files.is_unwritten(file):
            continue
        held = tables.files.get(file)
        if held.problem:
            tables.files.mark_failed(file, held.problem.message)
            index_is_blocked |= file.path == layout.INDEX
        elif held.wanted is not None:
            unsure.append(file)
        else:
            writes.append(replace(held, wanted=_render(context, tables, held, rev) or ""))
    if unsure:
        return Intent(rev, [], unsure, index_is_blocked)
    for write in writes:
        tables.files.save(write)
    return Intent(rev, writes, [], index_is_blocked)


def carry_out(folder: Folder, intent: Intent) -> Outcome:
    """Details first, then the index, then removals: no mm tool finds an entry without its file."""
    outcome = Outcome([], [], {})
    index = [w for w in intent.writes if w.file.path == layout.INDEX]
    contents = [w for w in intent.writes if w.wanted and w not in index]
    removals = [w for w in intent.writes if not w.wanted and w not in index]

    missed = _replace_all(folder, contents, outcome)
    if not any(w.digest is None and layout.may_hold_a_body(w.file.path) for w in missed):
        missed += _replace_all(folder, index, outcome)
    if not missed and not intent.index_is_blocked:
        _replace_all(folder, removals, outcome)
    return outcome


def record(tables: Tables, intent: Intent, outcome: Outcome) -> None:
    written = {state.file: state for state in outcome.written}
    for write in intent.writes:
        if write.file in written:
            tables.files.save(written[write.file])
            tables.files.mark_written(write.file, intent.rev)
        else:
            if write.file not in outcome.changed:
                tables.files.save(replace(write, wanted=None))
            reason = outcome.failed.get(write.file, "it waits for another file")
            tables.files.mark_failed(write.file, reason)


def _replace_all(folder: Folder, writes: list[FileState], outcome: Outcome) -> list[FileState]:
    """Gives the writes that didn't happen."""
    done = {}
    for write in writes:
        text = write.wanted or None
        try:
            signature = folder.replace(write.file, text, expected=write.digest)
            digest = digest_of(text.encode() if text else None)
            done[write.file] = FileState(write.file, signature, digest, text)
        except FileChanged:
            outcome.changed.append(write.file)
        except (OSError, MemdError) as error:
            outcome.failed[write.file] = str(error)
    try:
        folder.sync_folders(done)
    except OSError as error:
        outcome.failed.update(dict.fromkeys(done, str(error)))
        outcome.changed.extend(done)
        return writes
    outcome.written.extend(done.values())
    return [write for write in writes if write.file not in done]


def _render(context: Context, tables: Tables, held: FileState, rev: int) -> str | None:
    """What a file should hold at the head. None if it shouldn't be there."""
    memory, path = held.file
    if path == layout.WORKSPACE_FILE:
        return render_places(context.workspaces.places.get(memory, []))
    if path == layout.INDEX:
        shelf = tables.versions.shelf(memory, "note", False, rev)
        notes = [note for note in shelf if isinstance(note, Note) and note.indexed]
        return render_index(header_of(held.text, memory, context.config), notes)
    records = tables.versions.in_file(memory, path)
    if layout.holds_entries(path):
        entries = [entry for entry in records if isinstance(entry, Entry)]
        return bullets.updated_file(held.text, memory, path, entries)
    for note in records:
        if isinstance(note, Note) and not note.missing_file:
            return render_detail(note, context.config.public_id(memory))
    return None
