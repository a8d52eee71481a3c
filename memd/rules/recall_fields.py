"""Checking the `pinned`, `cues`, `paths` and `commands` that a client sent, and setting them."""

from collections.abc import Sequence
from typing import Protocol, TypeVar

from msgspec.structs import replace

from memd.markdown import fields
from memd.records import Record
from memd_client.errors import InvalidInput

R = TypeVar("R", bound=Record)

# The most items that each list may have, and the most characters in one.
_LIMITS = {"cues": (24, 120), "paths": (32, 256), "commands": (24, 120)}


class Given(Protocol):
    """A request or a new record, in which a field of None means that it was left out."""

    pinned: bool | None
    cues: list[str] | None
    paths: list[str] | None
    commands: list[str] | None


def check(given: Given) -> None:
    """Raise InvalidInput if a field that was given can't be stored."""
    _checked("cues", given.cues or [])
    _globs(given.paths or [])
    _checked("commands", given.commands or [])


def with_fields(record: R, given: Given) -> R:
    """Return a record with the fields that were given, and its own for those left out."""
    return replace(
        record,
        pinned=record.pinned if given.pinned is None else given.pinned,
        cues=record.cues if given.cues is None else _checked("cues", given.cues),
        paths=record.paths if given.paths is None else _globs(given.paths),
        commands=record.commands
        if given.commands is None
        else _checked("commands", given.commands),
    )


def with_fields_of(record: R, replaced: Sequence[Record]) -> R:
    """Return a record with the fields of all those that it replaces, as in a consolidation."""

    def together(name: str) -> tuple[str, ...]:
        return fields.clean_phrases(item for old in replaced for item in getattr(old, name))

    # Cues are only hints, so those past the limit can go. Every rule is kept.
    return replace(
        record,
        pinned=any(old.pinned for old in replaced),
        cues=together("cues")[: _LIMITS["cues"][0]],
        paths=together("paths"),
        commands=together("commands"),
    )


def _checked(name: str, items: list[str]) -> tuple[str, ...]:
    most, longest = _LIMITS[name]
    if len(items) > most:
        raise InvalidInput(f"`{name}` may have {most} items at most; keep the likeliest")
    for number, item in enumerate(items, 1):
        if len(item) > longest:
            raise InvalidInput(
                f"item {number} of `{name}` is over {longest} characters; shorten it"
            )
    cleaned = fields.clean_phrases(items)
    if not all(map(str.isprintable, cleaned)):
        raise InvalidInput(f"`{name}` has a control or invisible character; take it out")
    return cleaned


def _globs(items: list[str]) -> tuple[str, ...]:
    globs = _checked("paths", items)
    if any(glob.startswith(("~", "!")) or ".." in glob.split("/") for glob in globs):
        raise InvalidInput("`paths` are globs within the checkout, such as src/**/*.sql")
    return globs
