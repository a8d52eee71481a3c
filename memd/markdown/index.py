"""MEMORY.md: a header, then one section for each note."""

import posixpath
import re
from collections.abc import Iterable

from msgspec.structs import replace

from memd.config import Config
from memd.markdown import fields, layout
from memd.records import Note
from memd_client.errors import ParseError

_FIELD = re.compile(r"- \*\*(summary|tags|file|updated|budget):\*\*(.*)")
_SECTION = re.compile(r"^## ", re.MULTILINE)
_CAPS = re.compile(r"^> mm-caps:.*", re.MULTILINE)

_NEW_HEADER = """\
# MEMORY.md

The index of this memory: one section for each note, with its text in the file named.
You may edit these files at any time.

> mm-id: {memory_id}
> mm-version: 1
> mm-kind: index
> mm-caps:
"""


def parse_index(text: str, memory: str) -> dict[str, Note]:
    """Return the notes that an index lists, by topic. Their bodies are left empty.

    Raises ParseError for a bad or repeated topic, and for another tool's MEMORY.md.
    """
    lines = fields.split_lines(text)
    starts = [n for n, line in enumerate(lines) if line.startswith("## ")]
    _check_header(lines[: starts[0]] if starts else lines, lines)
    notes: dict[str, Note] = {}
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=False):
        topic = lines[start][3:].strip()
        if not layout.TOPIC.fullmatch(topic):
            raise ParseError(
                "this `## ` heading is not a topic (letters, digits, `.`, `_` and `-`, up to 64); "
                "rename it, or make it `### `",
                line=start + 1,
            )
        if topic in notes:
            raise ParseError(f"`{topic}` is listed twice; remove one section", line=start + 1)
        notes[topic] = _parse_section(memory, topic, lines[start + 1 : end])
    return _mark_foreign_files(notes)


def header_of(text: str | None, memory: str, config: Config) -> str:
    """Return the header to write, given the index's current text, or None if there is no file.

    The `mm-caps` line is brought up to date, and a person's own text stays.
    """
    header = _SECTION.split(fields.without_cr_line_ends(text or ""), maxsplit=1)[0]
    if not header.strip():
        header = _NEW_HEADER.format(memory_id=config.public_id(memory))
    elif not any(map(fields.MM_LINE.match, header.split("\n"))):
        # Without these, the file would pass for another tool's once its last note had gone.
        header = f"{header.rstrip()}\n\n> mm-version: 1\n> mm-kind: index\n"
    caps = f"> mm-caps: {config.index_lines} lines / {config.index_bytes} bytes"
    return _CAPS.sub(caps, header.replace("\r\n", "\n").removesuffix("\n") + "\n")


def id_in(text: str) -> str | None:
    """Return the `mm-id` in an index's header, if it has one."""
    lines = fields.split_lines(_SECTION.split(text, maxsplit=1)[0])
    stated = filter(None, map(fields.MM_LINE.match, lines))
    return next((line[2].strip() for line in stated if line[1] == "id"), None)


def render_index(header: str, notes: Iterable[Note]) -> str:
    """Render a whole index: the header, and then the notes' sections in order of topic."""
    return header + "\n".join(map(render_section, sorted(notes, key=lambda note: note.topic)))


def render_section(note: Note) -> str:
    """Render one note's section of the index."""
    lines = [
        f"## {note.topic}",
        f"- **summary:** {note.summary}".rstrip(),
        f"- **tags:** {', '.join(note.tags)}".rstrip(),
        f"- **file:** {note.file}".rstrip(),
        f"- **updated:** {note.updated}".rstrip(),
        f"- **budget:** {len(note.text)}/{note.write_budget}",
    ]
    if note.entry_body:
        lines.append(note.entry_body)
    return "\n".join(lines) + "\n"


def _check_header(header: list[str], lines: list[str]) -> None:
    marked = False
    for number, line in enumerate(header, 1):
        if found := fields.MM_LINE.match(line):
            marked = True
            if found[1] == "version":
                fields.check_version(found[2], number)
    if not marked and any(map(str.strip, lines)) and not any(map(_FIELD.match, lines)):
        raise ParseError(
            "this is another tool's file, not an mm index; move it out of memd's root, "
            "then bring it in with `memctl import`",
            line=1,
        )


def _parse_section(memory: str, topic: str, lines: list[str]) -> Note:
    values: dict[str, str] = {}
    rest = []
    for line in lines:
        found = _FIELD.match(line)
        if found and found[1] not in values and _is_understood(found[1], found[2].strip()):
            values[found[1]] = found[2].strip()
        else:
            rest.append(line)
    file = values.get("file") or layout.note_file(topic, archived=False)
    return Note(
        memory=memory,
        topic=topic,
        text="",
        file=file if ".." in file.split("/") else posixpath.normpath(file).strip(),
        summary=fields.clean_summary(values.get("summary", "")),
        tags=fields.clean_tags(values.get("tags", "")),
        updated=fields.parse_time(values.get("updated", "")),
        write_budget=fields.parse_budget(values.get("budget", "")),
        entry_body=fields.clean_entry_body("\n".join(rest)),
    )


def _is_understood(key: str, value: str) -> bool:
    if value and key == "updated":
        return bool(fields.parse_time(value))
    return bool(fields.parse_budget(value)) if value and key == "budget" else True


def _mark_foreign_files(notes: dict[str, Note]) -> dict[str, Note]:
    """Mark each note that lists another note's file, or a path that a note may not use.

    A file belongs to the note that it is named after, or else to the first, by topic, that lists
    it.
    """
    owners = {note.file: t for t, note in sorted(notes.items(), reverse=True)}
    owners |= {note.file: t for t, note in notes.items() if layout.topic_of(note.file) == t}
    return {
        topic: note
        if owners[note.file] == topic and layout.may_hold_a_body(note.file)
        else replace(note, foreign_file=True, missing_file=True)
        for topic, note in notes.items()
    }
