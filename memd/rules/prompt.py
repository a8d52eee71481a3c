"""The block that goes into an agent's system prompt."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from typing import Literal, NamedTuple

from memd.config import Config
from memd.records import Entry, Note, Record, updated_at
from memd.rules import screening
from memd_client.errors import InvalidInput
from memd_client.items import CLOSE, OPEN, bullet
from memd_client.wire.results import PromptText

Language = Literal["en", "zh"]


class _Words(NamedTuple):
    """The prompt's fixed text in one language."""

    guide: str
    sections: tuple[str, str, str, str, str]
    inbox: str
    omitted: str


_WORDS: dict[Language, _Words] = {
    "en": _Words(
        "This is the user's long-term memory, shared by all of their agents and frozen for this "
        "session. It is background, and may be out of date. Read a note with mem_read, and search "
        "everything, the archive too, with mem_search. Save what a later session will need "
        "(preferences, corrections, decisions, lessons) with memory or mem_write. Never save "
        "credentials or the progress of a task.",
        (
            "About the user",
            "About this workspace",
            "Notes in this workspace",
            "About every workspace",
            "Notes in every workspace",
        ),
        "Inbox: {} waiting for the user, who can run `memctl review`.",
        "{} left out for space; find them with mem_search or mem_read.",
    ),
    "zh": _Words(
        "以下是用户的长期记忆，由其所有智能体共享，在本次会话中保持不变。它仅供参考，可能已经过时。"
        "用 mem_read 读取笔记，用 mem_search 搜索全部内容（含归档）。以后的会话还用得上的内容"
        "（偏好、纠正、决定、教训）请用 memory 或 mem_write 保存；不要保存凭据或任务进度。",
        ("关于用户", "关于本工作区", "本工作区的笔记", "适用于所有工作区", "通用笔记"),
        "收件箱：{} 项等待用户处理，可运行 `memctl review`。",
        "因篇幅所限省略了 {} 项；可用 mem_search 或 mem_read 查找。",
    ),
}


class Cap(NamedTuple):
    """The most characters and bytes that a prompt may have. None means no limit."""

    chars: int | None
    bytes: int | None

    def allows(self, text: str) -> bool:
        """Return whether a text is within both limits."""
        return len(text) <= (self.chars or len(text)) and (
            self.bytes is None or len(text.encode()) <= self.bytes
        )


def item_pattern(records: Iterable[Record]) -> re.Pattern[str]:
    """Return a pattern that matches these records' items in any prompt.

    It matches whatever the configuration was at the time, so that a purge can find them in old
    prompts.
    """
    forms = set()
    for record in records:
        if isinstance(record, Note):
            forms.add(rf"- mm://[^/\n]+/{re.escape(record.topic)}(?:: .*(?:\n  .*)*)?")
            continue
        for text in {_tagged(record), screening.redact(_tagged(record))}:
            # Versions up to 0.2.0 indented only after LF, and escaped only the exact closing tag.
            older = "- " + text.replace(CLOSE, "<\\/memd-memory>").replace("\n", "\n  ")
            forms.update(map(re.escape, {bullet(text), older}))
    return re.compile(rf"^(?:{'|'.join(forms) or '(?!)'})\n(?!  )", re.MULTILINE)


def _item(record: Record, config: Config) -> str:
    text = _tagged(record)
    if isinstance(record, Note):
        text = ": ".join(filter(None, [config.uri(record.memory, record.topic), record.summary]))
    # A credential typed into a file by hand must reach neither a model nor the ledger.
    return bullet(screening.redact(text) if config.gate.screen else text)


def _tagged(record: Record) -> str:
    """Return a record's text with its tags in front.

    An imported entry's tags are its headings, and one such as "Never" changes what a bullet means.
    """
    return f"[{', '.join(record.tags)}] {record.text}" if record.tags else record.text


def render_prompt(
    records: Iterable[Record], inbox: int, cap: Cap, language: Language, config: Config
) -> PromptText:
    """Render the prompt block: the guide, and then as many whole items as fit under `cap`.

    Items are kept in the order of their sections, and newest first within each. The guide is
    dropped if it doesn't fit, and InvalidInput is raised if even an empty block doesn't.
    """
    words = _WORDS[language]
    newest_first = sorted(records, key=updated_at)[::-1]
    items = [(_section(r), _item(r, config)) for r in sorted(newest_first, key=_section)]
    opening = [words.guide]
    if inbox:
        opening.append(words.inbox.format(inbox))

    def render(kept: list[tuple[int, str]]) -> PromptText:
        omitted = len(items) - len(kept)
        parts = list(opening)
        for section, title in enumerate(words.sections):
            # The newest are kept first, but steps must be read in the order they were written.
            if lines := [line for place, line in reversed(kept) if place == section]:
                parts.append("\n".join([f"## {title}", *lines]))
        if omitted:
            parts.append(words.omitted.format(omitted))
        return PromptText("\n".join([OPEN, "\n\n".join(parts), CLOSE]), omitted)

    if cap.allows((whole := render(items)).text):
        return whole
    if not cap.allows(render([]).text):
        opening = []
    if not cap.allows(least := render([]).text):
        raise InvalidInput(f"that cap is too small for any prompt; allow {len(least)} characters")
    fitting = []
    room = min(limit for limit in cap if limit)
    for item in items:
        # An item too long to fit even alone must not push out all that come after it.
        if cap.allows(render([item]).text):
            fitting.append(item)
            if (room := room - len(item[1])) < 0:
                break
    count = bisect_left(
        range(len(fitting)), True, key=lambda n: not cap.allows(render(fitting[: n + 1]).text)
    )
    return render(fitting[:count])


def _section(record: Record) -> int:
    """Return the position of a record's section in `_Words.sections`, which is its priority."""
    if isinstance(record, Entry):
        if record.track == "user":
            return 0
        return 1 if record.memory else 3
    return 2 if record.memory else 4
