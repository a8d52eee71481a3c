"""The write path. Every change that a client asks for takes it:

    screen → validate and merge (the method's plan) → budget → gate → journal → reply

All but the screening is one journal job, so nothing can come between the checks and the write.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, Generic, TypeVar

import msgspec
import trio
from msgspec.structs import astuple, replace

from memd.records import Change
from memd.rpc.peer import Peer
from memd.rpc.server import Later
from memd.rules import limits, screening
from memd.rules.policy import policy_for
from memd.service import holding
from memd.service.draft import Draft
from memd.service.memd import Memd
from memd.service.room import check_files
from memd.service.sessions import not_open
from memd.service.views import Caller
from memd.store.ledger import Event
from memd.store.queue import Staged
from memd.store.sessions import Reply, Session
from memd.store.tables import Tables
from memd_client.connection import result_type
from memd_client.errors import InvalidInput, MemdError, WriteDenied, WriteRequiresAgent
from memd_client.wire.requests import Write
from memd_client.wire.results import Receipt
from memd_client.wire.shapes import Reason

R = TypeVar("R", bound=Receipt)

# Drafts a method's edits, and gives back what makes its result from the receipt's fields.
Plan = Callable[[Draft], Callable[..., R]]

_NOT_STORED = {"session", "op_id", "match", "matches", "default_scope"}
_QUICK_TO_SCREEN = 2**16
_REFUSED_TEXT_KEPT = 2**17


def writer(memd: Memd, peer: Peer, request: Write[Any]) -> tuple[Caller, Session]:
    if request.session is None:
        raise WriteRequiresAgent("a write needs a `session`; open one with session.open")
    caller = memd.caller(peer, request.session, live=True)
    assert caller.session is not None
    return caller, caller.session


async def write(
    memd: Memd,
    peer: Peer,
    request: Write[R],
    action: str,
    plan: Plan[R],
    *,
    converted: object = None,
    dry_run: bool = False,
) -> Later[R]:
    """`converted` is text that was made from the request's, and must be screened too."""
    attempt = _Attempt(memd, peer, request, action, plan, dry_run)
    try:
        await attempt.screen(converted)
    except MemdError as error:
        await attempt.audit(error)
        raise
    await memd.mirror.settle()
    ticket = memd.journal.submit(attempt.run)
    memd.sessions.note_write(attempt.session, ticket)

    async def finish() -> R | Later[R]:
        try:
            result = await ticket.result()
        except MemdError as error:
            await attempt.audit(error)
            raise
        return Later(partial(attempt.wait_for_owner, result)) if attempt.newly_held else result

    return Later(finish)


def stage(tables: Tables, event: Event, staged: list[Staged], reply: Reply | None = None) -> None:
    """Queue an admitted change."""
    session = event.author.session
    assert session is not None
    limits.PENDING.check(tables.queue.length(session) + 1)
    for each in staged:
        each.seq = tables.ledger.add_edit(event, each.edit)
    tables.queue.add(session, event.action, staged, reply)


