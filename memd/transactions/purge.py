"""Erasing a record's text everywhere. It is the one thing that overrides the promises."""

import secrets
from collections.abc import Iterator
from functools import partial

import msgspec
from msgspec.structs import replace

from memd.methods.history import records_meant
from memd.ranking import tokens
from memd.records import Author, Edit, Record, Ref
from memd.rpc.peer import Peer
from memd.rules.prompt import item_pattern
from memd.service.service import Service
from memd.store.files import FileRef
from memd.store.ledger import PURGED
from memd.store.tables import Tables
from memd.transactions.admission import check_files
from memd.transactions.context import Context
from memd.transactions.revision import Revision
from memd.transactions.view import Caller
from memd_client.errors import DiskError, InvalidInput
from memd_client.wire import requests, results
from memd_client.wire.shapes import Kind

_OWNER = Author("owner", "purge")
_TELLING_CHARS = 4


async def purge(memd: Service, peer: Peer, request: requests.Purge) -> results.Purged:
    caller = memd.caller(peer, request.session, live=True)
    await memd.mirror.catch_up(memd.every_memory(memd.journal.tables))
    ref, records, files = await memd.journal.write(partial(_remove, memd, caller, request))
    unwritten = await memd.mirror.flush(files)
    # A read that was under way may have deferred a copy of the text, so erase once more.
    await memd.journal.write(partial(_erase, ref, records))
    for session in memd.sessions:
        session.prompts.clear()
    await memd.finder.reset()
    await memd.journal.scrub()
    if unwritten:
        raise DiskError(
            f"the text is still in {', '.join(unwritten)}, which can't be written; "
            "see `memctl status`, and purge again"
        )
    return results.Purged(versions=len(records))


def _remove(
    context: Context, caller: Caller, request: requests.Purge, tables: Tables
) -> tuple[Ref, list[Record], list[FileRef]]:
    def memories_with(kind: Kind, key: str) -> set[str]:
        stored = {record.memory for record in _copies(tables, kind, key)}
        return stored | {memory for memory, _ in tables.ledger.texts_of(kind, key)}

    ref, *others = records_meant(context, tables, caller, request, memories_with)
    if others and ref.kind == "note" and caller.session is None:
        uris = ", ".join(context.config.uri(r.memory, r.key) for r in (ref, *others))
        raise InvalidInput(f"several memories have had that topic; name one: {uris}")
    records = list(dict.fromkeys(r for r in _copies(tables, ref.kind, ref.key) if r.ref == ref))
    revision = Revision(context, tables, _OWNER)
    deletion = Edit(ref, revision.current(ref), None)
    check_files(tables, [deletion])
    revision.put(
        [deletion], tables.ledger.add_edits(context.event("purge", "owner", _OWNER), [deletion])
    )
    revision.commit()
    _erase(ref, records, tables)
    # Besides the deletion's own, a file that an earlier change has yet to reach may hold the text.
    return ref, records, [file for file in tables.files.unwritten() if file.memory == ref.memory]


def _copies(tables: Tables, kind: Kind, key: str) -> Iterator[Record]:
    """Every form of the records with this key: published, pending and held."""
    yield from filter(None, (version.record for version in tables.versions.history(kind, key)))
    held = (edit for _, item in tables.inbox.after(0) for edit in item.change.edits)
    for edit in (*tables.pending.edits_of(kind, key), *held):
        if (edit.ref.kind, edit.ref.key) == (kind, key):
            yield from filter(None, (edit.before, edit.after))


def _erase(ref: Ref, records: list[Record], tables: Tables) -> None:
    texts = {record.text for record in records}
    texts |= {text for m, text in tables.ledger.texts_of(ref.kind, ref.key) if m == ref.memory}
    texts -= {"", PURGED}
    item = item_pattern(records)
    terms = {term for record in records for term in tokens.document_of(record).terms}
    terms.update(*map(tokens.terms_of, texts))

    def quotes_it(query: str) -> bool:
        """Whether a search could have found the record, and so may repeat its words."""
        part_of_a_word = len(query) >= _TELLING_CHARS and any(query in text for text in texts)
        return part_of_a_word or not terms.isdisjoint(tokens.terms_of(query))

    tables.ledger.erase(ref, texts, quotes_it, lambda prompt: item.sub("", prompt))
    # With a new identity, the search index is rebuilt even if the daemon dies before deleting it.
    tables.meta.set("identity", secrets.token_hex(8))
    tables.versions.erase(ref)
    tables.pending.erase(ref)
    tables.sessions.erase(ref)
    _erase_from_inbox(tables, ref)
    for session, reply in tables.sessions.replies_mentioning(ref.key):
        scrubbed = msgspec.json.encode(_without_text(msgspec.json.decode(reply.result), ref.key))
        tables.sessions.save_reply(session, reply._replace(result=scrubbed))


def _erase_from_inbox(tables: Tables, ref: Ref) -> None:
    for _, item in list(tables.inbox.after(0)):
        change = item.change
        edits = [edit for edit in change.edits if edit.ref != ref]
        if len(edits) < len(change.edits):
            tables.inbox.remove(item.id)
            if edits and not change.rests_on(ref):
                lookups = tuple(lookup for lookup in change.lookups if lookup.ref != ref)
                sent = tuple(pair for pair in change.sent if pair[0] != ref)
                rest = replace(change, edits=edits, lookups=lookups, sent=sent)
                tables.inbox.add(replace(item, change=rest), secrets.token_bytes(32))


def _without_text(value: object, key: str) -> object:
    """A stored result, which a retry may still ask for, with this record's words taken out."""
    if isinstance(value, list):
        return [_without_text(item, key) for item in value]
    if not isinstance(value, dict):
        return value
    if key in (value.get("id"), value.get("topic")):
        blanks = {"text": PURGED, "summary": PURGED, "tags": []}
        return {name: blanks.get(name, item) for name, item in value.items()}
    return {name: _without_text(item, key) for name, item in value.items()}
