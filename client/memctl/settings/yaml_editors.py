"""The editor for YAML files that hold a list of patches. It appends and cuts text."""

import json
import re
import textwrap
from typing import Any

from memctl.settings.editors import append_block, command_of, cut_block

# A file that is only `[]` can't be appended to, so that becomes this comment while memd is there.
_WAS_EMPTY = "# memd: was []"


class YamlPatch:
    """Edits the patch that inserts the plugin `plugin_id`, whose `config` holds the command line.

    `template` is the YAML of the plugin's other keys, with `{command}` and `{args}` to fill in.
    """

    def __init__(self, plugin_id: str, template: str) -> None:
        self._plugin_id = plugin_id
        self._template = textwrap.indent(template, " " * 6)

    def read(self, text: str) -> list[str] | None:
        patches = _parse(text) or []
        if not isinstance(patches, list):
            raise ValueError("it is not a list of patches")
        for patch in patches:
            for plugin in patch.get("insert", []) if isinstance(patch, dict) else []:
                if isinstance(plugin, dict) and plugin.get("id") == self._plugin_id:
                    return command_of(plugin.get("config", {}))
        return None

    def add(self, text: str, command: list[str]) -> str:
        keys = self._template.format(
            command=json.dumps(command[0], ensure_ascii=False),
            args=json.dumps(command[1:], ensure_ascii=False),
        )
        patch = f"- insert:\n    - id: {self._plugin_id}\n{keys}"
        text = re.sub(r"(?m)^\[\]", _WAS_EMPTY, self.remove(text))
        return append_block(text, patch)

    def remove(self, text: str) -> str:
        plugin_id = re.escape(self._plugin_id)
        our_patch = rf"(?:\A|\n)- insert:\r?\n {{4}}- id: {plugin_id}\r?\n(?: {{6}}.*\n?)*"
        rest = cut_block(our_patch, text)
        if self.read(rest):
            raise ValueError("memd's entry has been rearranged; take it out by hand")
        return rest.replace(_WAS_EMPTY, "[]" if _parse(rest) is None else "")


def _parse(text: str) -> Any:
    import yaml

    try:
        return yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from None
    except RecursionError:
        raise ValueError("it nests too deeply") from None
