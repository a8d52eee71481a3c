"""Keeping the search index in step with the journal, and ranking over it."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from contextlib import closing

import numpy as np
import trio

from memd.ranking import tokens
from memd.ranking.bm25 import Part, Query, Ranked, rank
from memd.ranking.corpus import OFFSET_BITS, Corpus, Row
from memd.records import Entry, Note, Record
from memd.store.journal import Journal
from memd.store.postings import IndexUnusable, PostingsFile
from memd.store.tables import Tables
from memd.transactions.view import Caller
from memd.wakeup import Wakeup
from memd_client.errors import MemdError

log = logging.getLogger(__name__)

_VERSIONS_AT_ONCE = 500
# Up to this many postings, ranking takes less time than handing it to a thread is worth.
_QUICK_POSTINGS = 300_000
# Publishes come in bursts, and a search that needs them sooner indexes them itself.
_GATHER_SECONDS = 0.25


class Finder:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._file = PostingsFile(journal.path.with_name("search.db"))
        self._lock = trio.Lock()
        # The last version that the file holds, or None while it is closed.
        self._indexed: int | None = None
        # Loaded by the first search, and from then on extended with the file.
        self._corpus: Corpus | None = None
        self._published = Wakeup()
        journal.after_commit.append(self._published.ring)

    async def run(self) -> None:
        with closing(self._file):
            while True:
                try:
                    versions = self._journal.tables.versions
                    await self._index_up_to(versions.last_id(versions.head()))
                except (IndexUnusable, MemdError) as error:
                    log.warning("can't update the search index: %s", error)
                    await self.reset()
                await self._published.wait()
                await trio.sleep(_GATHER_SECONDS)

    async def reset(self) -> None:
        async with self._lock:
            self._indexed = self._corpus = None
            self._file.delete()

    async def rank(
        self, query: Query, caller: Caller, rev: int, hidden: list[int], pending: Sequence[Record]
    ) -> Ranked:
        """Rank a revision, less its `hidden` versions, plus `pending` records as a second part.

        Raises IndexUnusable if even a rebuilt index won't do.
        """

        def work() -> Ranked:
            corpus = self._loaded_with(query)
            sight = corpus.sight(rev, caller.memories, caller.agent_key)
            if hidden:
                mask = sight.mask.copy()
                mask[hidden] = False
                sight = corpus.sight_of(mask)
            try:
                return rank(query, [Part(corpus, sight), *_pending_parts(pending, query)])
            finally:
                corpus.trim()

        async def attempt() -> Ranked:
            needed = self._journal.tables.versions.last_id(rev)
            while True:
                await self._index_up_to(needed)
                async with self._lock:
                    # Unless a purge has just reset it.
                    if self._indexed is not None and self._indexed >= needed:
                        quick = not pending and self._is_quick(query)
                        return work() if quick else await trio.to_thread.run_sync(work)

        try:
            return await attempt()
        except IndexUnusable as error:
            log.warning("rebuilding the search index: %s", error)
            await self.reset()
            return await attempt()

    async def _index_up_to(self, version_id: int) -> None:
        """A few at a time, so that searches of older snapshots go on during an import."""
        while self._indexed is None or self._indexed < version_id:
            async with self._lock:
                if not await self._journal.read(self._index_some):
                    self._indexed = max(self._indexed or 0, version_id)

    def _index_some(self, tables: Tables) -> bool:
        if self._indexed is None:
            stamp = f"{tables.meta.get('identity')} {tokens.VERSION}"
            if (held := self._file.open(stamp)) > tables.versions.last_id(tables.versions.head()):
                # The journal has been put back from a backup.
                self._file.delete()
                held = self._file.open(stamp)
            self._indexed = held
        versions = tables.versions.after(self._indexed, _VERSIONS_AT_ONCE)
        if not versions:
            return False
        documents = {v.id: tokens.document_of(v.record) for v in versions if v.record}
        rows = [_row(v.id, v.previous, v.born, v.record, documents.get(v.id)) for v in versions]
        self._file.add(rows, ((n, " ".join(document.terms)) for n, document in documents.items()))
        self._indexed = versions[-1].id
        if self._corpus is not None:
            self._corpus.add_rows(rows)
            self._corpus.add_terms(documents)
            self._corpus.trim()
        return True

    def _is_quick(self, query: Query) -> bool:
        if self._corpus is None:
            return False
        found = list(map(self._corpus.postings, query.terms + query.tags))
        return None not in found and sum(len(p.docs) for p in found if p) <= _QUICK_POSTINGS

    def _loaded_with(self, query: Query) -> Corpus:
        if self._corpus is None:
            corpus = Corpus()
            for rows in self._file.rows():
                corpus.add_rows(list(map(Row._make, rows)))
            self._corpus = corpus
        for term in query.terms + query.tags:
            if self._corpus.postings(term) is None:
                listed = self._file.occurrences(term, OFFSET_BITS)
                self._corpus.add_occurrences(term, np.fromstring(listed, np.int64, sep=","))
        return self._corpus


def _row(
    number: int,
    previous: int | None,
    born: int,
    record: Record | None,
    document: tokens.Document | None,
) -> Row:
    if record is None or document is None:
        return Row(number, previous, born)
    agent_key = record.agent_key if isinstance(record, Entry) else ""
    topic = record.topic if isinstance(record, Note) else None
    places = document.topic_end, document.body_start, len(document.terms)
    return Row(number, previous, born, record.memory, agent_key, topic, *places)


def _pending_parts(records: Sequence[Record], query: Query) -> list[Part]:
    """A corpus of their own, in which the first record is document 1."""
    if not records:
        return []
    corpus = Corpus()
    documents = dict(enumerate(map(tokens.document_of, records), 1))
    corpus.add_rows([_row(n, None, 0, records[n - 1], doc) for n, doc in documents.items()])
    for term in query.terms + query.tags:
        corpus.add_occurrences(term, np.zeros(0, np.int64))
    corpus.add_terms(documents)
    return [Part(corpus, corpus.sight_of(corpus.audience > 0))]
