"""Serving a session's prompt. It is stored as first served, and replayed until a refresh."""

import os

from memd.config import Config
from memd.records import Record
from memd.rpc.peer import Peer
from memd.rules.prompt import Cap, Language, render_prompt
from memd.service.service import Service
from memd.store.sessions import Session
from memd.store.tables import Tables
from memd.transactions.view import Caller, View
from memd_client.wire import requests, results


async def prompt(memd: Service, peer: Peer, request: requests.Prompt) -> results.PromptText:
    session = memd.sessions.use(request.session)
    state, cap = session.state, Cap(request.max_chars, request.max_bytes)
    key = f"{state.rev} {cap.chars} {cap.bytes}"
    stored = session.prompts.get(key) or memd.journal.tables.sessions.prompt(state.id, key)
    served = stored or _render(memd, state, cap)
    event = memd.event("snapshot", "served", state.author)

    def record(tables: Tables) -> None:
        digest = tables.ledger.add_prompt(event, served.text)
        tables.sessions.save_prompt(state.id, key, served.omitted, digest)

    memd.journal.defer(record)
    if stored is None:
        session.prompts[key] = served
        if await memd.journal.try_to_flush():
            session.prompts.pop(key, None)
    return served


def _render(memd: Service, session: Session, cap: Cap) -> results.PromptText:
    tables, memories = memd.journal.tables, session.memories
    # A prompt is for the session's agent, even when the owner asks for it.
    view = View(tables, Caller(False, session, memories, session.agent_key, live=False))
    notes = [note for note in view.notes(False, memories) if note.indexed]
    records: list[Record] = [*view.entries(False, memories), *notes]
    return render_prompt(records, tables.inbox.count(), cap, _language(memd.config), memd.config)


def _language(config: Config) -> Language:
    if config.lang != "auto":
        return config.lang
    locale = next(filter(None, map(os.environ.get, ("LC_ALL", "LC_MESSAGES", "LANG"))), "")
    return "zh" if locale.startswith("zh") else "en"