class _Attempt(Generic[R]):
    def __init__(
        self, memd: Memd, peer: Peer, request: Write[R], action: str, plan: Plan[R], dry_run: bool
    ) -> None:
        self._memd = memd
        self._peer = peer
        self._request = request
        self._action = action
        self._plan = plan
        self._dry_run = dry_run
        self._hidden: str | None = None
        self._change = Change(action, [])
        self.caller, self.session = writer(memd, peer, request)
        self.newly_held = False

    async def screen(self, converted: object) -> None:
        if self._memd.config.gate.screen:
            texts = _Texts()
            texts.add(self._request, "")
            if converted is not None:
                texts.add(converted, "the converted records")
            if texts.size > _QUICK_TO_SCREEN:
                self._hidden = await trio.to_thread.run_sync(texts.screen)
            else:
                self._hidden = texts.screen()

    def run(self, tables: Tables) -> R:
        session, op = self.session, self._request.op_id
        if not tables.sessions.is_open(session.id):
            raise not_open()
        if op and (
            first := tables.queue.reply(session.id, op) or tables.sessions.reply(session.id, op)
        ):
            return self._repeat(first)

        draft = Draft(self._memd, tables, self.caller, session)
        make_result = self._plan(draft)
        change = self._change = draft.change(self._action)
        check_files(tables, change.edits)
        draft.room.admit(change.edits)
        pending = tables.queue.length(session.id)
        if self._dry_run:
            return make_result(status="dry-run", pending_writes=pending)

        if not change.edits:
            result = make_result(status="staged", pending_writes=pending)
        elif held := self._gate(change):
            review_id, self.newly_held = holding.hold(
                self._memd, tables, session.author, change, *held
            )
            result = make_result(status="held", pending_writes=pending, review_id=review_id)
        else:
            result = make_result(status="staged", pending_writes=pending + 1)
            outcome = "owner" if self.caller.owner else "auto"
            event = Event(draft.now, self._action, outcome, session.author)
            stage(tables, event, draft.staged, self._reply(result))
            return result
        if reply := self._reply(result):
            tables.sessions.save_reply(session.id, reply)
        return result

    async def wait_for_owner(self, held: R) -> R:
        watchers = self._memd.watchers
        if not watchers.peers or held.review_id is None:
            return held
        waiter = watchers.waiters[held.review_id] = holding.Waiter(self.caller, self._request.op_id)

        async def cancel_on(event: trio.Event) -> None:
            await event.wait()
            nursery.cancel_scope.cancel()

        with trio.move_on_after(self._memd.config.gate.wait_seconds):
            async with trio.open_nursery() as nursery:
                nursery.start_soon(cancel_on, waiter.decided)
                nursery.start_soon(cancel_on, self._peer.gone)
        watchers.waiters.pop(held.review_id, None)
        if waiter.claimed:
            await waiter.decided.wait()
        if isinstance(waiter.outcome, MemdError):
            raise waiter.outcome
        if waiter.outcome is None:
            return held
        return replace(held, status="staged", pending_writes=waiter.outcome, review_id=None)

    async def audit(self, error: MemdError) -> None:
        """Put a refusal in the ledger before the client hears of it."""
        if self._dry_run:
            return
        outcome = error.details.get("outcome", error.code)
        event = self._memd.event(f"{self._action}-denied", outcome, self.session.author)
        edits = self._change.edits
        if edits and sum(len(e.after.text) for e in edits if e.after) <= _REFUSED_TEXT_KEPT:
            self._memd.journal.defer(lambda tables: tables.ledger.add_edits(event, edits))
        else:
            track, scope = (getattr(self._request, name, None) for name in ("track", "scope"))
            memory = next(iter(self.caller.within(scope)), None) if scope else None
            self._memd.journal.defer(lambda t: t.ledger.add_refusal(event, track, memory))
        await self._memd.journal.try_to_flush()

    def _gate(self, change: Change) -> tuple[Reason, str] | None:
        """Why the change must wait for the owner, if it must."""
        if self.caller.owner:
            return None
        policy = policy_for(change, self.session.agent, self._memd.config.gate)
        if policy == "off":
            raise WriteDenied(
                "the owner has turned such writes off, so nothing was saved; "
                "tell them what you meant to save",
                outcome="off",
            )
        if self._hidden:
            return "screened", f"it holds the hidden character {self._hidden}"
        return ("approval", "the gate's policy is `ask`") if policy == "ask" else None

    def _reply(self, result: R) -> Reply | None:
        op = self._request.op_id
        return Reply(op, self._request.method, msgspec.json.encode(result)) if op else None

    def _repeat(self, first: Reply) -> R:
        if first.method != self._request.method:
            raise InvalidInput(f"that opId was used for `{first.method}`; give each write its own")
        result: R = msgspec.json.decode(first.result, type=result_type(type(self._request)))
        return result


class _Texts:
    """Each string in a request that could come to be stored, with a name for where it is."""

    def __init__(self) -> None:
        self._found: list[tuple[str, str]] = []
        self.size = 0

    def add(self, value: object, place: str) -> None:
        if isinstance(value, str):
            self._found.append((place, value))
            self.size += len(value)
        elif isinstance(value, msgspec.Struct):
            for name, field in zip(value.__struct_fields__, astuple(value), strict=True):
                if field and field is not True and name not in _NOT_STORED:
                    self.add(field, place or f"`{name}`")
        elif isinstance(value, list):
            for number, item in enumerate(value, 1):
                self.add(item, f"item {number} of {place}")
        elif isinstance(value, dict):
            for name, item in value.items():
                self.add(item, screening.redact(name) if isinstance(item, str) else place)

    def screen(self) -> str | None:
        """Refuse a credential, and give the first hidden character."""
        hidden = None
        for place, text in self._found:
            screening.check_credentials(text, place)
            hidden = hidden or screening.hidden_character(text)
        return hidden
