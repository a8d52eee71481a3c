"""Putting a note together from its two files: its section in the index, and its own."""

from collections.abc import Callable, Mapping

from msgspec.structs import replace

from memd.markdown import layout
from memd.records import Note


def assemble(
    memory: str, topic: str, index: Mapping[str, Note], read: Callable[[Note], Note | None]
) -> Note | None:
    """Build a topic's note from the index if it is listed, else the archive, else an orphan.

    `read` fills a note in from its file, or gives None if there is no such file.
    """
    if listed := index.get(topic):
        return (not listed.foreign_file and read(listed)) or replace(listed, missing_file=True)
    unlisted = (read(unlisted_note(memory, topic, path)) for path in unlisted_files(topic, index))
    return next(filter(None, unlisted), None)


def unlisted_files(topic: str, index: Mapping[str, Note]) -> list[str]:
    """List the files that are named after a topic and that no listed note uses."""
    taken = {note.file for note in index.values() if not note.foreign_file}
    paths = (layout.note_file(topic, archived=archived) for archived in (True, False))
    return [path for path in paths if path not in taken]


def unlisted_note(memory: str, topic: str, path: str) -> Note:
    """Return the empty note for a file that the index doesn't list: archived, or an orphan."""
    archived = layout.is_archive(path)
    return Note(
        memory=memory, topic=topic, file=path, text="", archived=archived, orphan=not archived
    )
