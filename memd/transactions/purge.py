"""Erasing a record's text from every table. It is the one thing that overrides the promises."""

import secrets
from collections.abc import Iterator
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from memd.ranking import documents, tokens
from memd.records import Author, Edit, Record, Ref
from memd.rules.aliases import redirect
from memd.rules.prompt import item_pattern, without_subjects
from memd.store.files import FileRef
from memd.store.ledger import PURGED
from memd.store.sync import Tombstone
from memd.store.tables import Tables
from memd.transactions.admission import check_files
from memd.transactions.context import Context
from memd.transactions.revision import Revision
from memd.transactions.view import Caller, records_meant
from memd_client.errors import InvalidInput
from memd_client.wire.requests import Purge
from memd_client.wire.shapes import Kind

_OWNER = Author("owner", "purge")
# A shorter query that occurs in the text gives nothing of it away.
_TELLING_CHARS = 4


class Purged(NamedTuple):
    """The record that was purged, every form that it had, and the files that may still hold it."""

    refs: list[Ref]
    records: list[Record]
    files: list[FileRef]


def purge(context: Context, caller: Caller, request: Purge, tables: Tables) -> Purged:
    """Delete the record that a request means, and erase all of its past."""
    refs = records_meant(caller, request, context.config, tables, _memories_with)
    # An entry that has moved between memories is one record, but two notes of one topic are two.
    if refs[0].kind == "note":
        if len(refs) > 1 and caller.session is None:
            uris = ", ".join(context.config.uri(ref.memory, ref.key) for ref in refs)
            raise InvalidInput(f"several memories have had that topic; name one: {uris}")
        refs = [refs[0], *_names_before_merges(tables, refs[0])]
    copies = (
        copy for key in {ref.key for ref in refs} for copy in _copies(tables, refs[0].kind, key)
    )
    records = list(dict.fromkeys(record for record in copies if record.ref in refs))
    revision = Revision(context, tables, _OWNER)
    deletions = [Edit(ref, revision.current(ref), None) for ref in refs]
    check_files(tables, deletions)
    event = context.event("purge", "owner", _OWNER)
    revision.put(deletions, tables.ledger.add_edits(event, deletions))
    revision.commit()
    erase(refs, records, tables)
    tables.sync.save_tombstones(Tombstone(secrets.token_hex(8), ref, False) for ref in refs)
    # Besides the deletion's own, a file that an earlier change has yet to reach may hold the text.
    memories = {ref.memory for ref in refs}
    return Purged(refs, records, [f for f in tables.files.unwritten() if f.memory in memories])


def _names_before_merges(tables: Tables, ref: Ref) -> Iterator[Ref]:
    """Yield the refs that a note had in the workspaces that were merged into its own."""
    aliases = tables.workspaces.aliases()
    texts = {record.text for record in _copies(tables, "note", ref.key) if record.ref == ref}
    for memory, alias in aliases.items():
        for older in (Ref(memory, "note", topic) for topic in {ref.key, *alias.renamed}):
            copies = _copies(tables, "note", older.key) if redirect(older, aliases) == ref else ()
            if any(record.ref == older and record.text in texts for record in copies):
                yield older


def _memories_with(tables: Tables, kind: Kind, key: str) -> set[str]:
    stored = {record.memory for record in _copies(tables, kind, key)}
    return stored | {memory for memory, _ in tables.ledger.texts_of(kind, key)}


def _copies(tables: Tables, kind: Kind, key: str) -> Iterator[Record]:
    """Yield every form of the records with this key: published, pending and held."""
    yield from filter(None, (version.record for version in tables.versions.history(kind, key)))
    held = (
        edit
        for _, item in tables.inbox.after(0)
        for edit in (*item.change.edits, *item.change.evictions)
    )
    for edit in (*tables.pending.edits_of(kind, key), *held):
        if (edit.ref.kind, edit.ref.key) == (kind, key):
            yield from filter(None, (edit.before, edit.after))


def erase(refs: list[Ref], records: list[Record], tables: Tables) -> None:
    """Remove a record's versions, and blank its text wherever else the journal repeats it."""
    for ref in refs:
        _erase(ref, records, tables)


def _erase(ref: Ref, records: list[Record], tables: Tables) -> None:
    texts = {record.text for record in records}
    texts |= {text for m, text in tables.ledger.texts_of(ref.kind, ref.key) if m == ref.memory}
    texts -= {"", PURGED}
    item = item_pattern(records)
    terms = {term for record in records for term in documents.document_of(record).terms}
    terms.update(*map(tokens.terms_of, texts))

    def quotes_it(query: str) -> bool:
        """Return whether a search could have found the record, and so may repeat its words."""
        part_of_a_word = len(query) >= _TELLING_CHARS and any(query in text for text in texts)
        return part_of_a_word or not terms.isdisjoint(tokens.terms_of(query))

    def scrub(prompt: str) -> str:
        return without_subjects(item.sub("", prompt), quotes_it)

    tables.ledger.erase(ref, texts, quotes_it, scrub)
    # With a new identity, the search index is rebuilt even if the daemon dies before deleting it.
    tables.meta.set("identity", secrets.token_hex(8))
    tables.versions.erase(ref)
    tables.pending.erase(ref)
    tables.sessions.erase(ref)
    tables.sync.erase(ref)
    tables.kept.erase(ref)
    _erase_from_inbox(tables, ref)
    for session, reply in tables.sessions.replies_mentioning(ref.key):
        scrubbed = msgspec.json.encode(_without_text(msgspec.json.decode(reply.result), ref.key))
        tables.sessions.save_reply(session, reply._replace(result=scrubbed))
    for session, result in tables.sessions.results_mentioning(ref.key):
        scrubbed = msgspec.json.encode(_without_text(msgspec.json.decode(result), ref.key))
        tables.sessions.save_result(session, scrubbed)


def _erase_from_inbox(tables: Tables, ref: Ref) -> None:
    for _, item in list(tables.inbox.after(0)):
        change = item.change
        edits = [edit for edit in change.edits if edit.ref != ref]
        evictions = tuple(edit for edit in change.evictions if edit.ref != ref)
        if (len(edits), len(evictions)) != (len(change.edits), len(change.evictions)):
            tables.inbox.remove(item.id)
            if edits and not change.rests_on(ref):
                lookups = tuple(lookup for lookup in change.lookups if lookup.ref != ref)
                sent = tuple(pair for pair in change.sent if pair[0] != ref)
                rest = replace(change, edits=edits, lookups=lookups, sent=sent, evictions=evictions)
                tables.inbox.add(replace(item, change=rest), secrets.token_bytes(32))


def _without_text(value: object, key: str) -> object:
    """Take this record's words out of a stored result, which a retry may still ask for."""
    if isinstance(value, list):
        return [_without_text(item, key) for item in value]
    if not isinstance(value, dict):
        return value
    if key in (value.get("id"), value.get("topic")):
        blanks: dict[str, object] = {"text": PURGED, "summary": PURGED}
        blanks |= {name: [] for name in ("tags", "cues", "paths", "commands")}
        return {name: blanks.get(name, item) for name, item in value.items()}
    return {name: _without_text(item, key) for name, item in value.items()}
