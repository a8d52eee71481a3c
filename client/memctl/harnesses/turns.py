"""Turning a logged message's content into text, which every harness's log reader needs."""

from collections.abc import Iterator
from typing import Any, NamedTuple

# The roles that logs use for the two speakers, and digest's name for each.
ROLES = {"user": "user", "human": "user", "assistant": "assistant", "model": "assistant"}


class Turn(NamedTuple):
    """One text from a log. The role is `user`, `assistant` or `summary`."""

    role: str
    text: str


def turns_of(role: str | None, content: Any) -> list[Turn]:
    """Return a turn for each text block of a message, or none if it has no role."""
    if role is None:
        return []
    return [Turn(role, text) for text in _texts(content)]


def summary_of(content: Any) -> list[Turn]:
    """Return a message's text blocks, joined into one summary."""
    return [Turn("summary", "\n".join(_texts(content)))]


def _texts(content: Any) -> Iterator[str]:
    for block in content if isinstance(content, list) else [content]:
        match block:
            case str(text) | {"type": "text" | "input_text" | "output_text", "text": str(text)}:
                yield text
