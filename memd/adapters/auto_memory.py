"""Claude Code's auto-memory folder: an index, and a Markdown file for each topic."""

import hashlib
import json
import re
from typing import Any

from memd.adapters import instructions
from memd.adapters.blocks import FRONT_MATTER
from memd.adapters.payloads import Record, files_of, is_folder
from memd.markdown import layout
from memd.rules import limits

id = "claude-auto-memory"
name = "Claude Code auto-memory"
description = (
    "A folder such as ~/.claude/projects/PROJECT/memory. Each file is a note, with its description "
    "as the summary and its type as a tag; other front matter is lost. Exporting keeps the topic, "
    "body, summary and tags of notes, and loses the rest."
)
version = "1"
import_formats = ["folder"]
export_format = "folder"
kinds = ["note"]

_INDEX = "MEMORY.md"
_INDEX_TOPIC = "memory-index"
_LINK = re.compile(r"\s*[-*+][ \xa0]+\[(?>(.*?)\]\((?!\)))(?:\./)?([^)]+)\)\s*+[—–:-]*+\s*+(.*)")
_TYPES = ("user", "feedback", "project", "reference")
_DEEPEST_BRACKETS = 16


def detect(payload: object, name: str) -> bool:
    """Recognise one topic file by its front matter, or a folder of no other built-in format."""
    if isinstance(payload, str):
        front = FRONT_MATTER.match(payload)
        return bool(front and _front_matter(front[1]).get("type") in _TYPES)
    files = files_of(payload)
    is_hermes = "USER.md" in files or any("\n§\n" in text for text in files.values())
    return is_folder(payload) and not is_hermes and not instructions.detect(payload, name)


def adapt(payload: object, name: str | None = None) -> dict[str, list[Record]]:
    """Convert each topic file to a note, and any other text in the index to one more note."""
    files = files_of(payload, name or f"{_INDEX_TOPIC}.md")
    links: dict[str, re.Match[str]] = {}
    prose = []
    index = files.pop(_INDEX, "")
    files = {file: text for file, text in files.items() if text.strip()}
    for line in index.split("\n"):
        link = _LINK.fullmatch(line)
        if link and link[2] in files and link[2] not in links:
            links[link[2]] = link
        else:
            prose.append(line)
    notes = [_note(file, text, links.get(file)) for file, text in files.items()]
    # An index often has facts of its own besides the links, so keep those as a note.
    if any(line.strip() and not line.startswith("# ") for line in prose):
        notes.append(_note(f"{_INDEX_TOPIC}.md", "\n".join(prose), None))
    return {"notes": notes}


def export(records: list[Record]) -> Record:
    """Convert notes to a folder with a file for each, and an index that links to them."""
    files, index = {}, []
    for note in records:
        file = f"{note['topic']}.md"
        while file in files or file == _INDEX:
            file = file.removesuffix(".md") + "-2.md"
        kind = next((tag for tag in note["tags"] if tag in _TYPES), None)
        fields = {
            "name": note["topic"],
            "description": note["summary"],
            "type": kind,
            "tags": note["tags"],
        }
        front = "".join(
            f"{k}: {json.dumps(v, ensure_ascii=False)}\n" for k, v in fields.items() if v
        )
        files[file] = f"---\n{front}---\n{note['body']}\n"
        index.append(f"- [{note['topic']}]({file}) — {note['summary']}".rstrip(" —") + "\n")
    return {"files": {_INDEX: "".join(index), **files}}


def _note(file: str, text: str, link: re.Match[str] | None) -> Record:
    """Convert one file to a note. `link` is the file's line in the index, if it has one."""
    front = FRONT_MATTER.match(text)
    fields = _front_matter(front[1]) if front else {}
    body = text[front.end() :] if front else text
    title, hook = (link[1], link[3]) if link else ("", "")
    summary = " ".join(str(fields.get("description") or hook or title).split())
    if len(summary) > limits.SUMMARY.most:
        body, summary = f"{summary}\n\n{body}", ""
    topic = _topic(file.removesuffix(".md"))
    # Keep the front matter's `name` and the index's wording in the note's index section, if they
    # have words that the note lacks.
    known = _words(f"{topic} {summary} {body}")
    extras = (" ".join(str(extra).split()) for extra in (fields.get("name") or "", title, hook))
    others = [extra for extra in dict.fromkeys(extras) if not _words(extra) <= known]
    tags = fields.get("tags") or []
    if not isinstance(tags, list):
        tags = [tags]
    tags = [*tags, fields.get("type") or ""]
    return {
        "topic": topic,
        "body": body if body.strip() else summary or text,
        "summary": summary,
        "tags": [str(tag) for tag in tags],
        "entryBody": f"- **also:** {'; '.join(others)}" if others else "",
    }


def _front_matter(text: str) -> dict[str, Any]:
    """Parse front matter as YAML, or else as plain `key: value` lines."""
    fields = _load_yaml(text)
    if not isinstance(fields, dict):
        # Models often leave a colon unquoted in a description, which is no longer YAML.
        return dict(re.findall(r"^[^\S\n]*(\w+):[ \t]+(.+)$", text, re.MULTILINE))
    # To YAML, the rest of `description: fixed in #12` is a comment.
    fields.update(re.findall(r"^(\w+):[ \t]+([^\s\"'\[>|#].* #.*)$", text, re.MULTILINE))
    nested = fields.get("metadata")
    return (nested if isinstance(nested, dict) else {}) | fields


def _load_yaml(text: str) -> object:
    """Return the value in a text of YAML, or None if it is invalid or could be costly to load."""
    # Imported here, so that the parser is loaded only when a user imports a file.
    import yaml

    class Loader(yaml.BaseLoader):
        """Reads every value as text, and refuses aliases."""

        def fetch_alias(self) -> None:
            # With aliases, a few lines could expand to gigabytes.
            raise yaml.YAMLError

        def save_possible_simple_key(self) -> None:
            # For each token, the scanner looks at every bracket that is still open.
            if self.flow_level > _DEEPEST_BRACKETS:
                raise yaml.YAMLError
            super().save_possible_simple_key()

    try:
        return yaml.load(text, Loader)
    except (yaml.YAMLError, RecursionError):
        return None


def _topic(stem: str) -> str:
    """Make a topic of a file's name. A name that has to change gets a hash to keep it unique."""
    if layout.TOPIC.fullmatch(stem):
        return stem
    mark = hashlib.sha256(stem.encode()).hexdigest()[:6]
    return f"{layout.topic_from(stem, 56) or 'note'}-{mark}"


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.casefold()))
