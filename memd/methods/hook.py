"""The `hook` method: all that memd does at one event in a harness's conversation.

A conversation has one session, found by the harness's own id for it. The session isn't attached, so
it outlives each hook, and the MCP bridge joins it.

    start ──► prompt, tool, subagent, reset, ... ──► end
                     ▲                                │
                     └──────────── resume ◄───────────┘

A resumed conversation still has the text of its older prompt. The ended session's row says which
revision that was of, so only what has changed since is added.
"""

from memd.digest.extraction import sounds_lasting
from memd.rpc.peer import Peer
from memd.rules import recall_block
from memd.rules.prompt import Cap
from memd.service import prompts, recalls
from memd.service.service import Service
from memd.service.sessions import OpenSession
from memd_client.errors import SessionNotFound
from memd_client.wire import requests
from memd_client.wire.results import HookReply

_BEGINNINGS = ("start", "resume", "reset")


async def hook(service: Service, peer: Peer, request: requests.Hook) -> HookReply:
    """Act on an event, and return the text for the model, which is usually empty."""
    if request.event == "end":
        return await _end(service, request)
    # A record is given only once, so it must not be spent on a hook that has given up waiting.
    if request.event in ("prompt", "tool") and peer.has_hung_up():
        return HookReply()
    session = await _session_for(service, peer, request)
    try:
        return await _answer(service, session, request)
    finally:
        # With no key, no later event could find the session to end it.
        if request.key is None:
            await service.sessions.close(session)


async def _end(service: Service, request: requests.Hook) -> HookReply:
    nudge = None
    for session in service.sessions.with_key(request.key, request.agent_key):
        nudge = (await service.sessions.close(session)).nudge
    return HookReply(nudge=nudge)


async def _session_for(service: Service, peer: Peer, request: requests.Hook) -> OpenSession:
    """Find or open the conversation's session, and mark it as one that hooks keep."""
    sessions = service.sessions
    # Once a conversation has begun, the agent may work in any folder, and its memory stays.
    found = sessions.with_key(request.key, request.agent_key)
    if found and request.event not in _BEGINNINGS:
        session = sessions.use(found[-1].state.id)
    elif request.workspace is None:
        raise SessionNotFound("no open session has that key; send the `workspace` to open one")
    else:
        session = await _open(service, peer, request)
    sessions.keep_for_hooks(session, peer)
    return session


async def _open(service: Service, peer: Peer, request: requests.Hook) -> OpenSession:
    opening = requests.SessionOpen(
        request.agent,
        request.workspace,
        request.remote,
        request.agent_key,
        request.key,
        False,
        checkout=request.checkout,
        written_remote=request.written_remote,
        superprojects=request.superprojects,
    )
    opened = await service.sessions.open(peer, opening)
    session = service.sessions.use(opened.session)
    if opened.resumed and request.event in ("resume", "reset"):
        await _move_to_head(service, session)
    elif not opened.resumed and request.event not in ("start", "reset"):
        earlier = service.journal.tables.sessions.last_ended(session.state)
        session.state.shown = earlier.shown if earlier else None
    return session


async def _answer(service: Service, session: OpenSession, request: requests.Hook) -> HookReply:
    match request.event:
        case "prompt":
            return await _at_prompt(service, session, request)
        case "tool":
            return await _at_tool(service, session, request)
        case "subagent":
            short = await prompts.serve(service, session, _cap(request), "short")
            return HookReply(short.text, omitted=short.omitted)
        case "compacting":
            await _move_to_head(service, session)
            _set_shown(service, session, None)
            return HookReply()
        case "resume" if request.prompt_with_message:
            return HookReply()
    reply = await _give_prompt(service, session, request, update=request.event == "resume")
    if request.prompt_with_message and request.event == "reset":
        # Such a harness drops what it is given at a clear, so the next message brings it again.
        session.state.last_prompt = None
    _set_shown(service, session, None if request.prompt_with_message else session.state.rev)
    return reply


async def _give_prompt(
    service: Service, session: OpenSession, request: requests.Hook, *, update: bool
) -> HookReply:
    if update:
        served = await prompts.serve_update(service, session, _cap(request), session.state.shown)
    else:
        served = await prompts.serve(service, session, _cap(request))
    return HookReply(served.text, omitted=served.omitted)


async def _at_prompt(service: Service, session: OpenSession, request: requests.Hook) -> HookReply:
    """Recall for a user's prompt, and ask the model to save it if it sounds lasting."""
    config, state, text = service.context.config, session.state, request.text or ""
    parts = []
    if request.prompt_with_message and state.last_prompt is None:
        given = await _give_prompt(service, session, request, update=state.shown is not None)
        _set_shown(service, session, state.rev)
        parts.append(given.text)
    asked = requests.Recall(text=text, context=request.context)
    parts.append((await recalls.give(service, session, asked)).text)
    # A subagent's prompt is another model's words.
    if config.recall.remind_to_save and not request.context and sounds_lasting(text):
        parts.append(recall_block.save_reminder(config))
    return HookReply("\n".join(filter(None, parts)))


async def _at_tool(service: Service, session: OpenSession, request: requests.Hook) -> HookReply:
    """Give the rules for a tool call, and pause its command if one of them names that."""
    config = service.context.config
    # A second try goes through as promised, even if it brings rules that didn't fit in the first.
    call = hash((request.context, request.command))
    may_pause = config.recall.pauses and request.timing != "after" and call not in session.paused
    if request.timing == "refusal" and not may_pause:
        return HookReply()
    paths = None if request.timing == "refusal" else request.paths
    asked = requests.Recall(command=request.command, paths=paths, context=request.context)
    recalled = await recalls.give(service, session, asked)
    if may_pause and any(record.by == "command" for record in recalled.records):
        session.paused.add(call)
        return HookReply(recall_block.with_pause(recalled.text, config), pause=True)
    return HookReply(recalled.text)


async def _move_to_head(service: Service, session: OpenSession) -> None:
    """Publish and refresh. The context is changing anyway, so there is no prompt cache to keep."""
    await service.sessions.commit_unasked(session)
    await service.sessions.refresh(session)


def _set_shown(service: Service, session: OpenSession, rev: int | None) -> None:
    session.state.shown = rev
    service.journal.defer(session.save, key=session.state.id)


def _cap(request: requests.Hook) -> Cap:
    return Cap(request.max_chars, request.max_bytes, request.max_json_units)
