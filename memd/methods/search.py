"""The `search` method: choosing an engine, and presenting what it finds."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, NamedTuple

from memd.markdown.fields import clean_tags
from memd.ranking import scan, tokens
from memd.ranking.bm25 import Query
from memd.ranking.snippets import Occurrence, snippet
from memd.records import Note, Record, scope_of, updated_at
from memd.rpc.peer import Peer
from memd.rules import limits, validation
from memd.service import reads
from memd.service.service import Service
from memd.store.postings import IndexUnusable
from memd.store.tables import Tables
from memd.transactions import to_wire
from memd.transactions.context import Context
from memd.transactions.view import Caller, View
from memd_client.errors import DiskError
from memd_client.wire import requests, results
from memd_client.wire.shapes import Match, Mode

_SAMPLE_CHARS = 400
_ALIKE = 10


class _Outcome(NamedTuple):
    engine: Literal["fts5", "scan"]
    best: list[tuple[float, Record]]
    total: int
    weights: dict[str, float]
    locate: Callable[[str], list[Occurrence]]


async def search(memd: Service, peer: Peer, request: requests.Search) -> results.Found:
    caller = await memd.reader(peer, request)
    limits.QUERY.check(len(request.query))
    validation.note_tags(request.tags or "")
    limit = limits.page_size(request.limit, memd.config.search.limit)
    outcome = await _find(memd, caller, request, limit, request.mode or memd.config.search.mode)
    reads.note_search(memd, caller, request.query, outcome.total)
    matches = [_match(memd, outcome, score, record) for score, record in outcome.best]
    return results.Found(outcome.engine, outcome.total, outcome.total > limit, matches)


async def most_like(memd: Service, caller: Caller, text: str) -> list[Record]:
    """The few records that share the most with a text. This counts as no recall."""
    request = requests.Search(text[:_SAMPLE_CHARS])
    try:
        outcome = await _ranked(memd, caller, request, _ALIKE)
    except IndexUnusable:
        outcome = await _find(memd, caller, request, _ALIKE, "scan")
    return [record for _, record in outcome.best]


async def _find(
    memd: Service, caller: Caller, request: requests.Search, limit: int, mode: Mode
) -> _Outcome:
    if mode != "scan":
        try:
            outcome = await _ranked(memd, caller, request, limit)
            if outcome.total or mode == "fts5":
                return outcome
        except IndexUnusable as error:
            if mode == "fts5":
                raise DiskError(f"the search index is out of use ({error}); use scan") from None
    return await memd.journal.read(lambda tables: _scanned(View(tables, caller), request, limit))


async def _ranked(memd: Service, caller: Caller, request: requests.Search, limit: int) -> _Outcome:
    def overlay(tables: Tables) -> tuple[int, list[int], list[Record]]:
        view = View(tables, caller)
        mine = [ref for ref in view.pending if ref.memory in caller.memories]
        under = (tables.versions.latest(ref, view.rev) for ref in mine)
        return view.rev, [v.id for v in under if v], list(filter(None, map(view.pending.get, mine)))

    has_pending = caller.live and caller.session is not None
    state = await memd.journal.read(overlay) if has_pending else overlay(memd.journal.tables)
    pending = state[2]
    query = Query(
        terms=list(dict.fromkeys(tokens.terms_of(request.query))),
        tags=tokens.tag_terms(request.tags or ""),
        kind=request.kind,
        memories=caller.within(request.scope) if request.scope else None,
        limit=limit,
    )
    ranked = await memd.finder.rank(query, caller, *state)
    best = []
    with memd.journal.tables as tables:
        for score, part, doc in ranked.hits:
            if record := pending[doc - 1] if part else tables.versions.record_by_id(doc):
                best.append((score, record))
    wanted = frozenset(ranked.weights)
    return _Outcome(
        "fts5", best, ranked.total, ranked.weights, lambda text: tokens.occurrences(text, wanted)
    )


def _scanned(view: View, request: requests.Search, limit: int) -> _Outcome:
    records = view.everything(view.caller.within(request.scope), request.kind)
    needles = scan.needles_of(request.query)
    best, total = scan.scan(needles, clean_tags(request.tags or ""), records, limit)
    return _Outcome("scan", best, total, needles, lambda text: scan.occurrences(text, needles))


def _match(context: Context, outcome: _Outcome, score: float, record: Record) -> Match:
    text = record.text
    found = outcome.locate(text)
    if not found and isinstance(record, Note) and (found := outcome.locate(record.summary)):
        text = record.summary
    shown = snippet(text, found, outcome.weights, context.config.search.max_snippet_chars)
    return Match(
        kind=record.kind,
        scope=scope_of(record.memory),
        archived=record.archived,
        score=float(f"{score:.6g}"),
        snippet=shown.text,
        highlights=shown.highlights,
        updated=updated_at(record),
        **to_wire.identity(context, record),
    )
