"""Running each tool call in the right memd session.

The bridge keys a session by the harness's own session id, from the call or else from the
environment. The hooks use the same key, so both share one snapshot and one queue of writes. If the
harness gives no id, the process has one session of its own.

A session that has ended is opened again, and the call is repeated. If its id came from the
environment, that id is now *stale*: the harness has moved on to a new one, so no hook will end the
session, and each write is published at once.

No hook marks a new task in a session with a stale id or with none. So after a long pause, the
bridge publishes its writes and moves its snapshot to the head.
"""

import os
import time
from contextlib import suppress
from functools import cached_property
from typing import Any

from memctl.command import Context
from memctl.harnesses.base import Harness
from memctl.harnesses.known import by_client_name
from memctl.mcp import advice, tools
from memd_client import Client, MemdError, Session
from memd_client.errors import SessionNotFound
from memd_client.locations import read_config

# Under the harnesses' own 60 seconds, and over the gate's default wait.
_TIMEOUT_SECONDS = 55
_DEFAULT_IDLE_SECONDS = 900


class Bridge:
    """The memd sessions of one MCP server process. It connects at the first tool call."""

    def __init__(self, context: Context) -> None:
        self._context = context
        # By the harness's own id for its session, which is None where it gives none.
        self._sessions: dict[str | None, Session] = {}
        # The topics and entry ids that each of those sessions has written.
        self._written: dict[str | None, set[str]] = {}
        self._last_call = time.time()
        # After a /clear, the harness's hooks have a new id, and this process still has the old one.
        self._stale_id: str | None = None
        self.client_name = "mcp"

    def call(self, tool: str, arguments: dict[str, Any], given_id: object) -> tuple[str, bool]:
        """Run a tool, and return its text, with any nudge, and whether it failed."""
        harness = by_client_name(self.client_name)
        key = str(given_id) if given_id else harness.session_id()
        folder = harness.project_folder() or os.curdir

        def attempt() -> str:
            # No hook will end a session that has a stale id, so its writes don't wait for one.
            is_stale = bool(key) and key == self._stale_id
            session = self._session(key, harness, folder)
            written = self._written.setdefault(key, set())
            return tools.run(tool, session, arguments, folder, written=written, publish=is_stale)

        try:
            try:
                text = attempt()
            except SessionNotFound:
                # A hook has closed it, or it has expired.
                self._sessions.pop(key, None)
                self._written.pop(key, None)
                if key and not given_id:
                    self._stale_id = key
                text = attempt()
            failed = False
        except (MemdError, OSError) as error:
            text, failed = advice.after(error, tool, arguments), True
        self._last_call = time.time()
        if (session := self._sessions.get(key)) and (nudge := session.take_nudge()):
            text += f"\n[memd] {'; '.join(nudge.suggested_actions)}"
        return text, failed

    def finish(self) -> None:
        """Close the session that has no id. If this fails, the dropped connection publishes it."""
        if session := self._sessions.get(None):
            with suppress(MemdError):
                session.close()

    @cached_property
    def _client(self) -> Client:
        return self._context.connect(timeout=_TIMEOUT_SECONDS)

    def _session(self, key: str | None, harness: Harness, folder: str) -> Session:
        if key not in self._sessions:
            self._sessions[key] = self._client.session(
                harness.name or self.client_name[:256],
                workspace=folder,
                agent_key=os.environ.get("MEMD_AGENT_KEY", ""),
                key=key,
            )
        elif key in (None, self._stale_id) and time.time() - self._last_call > self._idle_seconds:
            # One process may serve a host for weeks. A pause is the only sign of a new task.
            self._sessions[key].commit()
            self._sessions[key].refresh()
            self._written.pop(key, None)
        return self._sessions[key]

    @cached_property
    def _idle_seconds(self) -> float:
        with suppress(MemdError):
            match read_config(self._context.where.config):
                case {"sessions": {"idlePublishSeconds": int(seconds) | float(seconds)}} if seconds:
                    return seconds
        return _DEFAULT_IDLE_SECONDS
