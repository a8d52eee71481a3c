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

NAMES = {"CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "GEMINI.md"}


def detect(payload: object, name: str) -> bool:
    if is_folder(payload):
        return set(map(base_name, files_of(payload))) <= NAMES
    suffix = base_name(name).lower().rpartition(".")[2] if "." in name[1:] else "md"
    return suffix in ("md", "mdc", "markdown", "txt") and not looks_like_json(payload)


def adapt(payload: object) -> list[Record]:
    # CLAUDE.md is often a link to AGENTS.md, or a copy of it.
    texts = dict.fromkeys(files_of(payload).values())
    return [record for text in texts for record in blocks.entries(text)]


def export(records: list[Record]) -> str:
    def section(record: Record) -> str:
        return "".join(record["tags"][:1])

    parts = []
    for title, group in groupby(sorted(records, key=section), key=section):
        # The closing #s keep a tag that ends in one from losing it.
        parts += [f"## {title}{' ##' * title.endswith('#')}\n"] if title else []
        parts.append("".join(_bullet(record["text"]) for record in group))
    return "\n".join(parts)


def _bullet(text: str) -> str:
    first, *rest = text.strip().split("\n")
    return "\n".join([f"- {first}", *(f"  {line}" if line else "" for line in rest)]) + "\n"
