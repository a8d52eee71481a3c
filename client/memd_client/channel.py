"""Calls that survive a dropped connection, from any number of threads.

A channel keeps a list of idle connections. A call takes one or makes one, and puts it back after
the reply, so calls never wait for each other. Taking and putting back are single list operations,
which need no lock.

A new connection checks the daemon's protocol, and attaches this client's sessions, so that they
stay open for as long as any of its connections does.

If a connection drops, the channel closes the idle ones too, and sends the request again until the
daemon is back or the time is up. A write keeps its opId, so the daemon applies it only once. A call
that times out is not repeated.
"""

import os
import time
from contextlib import suppress
from typing import TypeVar

import msgspec

from memd_client.connection import Connection
from memd_client.dial import dial
from memd_client.errors import DaemonUnavailable, MethodNotFound, SessionNotFound
from memd_client.locations import Locations
from memd_client.version import PROTOCOL, __version__
from memd_client.wire import requests
from memd_client.wire.shapes import Nudge

R = TypeVar("R")

# How long to keep trying a daemon that was there a moment ago.
_RESTART_SECONDS = 30
# These have no opId, and sending one twice would not have the same effect as sending it once.
_NEVER_REPEATED = (requests.Undo, requests.ReviewDecide, requests.Purge, requests.Shutdown)


class Channel:
    """One client's connections to the daemon.

    `attached` has the ids of the sessions to attach to each new connection, and `nudges` has each
    session's newest nudge.
    """

    def __init__(self, where: Locations, *, owner: bool, autostart: bool, timeout: float) -> None:
        self._where = where
        self._owner = owner
        self._autostart = autostart
        self._timeout = timeout
        self._idle: list[Connection] = []
        self._closed = False
        self._daemon_version = __version__
        self.attached: set[str] = set()
        self.nudges: dict[str, Nudge] = {}

    def open(self) -> None:
        """Connect now, so that a daemon that can't be reached is reported before any call."""
        try:
            self._idle.append(self.connect())
        except OSError:
            self.call(requests.Hello())

    def call(self, request: requests.Request[R]) -> R:
        """Send a request, and again if the connection drops. A write's opId makes that safe."""
        if isinstance(request, requests.Write) and request.op_id is None:
            request = msgspec.structs.replace(request, op_id=os.urandom(12).hex())
        deadline = None
        while True:
            try:
                return self._attempt(request, patient=deadline is not None)
            except TimeoutError:
                raise self._unanswered(request, f"did not answer in {self._timeout:g} s") from None
            except OSError:
                self._close_idle()
                time.sleep(0.05 if deadline else 0)
                deadline = deadline or time.monotonic() + min(self._timeout, _RESTART_SECONDS)
                if time.monotonic() > deadline or isinstance(request, _NEVER_REPEATED):
                    raise self._unanswered(request, "went away") from None
            except MethodNotFound as error:
                if self._daemon_version == __version__:
                    raise
                raise MethodNotFound(f"{error}; {self._mismatch()}") from None

    def connect(self, *, patient: bool = False) -> Connection:
        """Make a new connection, and attach this client's sessions to it.

        With `patient`, a missing daemon raises an OSError, which `call` retries. That is for a
        daemon that was there a moment ago, and is probably restarting.
        """
        sock = dial(
            self._where, owner=self._owner, autostart=self._autostart, timeout=self._timeout
        )
        if sock is None and patient:
            raise ConnectionRefusedError
        if sock is None:
            place = os.environ.get("MEMD_SOCKET") or self._where.root
            raise DaemonUnavailable(f"memd is not running for {place}; start it with `memd`")
        connection = Connection(sock, self._timeout)
        try:
            greeting = connection.call(requests.Hello())
            self._daemon_version = greeting.version
            if greeting.protocol != PROTOCOL:
                raise DaemonUnavailable(self._mismatch())
            for session in list(self.attached):
                with suppress(SessionNotFound):
                    connection.call(requests.SessionAttach(session=session))
        except BaseException:
            connection.close()
            raise
        return connection

    def close(self) -> None:
        """Close the idle connections now, and each busy one when its call returns."""
        self._closed = True
        self._close_idle()

    def _attempt(self, request: requests.Request[R], *, patient: bool) -> R:
        if self._closed:
            raise DaemonUnavailable("this client is closed; call connect() again")
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = self.connect(patient=patient)
        try:
            result = connection.call(request)
        except (OSError, KeyboardInterrupt, SystemExit):
            connection.close()
            raise
        except Exception:
            self._give_back(connection)
            raise
        self._give_back(connection)
        return result

    def _give_back(self, connection: Connection) -> None:
        while connection.notifications:
            method, params = connection.notifications.popleft()
            if method == "nudge":
                nudge = msgspec.json.decode(params, type=Nudge)
                self.nudges[nudge.session] = nudge
        self._idle.append(connection)
        if self._closed:
            self._close_idle()

    def _close_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _mismatch(self) -> str:
        return (
            f"the running daemon is version {self._daemon_version} and this client is "
            f"{__version__}; install one version, then restart the daemon"
        )

    def _unanswered(self, request: requests.Request[R], what: str) -> DaemonUnavailable:
        details = {"op_id": request.op_id} if isinstance(request, requests.Write) else {}
        return DaemonUnavailable(
            f"memd {what}, so `{request.method}` may or may not have happened; run `memctl doctor`",
            **details,
        )
