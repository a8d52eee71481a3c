"""Editors for JSON settings files, which may have comments."""

import re
import shlex
from collections.abc import Iterator
from typing import Any

from memctl.settings import jsonc
from memctl.settings.editors import command_of

# Only the form that setup writes. A hook that a person wrote around memctl is theirs.
_OUR_HOOK = r"(?:/\S*|'/.*')(?: -P -m memctl\.main)? hook --harness \S+ --root "


class JsonServer:
    """Edits `mcpServers.memd`. Keys that a person has set there are kept, and beat `defaults`."""

    def __init__(self, defaults: dict[str, Any]) -> None:
        self._defaults = defaults

    def read(self, text: str) -> list[str] | None:
        return command_of(jsonc.get(text, ["mcpServers", "memd"]))

    def add(self, text: str, command: list[str]) -> str:
        server = self._defaults | (jsonc.get(text, ["mcpServers", "memd"]) or {})
        server |= {"command": command[0], "args": command[1:]}
        return jsonc.add(self.remove(text), ["mcpServers"], {"memd": server})

    def remove(self, text: str) -> str:
        return jsonc.remove(text, ["mcpServers"], lambda node: node.key == "memd")


class JsonHooks:
    """Edits `hooks`, where each event has a list of groups, and each group a list of commands.

    `timeouts` gives the events to register for, with the seconds allowed for each. memd's command
    gets a group of its own, and counts as registered only if every event has the same one.
    """

    def __init__(self, timeouts: dict[str, int]) -> None:
        self._timeouts = timeouts

    def read(self, text: str) -> list[str] | None:
        found = [next(_our_commands(text, event), None) for event in self._timeouts]
        return shlex.split(found[0]) if found[0] and len(set(found)) == 1 else None

    def add(self, text: str, command: list[str]) -> str:
        text = self.remove(text)
        for event, timeout in self._timeouts.items():
            hook = {"type": "command", "command": shlex.join(command), "timeout": timeout}
            text = jsonc.add(text, ["hooks", event], [{"hooks": [hook]}])
        return text

    def remove(self, text: str) -> str:
        for event in reversed(self._timeouts):
            text = jsonc.remove(text, ["hooks", event], lambda node: _is_our_group(node.value))
            if any(_our_commands(text, event)):
                raise ValueError(f"memd's {event} hook shares a group with others; take it out")
        return text


def _our_commands(text: str, event: str) -> Iterator[str]:
    groups = jsonc.get(text, ["hooks", event])
    if isinstance(groups, list):
        for group in groups:
            yield from filter(_is_our_command, _commands_in(group))


def _is_our_group(group: object) -> bool:
    commands = _commands_in(group)
    return len(commands) == 1 and _is_our_command(commands[0])


def _is_our_command(command: str) -> bool:
    return re.match(_OUR_HOOK, command) is not None


def _commands_in(group: object) -> list[str]:
    match group:
        case {"hooks": [*hooks]}:
            return [str(hook.get("command")) for hook in hooks if isinstance(hook, dict)]
    return []
