"""memd's place in each harness's settings files. Text in, text out; a bad file is a ValueError."""

import json
import os
import re
import shlex
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import tomlkit
import yaml

from memctl.command import Failure
from memctl.harnesses import jsonc
from memctl.harnesses.known import home_of

_HOOK_TIMEOUTS = {"SessionStart": 10, "SessionEnd": 3}
# Only the form that setup writes. A hook that a person wrote around memctl is theirs.
_OUR_HOOK = re.compile(r"\A(?:/\S*|'/.*')(?: -P -m memctl\.main)? hook --harness \S+ --root ")


class Setting(Protocol):
    """One registration, of the command line for `memctl mcp` or for `memctl hook`."""

    def read(self, text: str) -> list[str] | None: ...
    def add(self, text: str, command: list[str]) -> str:
        """Register it, in the place of an older one, and keeping what was added to that."""

    def remove(self, text: str) -> str: ...


class Place(NamedTuple):
    path: Path
    subcommand: str
    setting: Setting


def places_of(harness: str) -> list[Place]:
    home = home_of(harness)
    match harness:
        case "claude-code":
            state = (home if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()) / ".claude.json"
            server = _JsonServer({"type": "stdio", "alwaysLoad": True})
            return [Place(state, "mcp", server), Place(home / "settings.json", "hook", _Hooks())]
        case "codex":
            server_place = Place(home / "config.toml", "mcp", _TomlServer())
            return [server_place, Place(home / "hooks.json", "hook", _Hooks())]
        case "dsh":
            return [Place(home / "cordis.patch.yml", "mcp", _YamlServer())]
    return [
        Place(
            home / ("mcp.json" if harness == "cursor" else "settings.json"), "mcp", _JsonServer({})
        )
    ]


@contextmanager
def read_settings(path: Path) -> Iterator[str]:
    """A file's exact text, or "" if there is none. A ValueError meanwhile is blamed on the file."""
    try:
        yield path.read_bytes().decode() if path.exists() else ""
    except (ValueError, RecursionError) as error:
        raise Failure(f"can't use {path}: {error}; nothing changed, so mend it first") from None


def _command_of(server: object) -> list[str] | None:
    match server:
        case None:
            return None
        case {"command": str(program), "args": [*arguments]} if "memctl" in str(server):
            return [program, *map(str, arguments)]
    raise ValueError("it has another server called memd; rename that one")


def _appended(text: str, block: str) -> str:
    return f"{text}\n{block}" if text else block


def _cut_out(block: re.Pattern[str], text: str) -> str:
    """The reverse of `_appended`, even if more has been added since."""

    def keep_apart(found: re.Match[str]) -> str:
        mid_line = text[found.start() - 1 : found.start()] not in ("", "\n")
        return "\n" if mid_line and found.end() < len(text) else ""

    return block.sub(keep_apart, text)


class _JsonServer(NamedTuple):
    extras: dict[str, Any]

    def read(self, text: str) -> list[str] | None:
        return _command_of(jsonc.get(text, ["mcpServers", "memd"]))

    def add(self, text: str, command: list[str]) -> str:
        server = self.extras | (jsonc.get(text, ["mcpServers", "memd"]) or {})
        server |= {"command": command[0], "args": command[1:]}
        return jsonc.add(self.remove(text), ["mcpServers"], {"memd": server})

    def remove(self, text: str) -> str:
        return jsonc.remove(text, ["mcpServers"], lambda node: node.key == "memd")


