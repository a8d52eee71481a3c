"""Fits entries to dsh-memento's limits without losing their words."""

from collections.abc import Container

from memd.adapters.payloads import Record
from memd.rules.budgets import utf16_units
from memd_client.errors import AdapterPayload

_MOST_ENTRIES = 1000
_MOST_TAG_UNITS = 32


def check_count(records: list[Record]) -> None:
    """Raise AdapterPayload if there are more entries than dsh-memento imports at once."""
    if len(records) > _MOST_ENTRIES:
        raise AdapterPayload(
            f"these are {len(records):,} entries, and dsh-memento imports {_MOST_ENTRIES:,} at a "
            "time; export fewer with --scope or --track, or without --all"
        )


def accepted_tags(record: Record) -> list[str]:
    """Return the tags that dsh-memento would store unchanged."""
    # JavaScript trims a byte order mark as white space, and Python doesn't.
    return [
        tag for tag in record["tags"] if utf16_units(tag) <= _MOST_TAG_UNITS and "\ufeff" not in tag
    ]


def full_text(record: Record, carried: Container[str] = ()) -> str:
    """Return an entry's text with its paths, its commands and the tags that aren't `carried`.

    These often decide what a rule means, as the tag `Never` does.
    """
    tags = [tag for tag in record["tags"] if tag not in carried]
    parts = [f"[{', '.join(tags)}]"] if tags else []
    parts += [
        f"(for {field}: {', '.join(record[field])})"
        for field in ("paths", "commands")
        if record[field]
    ]
    return " ".join([*parts, record["text"]])
