"""Searching for substrings, which the keyword index's terms can't rank."""

from functools import partial

from memd.markdown.fields import clean_tags
from memd.ranking import scan
from memd.search.follower import Follower
from memd.search.hits import Hits
from memd.search.keyword import KeywordIndex
from memd.store.journal import Journal
from memd.store.tables import Tables
from memd.transactions.view import Caller, View
from memd_client.wire.requests import Search


class Scanner:
    """Finds the records that contain a query, or any of its words."""

    def __init__(self, journal: Journal, keywords: Follower[KeywordIndex]) -> None:
        self._journal = journal
        self._keywords = keywords

    async def scan(self, caller: Caller, request: Search, limit: int) -> Hits:
        """Read every record that a caller sees. This needs no index."""
        return await self._journal.read(partial(_scan, caller, request, limit))

    async def find(self, caller: Caller, request: Search, limit: int) -> Hits:
        """Give what `scan` gives, for a query in which keyword search has found nothing."""
        return await self.scan(caller, request, limit)


def _scan(caller: Caller, request: Search, limit: int, tables: Tables) -> Hits:
    records = View(tables, caller).everything(caller.within(request.scope), request.kind)
    needles = scan.needles_of(request.query)
    best, total = scan.scan(needles, clean_tags(request.tags or ""), records, limit)
    return Hits("scan", best, total, needles, partial(scan.occurrences, needles=needles))