class _Hooks:
    def read(self, text: str) -> list[str] | None:
        found = [next(self._ours(text, event), None) for event in _HOOK_TIMEOUTS]
        return shlex.split(found[0]) if found[0] and len(set(found)) == 1 else None

    def add(self, text: str, command: list[str]) -> str:
        text = self.remove(text)
        for event, timeout in _HOOK_TIMEOUTS.items():
            hook = {"type": "command", "command": shlex.join(command), "timeout": timeout}
            text = jsonc.add(text, ["hooks", event], [{"hooks": [hook]}])
        return text

    def remove(self, text: str) -> str:
        for event in reversed(_HOOK_TIMEOUTS):
            text = jsonc.remove(text, ["hooks", event], lambda node: self._is_ours(node.value))
            if any(self._ours(text, event)):
                raise ValueError(f"memd's {event} hook shares a group with others; take it out")
        return text

    def _ours(self, text: str, event: str) -> Iterator[str]:
        groups = jsonc.get(text, ["hooks", event])
        for group in groups if isinstance(groups, list) else ():
            yield from filter(_OUR_HOOK.search, self._commands(group))

    def _is_ours(self, group: object) -> bool:
        return [bool(_OUR_HOOK.search(command)) for command in self._commands(group)] == [True]

    @staticmethod
    def _commands(group: object) -> list[str]:
        match group:
            case {"hooks": [*hooks]}:
                return [str(hook.get("command")) for hook in hooks if isinstance(hook, dict)]
        return []


class _TomlServer:
    # One of memd's tables, with the line break before it and no comment after it.
    _TABLE = re.compile(
        r"(?:\A|\r?\n|(?<=\n))\[mcp_servers\.memd(?:\.[^\n]*)?\][^\n]*\n?"
        r"(?:(?:[ \t]*(?:#[^\n]*)?\r?\n)*[ \t]*[^\s#\[][^\n]*\n?)*"
    )

    def read(self, text: str) -> list[str] | None:
        return _command_of(self._parse(text)[0])

    def add(self, text: str, command: list[str]) -> str:
        server = self._parse(text)[0] or {"startup_timeout_sec": 20}
        server |= {"command": command[0], "args": command[1:]}
        table = tomlkit.dumps({"mcp_servers": {"memd": server}})
        return self._checked(text, _appended(self.remove(text), table), present=True)

    def remove(self, text: str) -> str:
        return self._checked(text, _cut_out(self._TABLE, text), present=False)

    def _checked(self, old: str, new: str, *, present: bool) -> str:
        server, rest = self._parse(new)
        if (server is not None) != present or rest != self._parse(old)[1]:
            raise ValueError("its mcp_servers are laid out in a way that memd can't edit safely")
        return new

    @staticmethod
    def _parse(text: str) -> tuple[Any, dict[str, Any]]:
        rest = tomllib.loads(text.removeprefix("\ufeff"))
        if not isinstance(servers := rest.setdefault("mcp_servers", {}), dict):
            raise ValueError("`mcp_servers` is not a table")
        return servers.pop("memd", None), rest


class _YamlServer:
    _PATCH = """\
- insert:
    - id: memory-memd
      name: '@deepseek-ai/dsh-mcp-client'
      config:
        serverName: memd
        transport: stdio
        command: {}
        args: {}
        cwd: !!js process.cwd()
"""
    _BLOCK = re.compile(r"(?:\A|\n)- insert:\r?\n {4}- id: memory-memd\r?\n(?: {6}.*\n?)*")
    # A file that is only `[]` can't be added to, so that is put in a comment meanwhile.
    _EMPTY, _EMPTY_KEPT = re.compile(r"^\[\]", re.MULTILINE), "# memd: was []"

    def read(self, text: str) -> list[str] | None:
        try:
            patches = yaml.load(text, yaml.BaseLoader) or []
        except yaml.YAMLError as error:
            raise ValueError(" ".join(str(error).split())) from None
        if not isinstance(patches, list):
            raise ValueError("it is not a list of patches")
        for patch in patches:
            for plugin in patch.get("insert", []) if isinstance(patch, dict) else []:
                if isinstance(plugin, dict) and plugin.get("id") == "memory-memd":
                    return _command_of(plugin.get("config", {}))
        return None

    def add(self, text: str, command: list[str]) -> str:
        values = (json.dumps(value, ensure_ascii=False) for value in (command[0], command[1:]))
        text = self._EMPTY.sub(self._EMPTY_KEPT, self.remove(text))
        return _appended(text, self._PATCH.format(*values))

    def remove(self, text: str) -> str:
        rest = _cut_out(self._BLOCK, text)
        if self.read(rest):
            raise ValueError("memd's entry has been rearranged; take it out by hand")
        is_empty = yaml.load(rest, yaml.BaseLoader) is None
        return rest.replace(self._EMPTY_KEPT, "[]" * is_empty)
