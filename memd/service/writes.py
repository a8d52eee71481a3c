"""The write path. Every change that a client asks for takes it:

    screen → validate and merge (the method's plan) → budget → gate → journal → reply

All but the screening is one journal job, so nothing can come between the checks and the write.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, Generic, TypeVar

import msgspec
from msgspec.structs import replace

from memd.records import Change
from memd.rpc.peer import Peer
from memd.rpc.server import Later
from memd.rules import limits
from memd.rules.policy import policy_for
from memd.service.screen import screen
from memd.service.service import Service
from memd.service.sessions import not_open
from memd.store.ledger import Event
from memd.store.pending import Staged
from memd.store.sessions import Reply, Session
from memd.store.tables import Tables
from memd.transactions import inbox
from memd.transactions.admission import check_files
from memd.transactions.draft import Draft
from memd.transactions.view import Caller
from memd_client.connection import result_type
from memd_client.errors import InvalidInput, MemdError, WriteDenied, WriteRequiresAgent
from memd_client.wire.requests import Write
from memd_client.wire.results import Receipt
from memd_client.wire.shapes import Reason

R = TypeVar("R", bound=Receipt)

# Drafts a method's edits, and gives back what makes its result from the receipt's fields.
Plan = Callable[[Draft], Callable[..., R]]

_REFUSED_TEXT_KEPT = 2**17


def writer(memd: Service, peer: Peer, request: Write[Any]) -> tuple[Caller, Session]:
    if request.session is None:
        raise WriteRequiresAgent("a write needs a `session`; open one with session.open")
    caller = memd.caller(peer, request.session, live=True)
    assert caller.session is not None
    return caller, caller.session


async def write(
    memd: Service,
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
        if memd.config.gate.screen:
            attempt.hidden = await screen(request, converted)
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
        if attempt.newly_held:
            return Later(partial(memd.watchers.wait, peer, attempt.caller, request.op_id, result))
        return result

    return Later(finish)


def stage(tables: Tables, event: Event, staged: list[Staged], reply: Reply | None = None) -> None:
    """Queue an admitted change."""
    session = event.author.session
    assert session is not None
    limits.PENDING.check(tables.pending.length(session) + 1)
    for each in staged:
        each.seq = tables.ledger.add_edit(event, each.edit)
    tables.pending.add(session, event.action, staged, reply)


class _Attempt(Generic[R]):
    def __init__(
        self,
        memd: Service,
        peer: Peer,
        request: Write[R],
        action: str,
        plan: Plan[R],
        dry_run: bool,
    ) -> None:
        self._memd = memd
        self._request = request
        self._action = action
        self._plan = plan
        self._dry_run = dry_run
        self.hidden: str | None = None
        self._change = Change(action, [])
        self.caller, self.session = writer(memd, peer, request)
        self.newly_held = False

    def run(self, tables: Tables) -> R:
        session, op = self.session, self._request.op_id
        if not tables.sessions.is_open(session.id):
            raise not_open()
        if op and (
            first := tables.pending.reply(session.id, op) or tables.sessions.reply(session.id, op)
        ):
            return self._repeat(first)

        draft = Draft(self._memd, tables, self.caller, session)
        make_result = self._plan(draft)
        change = self._change = draft.change(self._action)
        check_files(tables, change.edits)
        draft.room.admit(change.edits)
        pending = tables.pending.length(session.id)
        if self._dry_run:
            return make_result(status="dry-run", pending_writes=pending)

        held = self._gate(change) if change.edits else None
        if change.edits and not held:
            result = make_result(status="staged", pending_writes=pending + 1)
            outcome = "owner" if self.caller.owner else "auto"
            event = Event(draft.now, self._action, outcome, session.author)
            stage(tables, event, draft.staged, self._reply(result))
            return result
        result = make_result(status="staged", pending_writes=pending)
        if held:
            result = self._hold(tables, result, *held)
        if reply := self._reply(result):
            tables.sessions.save_reply(session.id, reply)
        return result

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
        if self.hidden:
            return "screened", f"it holds the hidden character {self.hidden}"
        return ("approval", "the gate's policy is `ask`") if policy == "ask" else None

    def _hold(self, tables: Tables, result: R, reason: Reason, why: str) -> R:
        change = self._change
        item, self.newly_held = inbox.hold(
            self._memd, tables, self.session.author, change, reason, why
        )
        result = replace(result, status="held", review_id=item.id)
        return result if self.newly_held else inbox.with_ids_of(item, change, result)

    def _reply(self, result: R) -> Reply | None:
        op = self._request.op_id
        return Reply(op, self._request.method, msgspec.json.encode(result)) if op else None

    def _repeat(self, first: Reply) -> R:
        if first.method != self._request.method:
            raise InvalidInput(f"that opId was used for `{first.method}`; give each write its own")
        result: R = msgspec.json.decode(first.result, type=result_type(type(self._request)))
        return result
