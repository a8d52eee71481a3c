"""Cuts free-form Markdown into entries, so that every word ends up in an entry's text or tags."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

from memd.adapters.payloads import Record, entry, fits_as_tag
from memd.rules import limits
from memd_client.errors import AdapterPayload

if TYPE_CHECKING:
    from markdown_it.rules_block import StateBlock
    from markdown_it.token import Token

FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(\w[^\n:]*:.*?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)
_MARKER = re.compile(r" *([-*+]|[0-9]+[.)])(?: {1,4}(?! )|\t| |$)")
# Text pasted from a web page often has these, and Markdown sees no bullet there.
_NO_BREAK_BULLET = re.compile(r"^([ \t]*+(?:[-*+]|[0-9]++[.)]))\xa0", re.MULTILINE)
# These mean little without the paragraph or the bullet that introduces them.
_DEPENDENT = {"fence", "code_block", "table_open", "blockquote_open", "unparsed"}
_LEAD_IN = re.compile(r"[:：][*_]*\Z")
_COMMENT = re.compile(r"\s*<!--(?:(?!-->).)*-->", re.DOTALL)
_ROOM_FOR_HEADINGS = 1000
# The parser's allowance of work. A step is a line looked at, or a token made.
_FREE_STEPS = 2000
_STEPS_A_CHARACTER = 4
_FILE_TITLE = re.compile(r"(claude|agents|memory|user)(\.md)?", re.IGNORECASE)


class _Block(NamedTuple):
    """One top-level piece of Markdown, such as a heading, a paragraph or a list item."""

    kind: str
    line: int
    text: str
    level: int = 0
    # A list item as it was written, marker and all.
    source: str = ""


@dataclass
class _Section:
    """A heading that is still open. `used` says whether any entry has come under it."""

    heading: _Block
    used: bool = False


@dataclass
class _Draft:
    """An entry being assembled. `leads_in` marks a paragraph that ends in a colon."""

    line: int
    parts: list[str]
    labels: list[str] = field(default_factory=list)
    archived: bool = False
    leads_in: bool = False


def entries(text: str, *, bullets_only: bool = False) -> list[Record]:
    """Convert each bullet or paragraph to an entry, tagged with the headings above it.

    Fences, tables and quotations stay with the text that introduces them. With `bullets_only`,
    anything but a heading, a bullet or a comment raises AdapterPayload.
    """
    drafts: list[_Draft] = []
    sections: list[_Section] = []
    introducer: _Draft | None = None
    for block in _blocks(text):
        if block.kind == "heading_open":
            drafts += _close_sections(sections, block.level)
            sections.append(_Section(block))
            introducer = None
        elif block.kind == "comment":
            # The author hid this from the model, so archive it: no prompt shows the archive.
            drafts.append(_Draft(block.line, [block.text], archived=True))
        elif bullets_only and block.kind != "list_item_open":
            raise AdapterPayload(
                "this is neither a heading nor a bullet; make it a bullet, "
                "or import the file with the claude-code-memory-md adapter",
                line=block.line,
            )
        elif introducer and block.kind in _DEPENDENT:
            introducer.parts.append(f"\n\n{block.text}")
        elif introducer and introducer.leads_in and block.kind == "list_item_open":
            # "Never do these:" must not be parted from its list.
            introducer.parts.append(f"\n{block.source}")
        else:
            leads_in = block.kind == "paragraph_open" and bool(_LEAD_IN.search(block.text))
            introducer = _Draft(block.line, [block.text], _labels(sections), leads_in=leads_in)
            drafts.append(introducer)
    drafts += _close_sections(sections, 0)
    return [
        entry(piece, draft.labels, draft.line, archived=draft.archived)
        for draft in drafts
        for piece in _pieces("".join(draft.parts))
    ]


def _pieces(text: str) -> Iterator[str]:
    """Cut a text that is too long for one entry, such as a table or a fence, between lines."""
    room = limits.ENTRY.most - _ROOM_FOR_HEADINGS
    at = 0
    while len(text) - at > room and (cut := text.rfind("\n", at + 1, at + room)) > 0:
        if text[at:cut].strip():
            yield text[at:cut]
        at = cut + 1
    if text[at:].strip():
        yield text[at:]


def _labels(sections: list[_Section]) -> list[str]:
    """Return the labels for the next entry: its section's heading, and the headings above it.

    A heading that is too long for a tag is put whole before its first entry, and its first words
    become the tag. Marks the sections as used.
    """
    labels = []
    for section in reversed(sections):
        title, own = section.heading.text, section is sections[-1]
        # A file's title says little, so it labels only the first entry of its subsections. Lower
        # headings tell sections apart, so they label every entry.
        tags_each = own or section.heading.level > 1
        if tags_each and not fits_as_tag(title):
            labels.append(title[:32].rpartition(" ")[0] or title[:32])
        if (tags_each and fits_as_tag(title)) or not (section.used or _FILE_TITLE.fullmatch(title)):
            labels.append(title)
        section.used = True
    return labels


def _close_sections(sections: list[_Section], level: int) -> Iterator[_Draft]:
    """Close the sections at `level` or deeper, and yield an entry for each that was empty.

    An empty section's heading is kept because people write rules as headings.
    """
    while sections and sections[-1].heading.level >= level:
        section = sections.pop()
        heading = section.heading
        if heading.text and not section.used and not _FILE_TITLE.fullmatch(heading.text):
            yield _Draft(heading.line, [heading.text], _labels(sections))


def _blocks(text: str) -> Iterator[_Block]:
    if front := FRONT_MATTER.match(text):
        yield _Block("front_matter", 1, front[1])
        text = "\n" * front[0].count("\n") + text[front.end() :]
    written = text.split("\n")
    text = _NO_BREAK_BULLET.sub(r"\1 ", text)
    lines = text.split("\n")
    tokens = _parse(text)
    done = 0
    for at, token in enumerate(tokens):
        is_item = token.type == "list_item_open" and token.level == 1
        if not token.map or not (is_item or (token.level == 0 and "list" not in token.type)):
            continue
        start, end = token.map
        yield from _unparsed(lines, done, start)
        done = end
        source = _item_text(lines[start:end]) if is_item else "\n".join(written[start:end]).rstrip()
        if token.type == "heading_open":
            title = " ".join(tokens[at + 1].content.split())
            yield _Block(token.type, start + 1, title, int(token.tag[1]))
        elif _COMMENT.fullmatch(source) and not is_item:
            yield _Block("comment", start + 1, source.strip())
        elif source.strip() and token.type != "hr":
            yield _Block(token.type, start + 1, source, source="\n".join(lines[start:end]).rstrip())
    yield from _unparsed(lines, done, len(lines))


def _parse(text: str) -> list["Token"]:
    """Parse Markdown into block tokens, or raise AdapterPayload if that takes too much work.

    The parser is quadratic on some texts, such as many quotations with no blank line among them.
    """
    # Imported here, so that the parser is loaded only when a user imports a file.
    from markdown_it import MarkdownIt

    allowance = _FREE_STEPS + _STEPS_A_CHARACTER * len(text)
    lines_seen = count()

    def meter(state: "StateBlock", line: int, end: int, silent: bool) -> bool:
        if next(lines_seen) + len(state.tokens) > allowance:
            raise AdapterPayload(
                "this Markdown is too tangled to read; put blank lines between its blocks",
                line=line + 1,
            )
        return False

    parser = MarkdownIt("commonmark").enable("table").disable("inline")
    # As the first rule, it runs at each block's start, and at each line that might end a block.
    ended = ["paragraph", "reference", "blockquote", "list"]
    parser.block.ruler.before("table", "meter", meter, {"alt": ended})
    return parser.parse(text)


def _unparsed(lines: list[str], start: int, end: int) -> Iterator[_Block]:
    """Yield as one block the lines that the parser gives no token for, such as link definitions."""
    if text := "\n".join(lines[start:end]).strip():
        yield _Block("unparsed", start + 1, text)


def _item_text(lines: list[str]) -> str:
    """Return a list item without its bullet and indentation.

    A numbered item keeps its number, since the order matters.
    """
    marker = _MARKER.match(lines[0])
    if marker is None or marker[1][0].isdigit():
        return "\n".join(lines).strip()
    indent = re.compile(f"^( {{1,{marker.end()}}}|\t)")
    rest = (indent.sub("", line) for line in lines[1:])
    return "\n".join([lines[0][marker.end() :], *rest]).strip()
