"""Keeping an index up with the journal.

Versions are only ever added, under rising ids. So an index's whole position is the id of the last
one that it holds, and catching up is reading the versions after that. A background task does so
shortly after each publish, and a search that needs them sooner does it itself.
"""

import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing
from typing import Generic, Protocol, TypeVar

import trio

from memd.store.journal import Journal
from memd.store.postings import IndexUnusable
from memd.store.tables import Tables
from memd.store.versions import Version
from memd.wakeup import Wakeup
from memd_client.errors import MemdError

log = logging.getLogger(__name__)

_VERSIONS_AT_ONCE = 500
# Publishes come in bursts, which are quicker to index together.
_GATHER_SECONDS = 0.25


class Index(Protocol):
    """What a follower needs of an index. These calls block, and may raise IndexUnusable."""

    def open(self, journal_identity: str) -> int:
        """Open the index, and return the id of its last version. Another journal's is emptied."""

    def add(self, versions: Sequence[Version]) -> None:
        """Add the versions that come next."""

    def delete(self) -> None:
        """Close the index, and remove it from disk."""

    def close(self) -> None:
        """Close the index."""


AnyIndex = TypeVar("AnyIndex", bound=Index)


class Follower(Generic[AnyIndex]):
    """Feeds an index with the journal's versions, and lends it to one user at a time."""

    def __init__(self, journal: Journal, index: AnyIndex) -> None:
        self._journal = journal
        self._index = index
        self._lock = trio.Lock()
        # The id of the last version in the index, or None while it is closed.
        self._position: int | None = None
        self._committed = Wakeup()
        journal.after_commit.append(self._committed.set)

    async def run(self) -> None:
        """Index each new version soon after it is published, until cancelled."""
        with closing(self._index):
            while True:
                try:
                    versions = self._journal.tables.versions
                    await self._advance_to(versions.last_id(versions.head()))
                except (IndexUnusable, MemdError) as error:
                    log.warning("can't update the search index: %s", error)
                    await self.reset()
                await self._committed.wait()
                await trio.sleep(_GATHER_SECONDS)

    @asynccontextmanager
    async def at(self, rev: int) -> AsyncIterator[AnyIndex]:
        """Wait until the index holds all that a revision sees, and lend it for the block."""
        needed = self._journal.tables.versions.last_id(rev)
        while True:
            await self._advance_to(needed)
            async with self._lock:
                # A purge may have reset it while this task waited for the lock.
                if self._has_reached(needed):
                    yield self._index
                    return

    async def reset(self) -> None:
        """Delete the index. It is built again when it is next needed."""
        async with self._lock:
            self._position = None
            self._index.delete()

    def _has_reached(self, version_id: int) -> bool:
        return self._position is not None and self._position >= version_id

    async def _advance_to(self, version_id: int) -> None:
        """Index a few versions at a time, so that searches of older snapshots go on meanwhile."""
        while not self._has_reached(version_id):
            async with self._lock:
                if not await self._journal.read(self._index_some):
                    # The versions that were wanted have been purged.
                    self._position = max(self._position or 0, version_id)

    def _index_some(self, tables: Tables) -> bool:
        """Add the next few versions, and return False if there were none."""
        if self._position is None:
            self._position = self._open(tables)
        versions = tables.versions.after(self._position, _VERSIONS_AT_ONCE)
        if versions:
            self._index.add(versions)
            self._position = versions[-1].id
        return bool(versions)

    def _open(self, tables: Tables) -> int:
        identity = tables.meta.get("identity") or ""
        position = self._index.open(identity)
        if position > tables.versions.last_id(tables.versions.head()):
            # The journal has been put back from a backup.
            self._index.delete()
            position = self._index.open(identity)
        return position
