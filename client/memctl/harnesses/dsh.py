"""dsh."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from memctl.harnesses.base import Harness, Registration
from memctl.harnesses.turns import Turn, summary_of, turns_of
from memctl.settings.yaml_editors import YamlPatch

_PLUGIN = """\
name: '@deepseek-ai/dsh-mcp-client'
config:
  serverName: memd
  transport: stdio
  command: {command}
  args: {args}
  cwd: !!js process.cwd()
"""
_LOG_NAME = r"session(?:\.v(?P<generation>[1-9][0-9]*))?\.jsonl(?:\.zstd)?"


class Dsh(Harness):
    """dsh, which runs the MCP bridge as a plugin, and keeps logs."""

    name = "dsh"
    title = "dsh"
    client_name = "dsh"

    default_home = "~/.dsh"
    home_variable = "DSH_HOME"

    log_patterns = ("sessions/*/*/session*",)

    def registrations(self) -> list[Registration]:
        patch = YamlPatch("memory-memd", _PLUGIN)
        return [Registration(self.home() / "cordis.patch.yml", "mcp", patch)]

    def logs(self) -> Iterator[Path]:
        """Yield each session's newest log, since an upgrade leaves older generations beside it."""
        by_session = defaultdict(list)
        for file in super().logs():
            if name := re.fullmatch(_LOG_NAME, file.name):
                by_session[file.parent].append((int(name["generation"] or 0), file))
        for generations in by_session.values():
            _, newest = max(generations)
            yield newest

    def turns_in(self, record: Any) -> list[Turn] | None:
        match record:
            case {"surfaceOp": {"op": "replace"}}:
                return []
            case {"type": "user/message", "data": {"source": {"kind": "user"}, "content": content}}:
                return turns_of("user", content)
            case {"type": "assistant/message", "data": {"message": {"content": content}}}:
                return turns_of("assistant", content)
            case {"type": "compaction/summary", "data": {"summary": content}}:
                return summary_of(content)
        return None

    def marks_subagent_log(self, record: Any) -> bool:
        match record:
            case {"type": "session", "origin": "subagent"}:
                return True
        return False
