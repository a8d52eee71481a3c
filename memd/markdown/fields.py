"""The metadata of a note, as the mm standard spells it in an index or a header."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

from memd_client.errors import StoreUnsupportedVersion

MM_LINE = re.compile(r">[ \t]*mm-([\w-]+):(.*)")
_BUDGET = re.compile(r"[0-9]+\s*/\s*([0-9]{1,16})")


def clean_summary(summary: str) -> str:
    return " ".join(summary.split())


def clean_tags(tags: str | Iterable[str]) -> tuple[str, ...]:
    pieces = re.split("[,;，；]", tags if isinstance(tags, str) else ",".join(tags))
    cleaned = ("-".join(piece.lower().split()) for piece in pieces)
    return tuple(dict.fromkeys(filter(None, cleaned)))


def clean_entry_body(text: str) -> str:
    """Text that can stand in a note's section of the index without starting another."""
    lines = (line.rstrip("\r") if line.strip() else "" for line in text.split("\n"))
    return "\n".join(" " + line if line.startswith("## ") else line for line in lines).strip("\n")


def parse_time(text: str) -> str:
    """A time as memd writes it, or "" when the text is no time. One without a zone is UTC."""
    try:
        moment = datetime.fromisoformat(text)
        moment = moment.astimezone(UTC) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        return ""
    return moment.replace(tzinfo=None).isoformat(timespec="milliseconds") + "Z"


def parse_budget(text: str) -> int:
    """The write budget in `used/budget`, or 0."""
    return int(found[1]) if (found := _BUDGET.fullmatch(text)) else 0


def check_version(version: str, line: int) -> None:
    major = re.match(r"\s*([0-9]{1,9})", version)
    if major and int(major[1]) > 1:
        raise StoreUnsupportedVersion(
            f"it is in format version {major[1]}, and this memd knows version 1; upgrade memd",
            line=line,
        )


def split_lines(text: str) -> list[str]:
    """Split on LF or CRLF alone. `str.splitlines` would also split inside people's text."""
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []
