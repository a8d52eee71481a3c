"""Reading files, and working out what other hands have changed in them. It writes nothing.

A file is compared with what it last held, never with the head. So a file that is merely behind
shows no change, and neither does one that memd wrote just before a crash.
"""

import uuid
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from memd.markdown import bullets, layout
from memd.markdown.detail import parse_detail
from memd.markdown.index import parse_index
from memd.markdown.places import Place, parse_places
from memd.mirror.folder import FileBusy, Folder, digest_of
from memd.records import EXTERNAL, Edit, Entry, Note, Ref
from memd.store.files import FileRef, FileState, Problem
from memd.store.tables import Tables
from memd.transactions.context import Context
from memd_client.errors import DiskError, MemdError, ParseError
from memd_client.text import decode

_parse_index = lru_cache(maxsize=8)(parse_index)


class Findings(NamedTuple):
    states: list[FileState]
    edits: list[Edit]
    # Files whose entries were given ids or new versions, which they must now be told.
    restamped: list[FileRef]
    places: list[Place] | None


class Survey:
    def __init__(self, context: Context, folder: Folder, tables: Tables, memory: str) -> None:
        self._context = context
        self._folder = folder
        self._tables = tables
        self._memory = memory
        self._held: dict[str, FileState] = {}
        self._old: dict[str, str | None] = {}
        self._new: dict[str, FileState] = {}
        self._restamped: list[FileRef] = []

    def run(self, paths: Iterable[str]) -> Findings:
        # What is wrong with one file can be put right in another, so look at those again too.
        paths = {*paths, *self._tables.files.problems(self._memory)}
        entry_files = sorted(filter(layout.holds_entries, paths))
        note_files = paths - {*entry_files, layout.WORKSPACE_FILE}
        edits = [*self._entry_edits(entry_files), *self._note_edits(note_files)]
        places = None
        if layout.WORKSPACE_FILE in paths and self._memory and self._changed(layout.WORKSPACE_FILE):
            text = self._text(layout.WORKSPACE_FILE)
            places = parse_places(text) if text else None
        states = [state for path, state in self._new.items() if state != self._held[path]]
        return Findings(states, edits, self._restamped, places)

    def _text(self, path: str) -> str | None:
        """What a file holds now, or its last good text if that can't be understood."""
        if path not in self._new:
            self._read(path)
        return self._new[path].text

    def _old_text(self, path: str) -> str | None:
        self._text(path)
        return self._old[path]

    def _changed(self, path: str) -> bool:
        return self._text(path) != self._old[path]

    def _read(self, path: str) -> None:
        file = FileRef(self._memory, path)
        held = self._held[path] = self._tables.files.get(file)
        self._old[path] = text = held.text
        try:
            data, signature = self._folder.read(file)
            digest = digest_of(data)
            if held.wanted is not None and data == (held.wanted.encode() or None):
                self._old[path] = text = held.wanted or None
            elif digest != held.digest:
                text = None if data is None else decode(data)
                self._check(path, text or "")
            self._new[path] = FileState(file, signature, digest, text)
        except FileBusy:
            self._new[path] = held
        except MemdError as error:
            self._leave_alone(path, error)

    def _check(self, path: str, text: str) -> None:
        if path == layout.INDEX:
            _parse_index(text, self._memory)
        elif path == layout.WORKSPACE_FILE:
            if text:
                parse_places(text)
        elif layout.holds_entries(path):
            bullets.parse_bullets(text, self._memory, path)
        else:
            parse_detail(text, self._unlisted(layout.topic_of(path) or "", path))

    def _leave_alone(self, path: str, error: MemdError, *, forget: bool = False) -> None:
        held = self._held[path]
        self._new[path] = replace(
            FileState(held.file) if forget else held,
            signature=self._folder.signature(held.file),
            problem=Problem(error.code, error.message, error.details.get("line")),
        )

    # Notes

    def _note_edits(self, paths: set[str]) -> Iterator[Edit]:
        if not paths:
            return
        old = _parse_index(self._old_text(layout.INDEX) or "", self._memory)
        new = _parse_index(self._text(layout.INDEX) or "", self._memory)
        topics = {topic for topic in old.keys() | new.keys() if old.get(topic) != new.get(topic)}
        listed = [note for note in (*old.values(), *new.values()) if not note.foreign_file]
        paths = paths - {layout.INDEX} | {note.file for note in listed if note.topic in topics}
        topics |= {note.topic for note in listed if note.file in paths}
        topics |= set(filter(None, map(layout.topic_of, paths)))
        for topic in sorted(topics):
            before = self._assemble(topic, old, self._old_text)
            after = self._assemble(topic, new, self._text)
            if after and after.indexed and self._shares_its_file(after, new):
                after = self._assemble(topic, new, self._text)
            self._report_twins(topic, after, new)
            if before != after:
                yield Edit(Ref(self._memory, "note", topic), before, after)
        for path in paths - self._new.keys():
            self._report_stray(path)

    def _assemble(
        self, topic: str, index: dict[str, Note], text_of: Callable[[str], str | None]
    ) -> Note | None:
        """The index has the first claim on a topic, then the archive, then an unlisted file."""
        if listed := index.get(topic):
            text = None if listed.foreign_file else text_of(listed.file)
            return (
                replace(listed, missing_file=True) if text is None else parse_detail(text, listed)
            )
        for path in self._unlisted_files(topic, index):
            if (text := text_of(path)) is not None:
                return parse_detail(text, self._unlisted(topic, path))
        return None

    def _unlisted(self, topic: str, path: str) -> Note:
        archived = layout.is_archive(path)
        return Note(
            memory=self._memory,
            topic=topic,
            file=path,
            text="",
            archived=archived,
            orphan=not archived,
        )

    @staticmethod
    def _unlisted_files(topic: str, index: dict[str, Note]) -> list[str]:
        taken = {note.file for note in index.values() if not note.foreign_file}
        paths = (layout.note_file(topic, archived=archived) for archived in (True, False))
        return [path for path in paths if path not in taken]

    def _report_twins(self, topic: str, note: Note | None, index: dict[str, Note]) -> None:
        """A second file for one topic is left alone, unless memd is halfway through a move."""
        for path in self._unlisted_files(topic, index):
            if note and path != note.file and self._text(path) is not None:
                moving = self._tables.files.is_unwritten(FileRef(self._memory, path))
                if self._changed(path) or not moving:
                    error = ParseError(f"`{topic}` is also in {note.file}; rename or delete one")
                    self._leave_alone(path, error, forget=True)

    def _shares_its_file(self, note: Note, index: dict[str, Note]) -> bool:
        """Whether a link makes this note's file another's, in which case it is left alone."""
        file = FileRef(self._memory, note.file)
        if note.foreign_file or self._new[note.file].problem:
            return False
        others = [n.file for n in index.values() if n.file != note.file and not n.foreign_file]
        if not self._folder.is_alias(file, others):
            return False
        error = DiskError("a link makes it another record's file too; make it a plain file")
        self._leave_alone(note.file, error)
        return True

    def _report_stray(self, path: str) -> None:
        """A file that no note has claimed is forgotten, or named if it looks meant to be one."""
        if self._text(path) is not None and path.rpartition("/")[0] in ("memories", "archive"):
            error = ParseError(
                "its name is not a topic (letters, digits, `.`, `_`, `-`); rename it"
            )
            self._leave_alone(path, error, forget=True)
        elif self._new[path].problem is None or layout.topic_of(path) is None:
            self._new[path] = FileState(self._held[path].file)

    # Entries

    def _entry_edits(self, paths: list[str]) -> Iterator[Edit]:
        changed = list(filter(self._changed, paths))
        old = {
            block.id: block
            for path in changed
            for block in bullets.parse_bullets(self._old[path] or "", self._memory, path)
            if isinstance(block, Entry)
        }
        new: dict[str, Entry] = {}
        for path in changed:
            blocks = bullets.parse_bullets(self._text(path) or "", self._memory, path)
            stamped = [b if isinstance(b, str) else self._stamp(b, old, new) for b in blocks]
            if stamped != blocks:
                self._new[path] = replace(self._new[path], text=bullets.render_bullets(stamped))
                self._restamped.append(FileRef(self._memory, path))
        for key in old | new:
            if old.get(key) != new.get(key):
                yield Edit(Ref(self._memory, "entry", key), old.get(key), new.get(key))

    def _stamp(self, entry: Entry, old: dict[str, Entry], new: dict[str, Entry]) -> Entry:
        """Give a typed or copied bullet an id, and an edited one its next version."""
        now = self._context.now()
        before = old.get(entry.id)
        elsewhere = None if before else self._tables.versions.record(entry.ref)
        if not entry.id or entry.id in new or (elsewhere and elsewhere.file != entry.file):
            entry = replace(
                entry,
                id=str(uuid.uuid4()),
                source=EXTERNAL.source,
                workspace_key=self._context.workspaces.path_of(self._memory),
                version=1,
                created_at=now,
                updated_at=now,
                session_id=None,
            )
        elif before and before.version == entry.version and before.text != entry.text:
            entry = replace(entry, version=entry.version + 1, updated_at=now, session_id=None)
        new[entry.id] = entry
        return entry
