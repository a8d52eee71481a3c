"""Choosing how to answer a search: from the keyword index, or by scanning every record."""

import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

import trio
from msgspec.structs import replace

from memd.ranking import documents, tokens
from memd.ranking.bm25 import Query
from memd.ranking.corpus import Corpus, VisibleDocs
from memd.records import Record
from memd.search.follower import Follower
from memd.search.hits import Hits, checked_record
from memd.search.keyword import KeywordIndex, Searched, rank_with_pending
from memd.search.scanning import Scanner
from memd.store.journal import Journal
from memd.store.postings import IndexUnusable
from memd.store.tables import Tables
from memd.transactions.view import Caller, View
from memd_client.errors import DiskError, MemdError
from memd_client.wire.requests import Search
from memd_client.wire.shapes import Mode

log = logging.getLogger(__name__)

_SAMPLE_CHARS = 400
_ALIKE = 10
_WRITE_PATIENCE_SECONDS = 1

T = TypeVar("T")


class Engines:
    """The ways of searching, over one journal and its indexes."""

    def __init__(self, journal: Journal, keywords: Follower[KeywordIndex]) -> None:
        self._journal = journal
        self._keywords = keywords
        self._scanner = Scanner(journal, keywords)

    async def run(self) -> None:
        """Keep the indexes up with the journal, until cancelled."""
        await self._keywords.run()

    async def reset(self) -> None:
        """Delete the indexes. They are built again when they are next needed."""
        await self._keywords.reset()

    async def search(self, caller: Caller, request: Search, limit: int, mode: Mode) -> Hits:
        """Find the best records that a caller sees.

        `auto` scans if the index finds nothing, or can't be used.
        """
        if mode != "scan":
            try:
                hits = await self._by_keyword(caller, request, limit)
                if hits.total or mode == "fts5":
                    return hits
                return await self._scanner.find(caller, request, limit)
            except IndexUnusable as error:
                if mode == "fts5":
                    raise DiskError(f"the search index is out of use ({error}); use scan") from None
        return await self._scanner.scan(caller, request, limit)

    async def most_like(self, caller: Caller, text: str) -> list[Record]:
        """Return the few records that share the most words with the start of a text."""
        request = Search(text[:_SAMPLE_CHARS])
        try:
            hits = await self._by_keyword(caller, request, _ALIKE)
        except IndexUnusable:
            hits = await self.search(caller, request, _ALIKE, "scan")
        return [record for _, record in hits.best]

    async def published_like(self, caller: Caller, text: str) -> list[Record]:
        """Return the few records at the head that share the most words with the start of a text.

        A write waits for this. So it gives up and returns none if the index is far behind or
        unusable.
        """
        at_the_head = replace(caller, session=None, live=True)
        with trio.move_on_after(_WRITE_PATIENCE_SECONDS), suppress(IndexUnusable, MemdError):
            hits = await self._by_keyword(at_the_head, Search(text[:_SAMPLE_CHARS]), _ALIKE)
            return [record for _, record in hits.best]
        return []

    async def in_snapshot(
        self, caller: Caller, terms: list[str], use: Callable[[Corpus, VisibleDocs], T]
    ) -> T:
        """Call `use` with these terms' postings, and the documents of a caller's snapshot."""
        rev = View(self._journal.tables, caller).rev
        with self._keywords.keeping_from(rev):
            return await self._with_rebuild(partial(self._look, terms, caller, rev, use))

    async def _by_keyword(self, caller: Caller, request: Search, limit: int) -> Hits:
        query = Query(
            terms=list(dict.fromkeys(tokens.terms_of(request.query))),
            tags=documents.tag_markers(request.tags or ""),
            kind=request.kind,
            memories=caller.within(request.scope) if request.scope else None,
            limit=limit,
        )
        return await self._with_rebuild(partial(self._ranked, caller, query))

    async def _with_rebuild(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Make an attempt, and if the index turns out to be unusable, one more with a new index."""
        try:
            return await attempt()
        except IndexUnusable as error:
            log.warning("rebuilding the search index: %s", error)
            await self._keywords.reset()
            return await attempt()

    async def _ranked(self, caller: Caller, query: Query) -> Hits:
        with self._keywords.keeping_from(View(self._journal.tables, caller).rev):
            if caller.live and caller.session:
                searched = await self._journal.read(partial(_searched, caller))
            else:
                searched = _searched(caller, self._journal.tables)
            ranked = await self._look(
                query.terms + query.tags,
                caller,
                searched.rev,
                partial(rank_with_pending, query, searched),
                is_slow=bool(searched.pending),
            )
        best = []
        with self._journal.tables as tables:
            for hit in ranked.hits:
                if hit.part:
                    best.append((hit.score, searched.pending[hit.id]))
                elif record := checked_record(hit.id, caller, searched.rev, tables):
                    best.append((hit.score, record))
        locate = partial(tokens.occurrences, wanted=frozenset(ranked.weights))
        return Hits("fts5", best, ranked.total, ranked.weights, locate)

    async def _look(
        self,
        terms: list[str],
        caller: Caller,
        rev: int,
        use: Callable[[Corpus, VisibleDocs], T],
        *,
        is_slow: bool = False,
    ) -> T:
        """Use the index: on the event loop if that is quick, and otherwise on a worker thread."""
        async with self._keywords.at(rev) as index:
            look = partial(index.look, terms, caller, rev, use)
            if index.is_quick(terms) and not is_slow:
                return look()
            return await trio.to_thread.run_sync(look)


def _searched(caller: Caller, tables: Tables) -> Searched:
    view = View(tables, caller)
    touched = [ref for ref in view.pending if ref.memory in caller.memories]
    versions = (tables.versions.latest(ref, view.rev) for ref in touched)
    replaced = [version.id for version in versions if version]
    return Searched(view.rev, replaced, list(filter(None, map(view.pending.get, touched))))
