"""Putting a change in the inbox, telling those who watch it, and waiting for their word."""

import hashlib
import re
import secrets
from dataclasses import dataclass, field
from typing import TypeVar

import msgspec
import trio
from msgspec.structs import replace

from memd.records import Author, Change
from memd.rpc.peer import Peer
from memd.rules import describing, limits
from memd.store.inbox import Item
from memd.store.tables import Tables
from memd.transactions.context import Context
from memd.transactions.view import Caller
from memd_client.errors import MemdError
from memd_client.wire.results import Receipt
from memd_client.wire.shapes import Reason, ReviewItem

R = TypeVar("R", bound=Receipt)

_ID = re.compile(r'(?<="id":")[^"]+')


def hold(
    context: Context,
    tables: Tables,
    author: Author,
    change: Change,
    reason: Reason,
    why: str,
    item_id: str | None = None,
) -> tuple[Item, bool]:
    """The item, and whether it is new: a repeated request finds the one that is waiting."""
    text = describing.as_text(change, context.config)
    targets = [edit.ref for edit in change.edits if edit.before]
    fingerprint = hashlib.sha256(f"{reason} {targets} {text}".encode()).digest()
    known = None if item_id else tables.inbox.with_fingerprint(fingerprint)
    item = known or Item(
        item_id or secrets.token_hex(5), reason, why, context.now(), author, change
    )
    if known is None:
        if reason != "conflict":
            limits.HELD.check(tables.inbox.count_held() + 1)
        tables.inbox.add(item, fingerprint)
    tables.ledger.add_edits(context.event(f"{change.action}-held", reason, author), change.edits)
    return item, known is None


def with_ids_of(item: Item, repeat: Change, result: R) -> R:
    """A repeat's result, naming the entries that approving the item will really add."""
    pairs = zip(repeat.edits, item.change.edits, strict=False)
    ids = {new.ref.key: old.ref.key for new, old in pairs}
    text = msgspec.json.encode(result).decode()
    renamed = _ID.sub(lambda found: ids.get(found[0], found[0]), text)
    return msgspec.json.decode(renamed, type=type(result))


def show(context: Context, item: Item) -> ReviewItem:
    return ReviewItem(
        id=item.id,
        reason=item.reason,
        why=item.why,
        action=item.change.action,
        agent=item.author.agent,
        session_id=item.author.session or "",
        created_at=item.created_at,
        text=describing.as_text(item.change, context.config),
        diff=describing.as_diff(item.change, context.config),
    )


@dataclass
class Waiter:
    """A write that is waiting for the owner, who may yet turn it into a staged one."""

    caller: Caller
    op_id: str | None
    # Once the owner's decision is under way, the write waits for it however long it takes.
    claimed: bool = False
    decided: trio.Event = field(default_factory=trio.Event)
    # The session's pending writes once it is staged, or why it wasn't.
    outcome: int | MemdError | None = None


class Watchers:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._announced = 0
        self.peers: set[Peer] = set()
        self.waiters: dict[str, Waiter] = {}
        context.journal.after_commit.append(self._announce)

    def add(self, peer: Peer) -> None:
        if not self.peers:
            self._announced = self._context.journal.tables.inbox.last_seq()
        self.peers.add(peer)

    async def wait(self, peer: Peer, caller: Caller, op_id: str | None, held: R) -> R:
        """Give an owner who is watching some time to decide on a write that has just been held."""
        if not self.peers or held.review_id is None:
            return held
        waiter = self.waiters[held.review_id] = Waiter(caller, op_id)

        async def cancel_on(event: trio.Event) -> None:
            await event.wait()
            nursery.cancel_scope.cancel()

        with trio.move_on_after(self._context.config.gate.wait_seconds):
            async with trio.open_nursery() as nursery:
                nursery.start_soon(cancel_on, waiter.decided)
                nursery.start_soon(cancel_on, peer.gone)
        self.waiters.pop(held.review_id, None)
        if waiter.claimed:
            await waiter.decided.wait()
        if isinstance(waiter.outcome, MemdError):
            raise waiter.outcome
        if waiter.outcome is None:
            return held
        return replace(held, status="staged", pending_writes=waiter.outcome, review_id=None)

    def _announce(self) -> None:
        if self.peers:
            for seq, item in self._context.journal.tables.inbox.after(self._announced):
                self._announced = seq
                shown = show(self._context, item)
                for peer in self.peers:
                    peer.notify("review.added", shown)
