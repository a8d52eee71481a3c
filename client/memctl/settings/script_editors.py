"""The editor for a JavaScript file that is wholly memd's."""

import json

from memctl.settings.editors import Editor

_NOTICE = "// `memctl setup` wrote this file, and replaces it when it is run again.\n"
_DECLARATION = "const COMMAND = "


class Script(Editor):
    """Writes a script, after a line that declares the command line as `COMMAND`."""

    def __init__(self, body: str) -> None:
        self._body = body

    def read(self, text: str) -> list[str] | None:
        if not text:
            return None
        lines = text.splitlines()
        if lines[0] != _NOTICE.strip() or not lines[1:] or not lines[1].startswith(_DECLARATION):
            raise ValueError("memd did not write it; move it away")
        return list(json.loads(lines[1].removeprefix(_DECLARATION)))

    def is_current(self, text: str, command: list[str]) -> bool:
        return text == self.add(text, command)

    def add(self, text: str, command: list[str]) -> str:
        return f"{_NOTICE}{_DECLARATION}{json.dumps(command)}\n\n{self._body}"

    def remove(self, text: str) -> str:
        return ""
