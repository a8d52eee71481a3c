"""Finds the passages of one message that the mm standard marks as worth keeping."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memd.digest.directives import directives
from memd.markdown import layout
from memd_client import items
from memd_client.wire.shapes import CandidateKind

_INJECTED = re.compile(
    rf"{items.OWN_BLOCK}|<(system-reminder|ide_opened_file|ide_selection)>.*?(?:</\1>|\Z)",
    re.DOTALL,
)
_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")
_HEADING = re.compile(r"(#{1,3}) ++(.*\S)")
_ITEM = re.compile(r"\s*(?:[-*+]|[0-9]+[.)]) +")
_DECORATION = re.compile(rf"{_ITEM.pattern}|\s*(?:#{{1,6}} +)?")
_SPEAKER = re.compile(r"\**(user|human|assistant|ai|用户|助手)\**[:：]\** *", re.IGNORECASE)
_URI = re.compile(
    rf"(?<![^\s(`\[，。：])mm:(?!ss\b|dd\b)(?://[\w.-]+/)?((?>{layout.TOPIC.pattern}))[`)\]:：—\s-]+(\S.*)"
)
_EXPLICIT = re.compile(
    r"(?:(?:^|[.!?,] |[。！，])\**(?i:(?:please )?(?:memo|remember))|\b(?:MEMO|REMEMBER)|记忆|记住)"
    r"\** ?[:：]\**\s*(\S.*)"
)
_SUMMARY = re.compile(r"\**(?:summary|conclusion|总结|结论)\** ?[:：]\**\s*(\S.*)", re.IGNORECASE)
_TALLY = re.compile(
    r"[0-9] (?:\w+ )?(?:passed|failed|errors?|warnings?|tests?|files?|packages?)\b", re.I
)
# A longer message is mostly something pasted, whose imperatives aren't the person's own.
_LINES_TYPED = 30
_LINES_AROUND_A_PASTE = 3
_CHARS_AROUND_A_PASTE = 4000


class Passage(NamedTuple):
    """A piece of a message that may be worth saving. `title` is its heading or its URI's topic."""

    kind: CandidateKind
    body: str
    # The line within the message, counted from 0.
    line: int
    title: str = ""


def passages(role: str, text: str) -> Iterator[Passage]:
    """Yield the passages of one message.

    Text that memd or a harness injected is skipped, and code fences are not searched. Directives
    are looked for only in what a person typed. A document also gives its `##` and `###` sections.
    """
    text = _INJECTED.sub(lambda span: "\n" * span[0].count("\n"), text.replace("\r\n", "\n"))
    if role == "summary":
        yield Passage("summary", text.strip(), 0)
    elif role in ("user", "assistant", "document"):
        lines = text.removeprefix("\ufeff").split("\n")
        prose = list(_outside_fences(lines))
        pasted = role == "user" and len(prose) > _LINES_TYPED
        for at, (number, line) in enumerate(prose):
            at_an_end = min(at, len(prose) - 1 - at) < _LINES_AROUND_A_PASTE
            typed = role != "assistant" and (at_an_end or not pasted)
            if role == "document" and (speaker := _SPEAKER.match(line)):
                line, typed = line[speaker.end() :], speaker[1].lower() in ("user", "human", "用户")
            if line.rstrip(" *").endswith((":", "：")):
                line = " ".join([line.rstrip(), "; ".join(_list_after(lines, number))])
            yield from _in_line(number, line, typed=typed)
        if role == "document":
            yield from _sections(lines, prose)


def sounds_lasting(message: str) -> bool:
    """Return whether a person's message has something that digest would propose to save.

    Only the two ends of a long one are read, since the rest is something pasted.
    """
    if len(message) > 2 * _CHARS_AROUND_A_PASTE:
        ends = [message[:_CHARS_AROUND_A_PASTE], message[-_CHARS_AROUND_A_PASTE:]]
        message = "\n".join(ends)
    return any(passage.kind in ("explicit", "directive") for passage in passages("user", message))


def _outside_fences(lines: list[str]) -> Iterator[tuple[int, str]]:
    fence = None
    for number, line in enumerate(lines):
        mark = _FENCE.match(line)
        if fence is None and mark:
            fence = mark[1]
        elif fence is None and line.strip():
            yield number, line
        elif fence and mark and mark[1].startswith(fence):
            fence = None


def _list_after(lines: list[str], number: int) -> Iterator[str]:
    """Yield the list items that a line such as "From now on:" introduces."""
    for line in lines[number + 1 : number + 1 + _LINES_TYPED]:
        if item := _ITEM.match(line):
            yield line[item.end() :].rstrip(" .")
        elif line.strip():
            return


def _in_line(number: int, line: str, *, typed: bool) -> Iterator[Passage]:
    if decoration := _DECORATION.match(line):
        line = line[decoration.end() :].rstrip()
    if line.startswith(">"):
        return
    # An assistant mentions URIs in passing, when it says what it has read or saved.
    if "mm:" in line and (uri := (_URI.search if typed else _URI.match)(line)):
        yield Passage("uri", uri[2], number, uri[1].rstrip("."))
    elif marked := _EXPLICIT.search(line):
        yield Passage("explicit", marked[1], number)
    elif marked := _SUMMARY.match(line):
        if not _TALLY.search(marked[1]) and "Sanitizer" not in marked[1]:
            yield Passage("summary", marked[1], number)
    elif typed:
        yield from (Passage("directive", sentence, number) for sentence in directives(line))


def _sections(lines: list[str], prose: list[tuple[int, str]]) -> Iterator[Passage]:
    headings = [(number, found) for number, line in prose if (found := _HEADING.match(line))]
    ends = [*(number for number, _ in headings[1:]), len(lines)]
    for (start, heading), end in zip(headings, ends, strict=False):
        if len(heading[1]) > 1:
            yield Passage("heading", "\n".join(lines[start + 1 : end]).strip(), start, heading[2])
