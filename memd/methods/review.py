"""The `review.*` methods: the owner's side of the inbox."""

from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from memd.methods.entries import resolve
from memd.records import Change, Edit
from memd.rpc.peer import Peer
from memd.rules import merging
from memd.service import writes
from memd.service.service import Service
from memd.store.files import FileRef
from memd.store.inbox import Item
from memd.store.pending import Staged
from memd.store.sessions import Seen
from memd.store.tables import Tables
from memd.transactions import inbox
from memd.transactions.admission import Admission, check_files
from memd.transactions.context import Context
from memd.transactions.revision import Revision
from memd.transactions.view import Caller, View
from memd_client.errors import Conflict, MemdError, ProposalNotFound, WriteDenied
from memd_client.wire import requests, results

_AT_THE_HEAD = Caller(owner=True, session=None, memories=(), agent_key=None, live=True)


class _Verdict(NamedTuple):
    for_owner: results.Decided | MemdError
    for_waiter: int | MemdError | None = None
    files: tuple[FileRef, ...] = ()


async def list_items(
    memd: Service, peer: Peer, request: requests.ReviewList
) -> results.ReviewItems:
    return results.ReviewItems(
        await memd.journal.read(lambda t: [inbox.show(memd, i) for _, i in t.inbox.after(0)])
    )


async def watch(memd: Service, peer: Peer, request: requests.ReviewWatch) -> results.Done:
    memd.watchers.add(peer)
    return results.Done()


async def decide(memd: Service, peer: Peer, request: requests.ReviewDecide) -> results.Decided:
    await memd.mirror.catch_up(memd.every_memory(memd.journal.tables))
    if waiter := memd.watchers.waiters.pop(request.id, None):
        waiter.claimed = True
    ticket = memd.journal.submit(lambda tables: _decide(memd, tables, request, waiter))
    if waiter and waiter.caller.session:
        memd.sessions.note_write(waiter.caller.session, ticket)
    try:
        verdict = await ticket.result()
        if waiter:
            waiter.outcome = verdict.for_waiter
    finally:
        if waiter:
            waiter.decided.set()
    if isinstance(verdict.for_owner, MemdError):
        raise verdict.for_owner
    await memd.mirror.flush(verdict.files)
    return verdict.for_owner


def _decide(
    context: Context, tables: Tables, request: requests.ReviewDecide, waiter: inbox.Waiter | None
) -> _Verdict:
    item = tables.inbox.get(request.id)
    if item is None:
        raise ProposalNotFound(
            "nothing with that id is waiting; `memctl review` lists the inbox", id=request.id
        )
    if not tables.sessions.is_open(item.author.session or ""):
        waiter = None
    if not request.approve:
        _refuse(context, tables, item, waiter, "rejected")
        denial = WriteDenied("the owner rejected this, so nothing was saved", outcome="rejected")
        return _Verdict(results.Decided("rejected"), denial)
    view = View(tables, waiter.caller if waiter else _AT_THE_HEAD)
    try:
        staged = _check_again(context, view, item.change)
        if waiter:
            return _stage(context, tables, item, staged, waiter)
        return _publish(context, tables, item, staged)
    except MemdError as error:
        if waiter:
            _refuse(context, tables, item, waiter, error.code)
        elif isinstance(error, Conflict):
            edits = [merging.rebase(edit, view.get(edit.ref)) for edit in item.change.edits]
            change = replace(item.change, edits=edits, lookups=())
            why = "its target changed while it waited"
            inbox.hold(context, tables, item.author, change, "conflict", why, item.id)
        return _Verdict(error, error)


def _check_again(context: Context, view: View, change: Change) -> list[Staged]:
    """The change as it applies now, which is just what the owner was shown, or else an error."""
    for ref, track, match, restoring, agent_key in change.lookups:
        as_writer = View(view.tables, replace(view.caller, agent_key=agent_key))
        if resolve(as_writer, ref.memory, track, match, restoring=restoring).ref != ref:
            raise _changed()
    staged, sent = [], {ref: Seen(record) for ref, record in change.sent}
    for edit in change.edits:
        found = view.lookup(edit.ref)
        current = found.record
        if edit.appended is None and not merging.same_content(current, edit.before):
            raise _changed()
        now = Edit(edit.ref, current, merging.apply(edit, current), edit.appended)
        staged.append(found.followed_by(now, sent.get(edit.ref)))
    edits = [each.edit for each in staged]
    check_files(view.tables, edits)
    session = view.caller.session
    Admission(context, view.tables, view.get, session.id if session else None).admit(edits)
    return staged


def _changed() -> Conflict:
    return Conflict(
        "its target has changed since it was held, so nothing was applied; "
        "look at it again against the current version"
    )


def _stage(
    context: Context, tables: Tables, item: Item, staged: list[Staged], waiter: inbox.Waiter
) -> _Verdict:
    session = item.author.session or ""
    writes.stage(tables, context.event(item.change.action, "approved", item.author), staged)
    pending = tables.pending.length(session)
    tables.inbox.remove(item.id)
    if waiter.op_id and (first := tables.sessions.reply(session, waiter.op_id)):
        reply = msgspec.json.decode(first.result) | {"status": "staged", "pendingWrites": pending}
        del reply["reviewId"]
        tables.sessions.save_reply(session, first._replace(result=msgspec.json.encode(reply)))
    return _Verdict(results.Decided("staged"), pending)


def _publish(context: Context, tables: Tables, item: Item, staged: list[Staged]) -> _Verdict:
    edits = [each.edit for each in staged]
    event = context.event(item.change.action, "approved", item.author)
    revision = Revision(context, tables, item.author)
    revision.put(edits, tables.ledger.add_edits(event, edits))
    made = revision.commit()
    tables.inbox.remove(item.id)
    if item.author.session:
        tables.sessions.see(item.author.session, made.rev, item.change.sent)
    return _Verdict(results.Decided("published"), 0, tuple(made.files))


def _refuse(
    context: Context, tables: Tables, item: Item, waiter: inbox.Waiter | None, outcome: str
) -> None:
    event = context.event(f"{item.change.action}-denied", outcome, item.author)
    tables.ledger.add_edits(event, item.change.edits)
    tables.inbox.remove(item.id)
    if waiter and waiter.op_id and item.author.session:
        tables.sessions.drop_reply(item.author.session, waiter.op_id)
