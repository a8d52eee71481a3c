"""Editors for the `hooks` of a JSON settings file, where each event has a list."""

import re
import shlex
from collections.abc import Iterator
from typing import Any, NamedTuple

from memctl.settings import jsonc
from memctl.settings.editors import Editor

# Only the form that setup writes. A hook that a person wrote around memctl is theirs.
_OUR_HOOK = r"(?:/\S*|'/.*')(?: -P -m memctl\.main)? hook --harness \S+ --root "


class Wanted(NamedTuple):
    """How to register for an event: the time allowed, and the pattern that narrows it, if any."""

    timeout: int
    matcher: str | None = None


class GroupedHooks(Editor):
    """Edits lists of groups, each with a matcher and its commands. memd has groups of its own.

    It takes memd out of every event, and not only the `wanted` ones, for the sake of other
    releases. `suffix` is shell text that follows each command.
    """

    def __init__(self, wanted: dict[str, Wanted], suffix: str = "") -> None:
        self._wanted = wanted
        self._suffix = suffix

    def read(self, text: str) -> list[str] | None:
        lines = (line.removesuffix(self._suffix) for _, _, line in _ours(text))
        return next(map(shlex.split, lines), None)

    def is_current(self, text: str, command: list[str]) -> bool:
        # A time-out that a person has changed is no reason to register again.
        wanted = {(event, w.matcher, self._line(command)) for event, w in self._wanted.items()}
        found = list(_ours(text))
        return len(found) == len(wanted) and set(found) == wanted

    def add(self, text: str, command: list[str]) -> str:
        text = self.remove(text)
        for event, wanted in self._wanted.items():
            text = jsonc.add(text, ["hooks", event], [self._item(self._line(command), wanted)])
        return text

    def remove(self, text: str) -> str:
        for event in reversed(_events(text)):
            text = jsonc.remove(text, ["hooks", event], lambda node: _is_only_ours(node.value))
        for event, _, _ in _ours(text):
            raise ValueError(f"memd's {event} hook shares a group with others; take it out")
        return text

    def _line(self, command: list[str]) -> str:
        return shlex.join(command) + self._suffix

    def _item(self, command: str, wanted: Wanted) -> dict[str, Any]:
        group = {"hooks": [{"type": "command", "command": command, "timeout": wanted.timeout}]}
        return {"matcher": wanted.matcher, **group} if wanted.matcher else group


class FlatHooks(GroupedHooks):
    """Edits lists of plain commands, in a file that must also say `"version": 1`.

    memd puts the version after `hooks`, and takes it away only along with that.
    """

    def add(self, text: str, command: list[str]) -> str:
        text = super().add(text, command)
        return text if jsonc.get(text, ["version"]) else jsonc.add(text, [], {"version": 1})

    def remove(self, text: str) -> str:
        rest = super().remove(text)
        if list(jsonc.get(text, []))[-2:] == ["hooks", "version"] and "hooks" not in jsonc.get(
            rest, []
        ):
            return super().remove(jsonc.remove(text, [], lambda node: node.key == "version"))
        return rest

    def _item(self, command: str, wanted: Wanted) -> dict[str, Any]:
        return {"command": command, "timeout": wanted.timeout}


def _events(text: str) -> dict[str, Any]:
    events = jsonc.get(text, ["hooks"])
    return events if isinstance(events, dict) else {}


def _ours(text: str) -> Iterator[tuple[str, str | None, str]]:
    """Yield the event, the matcher and the command of each of memd's hooks."""
    for event, items in _events(text).items():
        for item in items if isinstance(items, list) else []:
            for command in filter(_is_our_command, _commands_in(item)):
                yield event, str(item["matcher"]) if item.get("matcher") else None, command


def _is_only_ours(item: object) -> bool:
    commands = _commands_in(item)
    return len(commands) == 1 and _is_our_command(commands[0])


def _is_our_command(command: str) -> bool:
    return re.match(_OUR_HOOK, command) is not None


def _commands_in(item: object) -> list[str]:
    match item:
        case {"hooks": [*hooks]}:
            return [str(hook.get("command")) for hook in hooks if isinstance(hook, dict)]
        case {"command": str(command)}:
            return [command]
    return []
