"""The metadata of a note, as the mm standard spells it in an index or a header."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

from memd_client.errors import StoreUnsupportedVersion

MM_LINE = re.compile(r">[ \t]*mm-([\w-]+):(.*)")
_BUDGET = re.compile(r"[0-9]+\s*/\s*([0-9]{1,16})")


def clean_summary(summary: str) -> str:
    """Put a summary on one line, with single spaces."""
    return " ".join(summary.split())


def clean_tags(tags: str | Iterable[str]) -> tuple[str, ...]:
    """Split tags at commas and semicolons, and make them lower-case, hyphenated and unique."""
    pieces = re.split("[,;，；]", tags if isinstance(tags, str) else ",".join(tags))
    cleaned = ("-".join(piece.lower().split()) for piece in pieces)
    return tuple(dict.fromkeys(filter(None, cleaned)))


def clean_entry_body(text: str) -> str:
    """Make text safe for a note's section of the index, by indenting any `## ` heading.

    Such a heading would otherwise start another note's section.
    """
    lines = (line.rstrip("\r") if line.strip() else "" for line in text.split("\n"))
    return "\n".join(" " + line if line.startswith("## ") else line for line in lines).strip("\n")


def parse_time(text: str) -> str:
    """Return a time in the form that memd writes, or "" if the text is not a time.

    A time without a zone is taken as UTC.
    """
    try:
        moment = datetime.fromisoformat(text)
        moment = moment.astimezone(UTC) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        return ""
    return moment.replace(tzinfo=None).isoformat(timespec="milliseconds") + "Z"


def parse_budget(text: str) -> int:
    """Return the write budget in `used/budget`, or 0 if the text has another form."""
    return int(found[1]) if (found := _BUDGET.fullmatch(text)) else 0


def check_version(version: str, line: int) -> None:
    """Raise StoreUnsupportedVersion if a file's format is newer than this memd knows."""
    major = re.match(r"\s*([0-9]{1,9})", version)
    if major and int(major[1]) > 1:
        raise StoreUnsupportedVersion(
            f"it is in format version {major[1]}, and this memd knows version 1; upgrade memd",
            line=line,
        )


def split_lines(text: str) -> list[str]:
    """Split text at LF and CRLF only.

    `str.splitlines` also splits at other characters, which may be part of a person's text.
    """
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []
