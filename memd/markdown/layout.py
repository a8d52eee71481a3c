"""Which file holds what. Paths are relative to a memory's folder, and use `/`."""

import posixpath
import re
import unicodedata
from typing import TypeVar

from msgspec.structs import replace

from memd.records import Entry, Note, Record
from memd_client.wire.shapes import Track

R = TypeVar("R", bound=Record)

INDEX = "MEMORY.md"
WORKSPACE_FILE = "workspace.json"
TRACK_FILES: dict[Track, str] = {"user": "entries/user.md", "agent": "entries/agent.md"}
ARCHIVE_FOLDERS = ("archive", "archive/entries")

TOPIC = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")

_OWN_NAMES = {"memory.md", WORKSPACE_FILE, "entries", "archive", "workspaces", ".memd", ".git"}


def topic_from(text: str, room: int = 64) -> str:
    """A topic made of a text's ASCII words, which is empty if it has none."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return "-".join(re.findall(r"[a-z0-9]+", plain.lower()))[:room].rstrip("-")


def note_file(topic: str, *, archived: bool) -> str:
    return f"{'archive' if archived else 'memories'}/{topic}.md"


def entry_file(entry_id: str, track: Track, *, archived: bool) -> str:
    """The archive has 256 shards, so that publishing one entry rewrites little."""
    return f"archive/entries/{entry_id[:2]}.md" if archived else TRACK_FILES[track]


def shelved(record: R, *, archived: bool) -> R:
    """The record in or out of the archive, with the file that it then belongs in."""
    if isinstance(record, Entry):
        file = entry_file(record.id, record.track, archived=archived)
    else:
        file = note_file(record.topic, archived=archived)
    return record if record.archived == archived else replace(record, archived=archived, file=file)


def holds_entries(path: str) -> bool:
    return path in TRACK_FILES.values() or path.startswith("archive/entries/")


def is_archive(path: str) -> bool:
    return path.startswith("archive/")


def topic_of(path: str) -> str | None:
    """The topic that a file has by its name alone."""
    folder, _, name = path.rpartition("/")
    topic = name.removesuffix(".md")
    named = folder in ("memories", "archive") and topic != name and TOPIC.fullmatch(topic)
    return topic if named else None


def may_hold_a_body(path: str) -> bool:
    """Whether an index may name this path: a plain one, inside the memory, and not memd's own."""
    parts = path.split("/")
    return not (
        path != posixpath.normpath(path)
        or parts[0].lower() in {"", ".", *_OWN_NAMES}
        or ".." in parts
        or "\\" in path
        or "\0" in path
    )


def files_of(record: Record | None) -> list[str]:
    """The files that must be written when a record comes, changes or goes."""
    match record:
        case Entry():
            return [record.file]
        case Note():
            own = [] if record.foreign_file else [record.file]
            return [*own, INDEX] if record.indexed else own
    return []
