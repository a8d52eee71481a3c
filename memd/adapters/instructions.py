"""Instruction files, such as CLAUDE.md and AGENTS.md."""

from itertools import groupby

from memd.adapters import blocks
from memd.adapters.payloads import Record, base_name, files_of, is_folder, looks_like_json

id = "claude-code-memory-md"
name = "CLAUDE.md and AGENTS.md"
description = (
    "Free-form Markdown. Each bullet or paragraph is an entry, tagged with its section, and keeps "
    "its sub-bullets, fences and tables. HTML comments are archived; @imports aren't followed. "
    "Exporting keeps the text and first tag of entries, and loses the rest."
)
version = "1"
import_formats = ["markdown", "folder"]
export_format = "markdown"

_NAMES = {"CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "GEMINI.md"}


def is_instructions(name: str) -> bool:
    """Return whether a path is that of a known instruction file."""
    return base_name(name) in _NAMES or name.startswith(".claude/rules/")


def detect(payload: object, name: str) -> bool:
    """Recognise a folder of instruction files, or a file whose name suggests Markdown or text.

    A payload whose name has no extension is accepted unless it looks like JSON.
    """
    if is_folder(payload):
        return all(map(is_instructions, files_of(payload)))
    if "." not in base_name(name)[1:]:
        return not looks_like_json(payload)
    return isinstance(payload, str) and name.lower().endswith((".md", ".mdc", ".markdown", ".txt"))


def adapt(payload: object) -> list[Record]:
    """Convert each bullet or paragraph to an entry. Identical files are read once."""
    # CLAUDE.md is often a link to AGENTS.md, or a copy of it.
    texts = dict.fromkeys(files_of(payload).values())
    return [record for text in texts for record in blocks.entries(text)]


def export(records: list[Record]) -> str:
    """Convert entries to bullets, under a heading for each first tag."""

    def section(record: Record) -> str:
        return "".join(record["tags"][:1])

    parts = []
    for title, group in groupby(sorted(records, key=section), key=section):
        if title.endswith("#"):
            # Markdown drops a heading's closing #s, so add some for it to drop.
            parts.append(f"## {title} ##\n")
        elif title:
            parts.append(f"## {title}\n")
        parts.append("".join(_bullet(record["text"]) for record in group))
    return "\n".join(parts)


def _bullet(text: str) -> str:
    first, *rest = text.strip().split("\n")
    return "\n".join([f"- {first}", *(f"  {line}" if line else "" for line in rest)]) + "\n"
