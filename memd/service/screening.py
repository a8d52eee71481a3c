"""Screening all of a request's text that could come to be stored."""

import trio
from msgspec import Struct
from msgspec.structs import astuple

from memd.rules import screening

_NOT_STORED = {"session", "op_id", "match", "matches", "default_scope"}
_QUICK_CHARS = 2**16


async def screen(request: Struct, converted: object) -> str | None:
    """Raise SecretDetected for a credential, and return the first hidden character, if any.

    A large request is screened on a worker thread.
    """
    texts = _Texts()
    texts.add(request, "")
    if converted is not None:
        texts.add(converted, "the converted records")
    if texts.chars > _QUICK_CHARS:
        return await trio.to_thread.run_sync(texts.screen)
    return texts.screen()


class _Texts:
    """The strings inside a value, each with a name for where it is, for the error."""

    def __init__(self) -> None:
        self._found: list[tuple[str, str]] = []
        self.chars = 0

    def add(self, value: object, place: str) -> None:
        if isinstance(value, str):
            self._found.append((place, value))
            self.chars += len(value)
        elif isinstance(value, Struct):
            for name, field in zip(value.__struct_fields__, astuple(value), strict=True):
                if field and name not in _NOT_STORED:
                    self.add(field, place or f"`{name}`")
        elif isinstance(value, list):
            for number, item in enumerate(value, 1):
                self.add(item, f"item {number} of {place}")
        elif isinstance(value, dict):
            for name, item in value.items():
                self.add(item, screening.redact(name) if isinstance(item, str) else place)

    def screen(self) -> str | None:
        hidden = None
        for place, text in self._found:
            screening.check_credentials(text, place)
            hidden = hidden or screening.hidden_character(text)
        return hidden
