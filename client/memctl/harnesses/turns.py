"""Turning a logged message's content into text, which every harness's log reader needs."""

from collections.abc import Iterator

from memctl.harnesses.base import Turn

# The roles that logs use, and digest's name for each.
ROLES = {
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "model": "assistant",
    "summary": "summary",
}


def turns_of(role: str | None, content: object) -> list[Turn]:
    """Return a turn for each text block of a message, or none if it has no role."""
    if role is None:
        return []
    return [(role, text) for text in _texts(content)]


def summary_of(content: object) -> list[Turn]:
    """Return a message's text blocks, joined into one summary."""
    return [("summary", "\n".join(_texts(content)))]


def _texts(content: object) -> Iterator[str]:
    for block in content if isinstance(content, list) else [content]:
        match block:
            case str(text) | {"type": "text" | "input_text" | "output_text", "text": str(text)}:
                yield text
            case {"text": str(text), **others} if not ("type" in others or others.get("thought")):
                yield text
