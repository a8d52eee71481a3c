"""Keeping an index up with the journal.

Versions are only ever added, under rising ids. So an index's whole position is the id of the last
one that it was given, and catching up is reading the versions after that. A background task does so
shortly after each publish, and a search that needs them sooner does it itself.

The position comes with that version's fingerprint. If the journal no longer gives the same one, it
has been put back from a backup or swapped for another, and the index starts again.

An index keeps only the versions that the head or an open session sees, so its size and its speed
follow the live records and not their history.

Feeding has two locks. One task at a time reads a batch and has the index prepare it, which is the
slow part. Searches go on meanwhile, and wait only while the prepared batch is added.
"""

import logging
from bisect import bisect_left
from collections.abc import (
    AsyncIterator,
    Awaitable,
    Callable,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
)
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import trio

from memd.store.index_file import IndexUnusable, Lifetime, Position, reporting
from memd.store.journal import Journal
from memd.store.tables import Tables
from memd.store.versions import Version
from memd.wakeup import Wakeup
from memd_client.errors import MemdError

log = logging.getLogger(__name__)

_REMOVALS_AT_ONCE = 500
# Publishes come in bursts, which are quicker to index together.
_GATHER_SECONDS = 0.25


class Index(Protocol):
    """What a follower needs of an index. These calls block, and may raise IndexUnusable."""

    # How many versions to give `prepare` at once, and how much text ends a batch sooner.
    batch_size: int
    batch_chars: int

    def open(self, journal_identity: str) -> Position:
        """Open the index, and return its position. Another journal's is emptied."""

    def prepare(self, versions: Sequence[Version]) -> Any:
        """Work out what to store for some new versions. A search may be using the index."""

    def add(self, prepared: Any, deaths: Mapping[int, int], position: Position) -> None:
        """Add prepared versions, record the revisions at which earlier ones died, and move on."""

    def dead(self) -> list[Lifetime]:
        """List the versions in the index that the head no longer has."""

    def remove(self, versions: Sequence[Version]) -> None:
        """Take these versions out."""

    def compact(self) -> None:
        """Free what is no longer needed. The index has caught up, and has been pruned."""

    def delete(self) -> None:
        """Close the index, and remove it from disk."""

    def close(self) -> None:
        """Close the index."""


AnyIndex = TypeVar("AnyIndex", bound=Index)
T = TypeVar("T")
# Gives the revisions that the open sessions read.
Snapshots = Callable[[], Iterable[int]]


class Retired(Exception):
    """The index has been closed for good, and another may now have its file."""


class _Wanted(NamedTuple):
    """The revisions that may still be searched: some snapshots, and all from one revision on."""

    snapshots: list[int]
    all_from: int

    def include(self, born: int, died: int) -> bool:
        """Return whether any of them sees a version that lived from `born` until `died`."""
        first = bisect_left(self.snapshots, born)
        seen_by_a_snapshot = first < len(self.snapshots) and self.snapshots[first] < died
        return seen_by_a_snapshot or died > self.all_from


class _Batch(NamedTuple):
    """The next versions to index, the deaths that they caused, and the position after them."""

    versions: list[Version]
    deaths: dict[int, int]
    position: Position


class Follower(Generic[AnyIndex]):
    """Feeds an index with the journal's versions, and lends it to one user at a time."""

    def __init__(self, journal: Journal, index: AnyIndex, snapshots: Snapshots) -> None:
        # Why the last attempt to catch up failed, if it did.
        self.problem: str | None = None
        self._snapshots = snapshots
        # The oldest revision that each search under way may need.
        self._searches: list[int] = []
        self._journal = journal
        self._index = index
        self._feeding = trio.Lock()
        self._lock = trio.Lock()
        # The id of the last version in the index, or None while it is closed.
        self._position: int | None = None
        self._is_retired = False
        self._behind = Wakeup()

    async def run(self) -> None:
        """Index each new version soon after it is published, until cancelled."""
        self._journal.after_commit.append(self._behind.set)
        try:
            while True:
                await self._catch_up()
                await self._behind.wait()
                await trio.sleep(_GATHER_SECONDS)
        finally:
            self._journal.after_commit.remove(self._behind.set)
            await self._close()

    def wake(self) -> None:
        """Have `run` try again to catch up."""
        self.problem = None
        self._behind.set()

    async def position(self) -> int:
        """Return the id of the last version that the index has been given."""
        await self._advance_to(0)
        return self._position or 0

    @contextmanager
    def keeping_from(self, rev: int) -> Iterator[None]:
        """Keep all that this revision and later ones see, for the length of the block."""
        self._searches.append(rev)
        try:
            yield
        finally:
            self._searches.remove(rev)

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

    async def with_rebuild(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Make an attempt, and if the index turns out to be unusable, one more with a new index."""
        try:
            return await attempt()
        except IndexUnusable as error:
            log.warning("rebuilding a search index: %s", error)
            with reporting():
                await self.reset()
            return await attempt()

    @asynccontextmanager
    async def taken_out(self) -> AsyncIterator[AnyIndex]:
        """Lend the index for any change. Afterwards it is opened afresh, and catches up."""
        async with self._exclusively():
            self._position = None
            yield self._index
        self.wake()

    async def reset(self) -> None:
        """Delete the index, and have it built again."""
        async with self.taken_out() as index:
            index.delete()

    async def retire(self) -> None:
        """Close the index for good, once `run` is cancelled. Later uses raise `Retired`."""
        self._is_retired = True
        await self._close()

    async def _close(self) -> None:
        with trio.CancelScope(shield=True):
            async with self._feeding, self._lock:
                self._position = None
                self._index.close()

    @asynccontextmanager
    async def _exclusively(self) -> AsyncIterator[None]:
        async with self._feeding, self._lock:
            if self._is_retired:
                raise Retired("the model has changed")
            yield

    async def _catch_up(self) -> None:
        """Index up to the head, and prune. After a failure, the next attempt starts afresh."""
        try:
            versions = self._journal.tables.versions
            await self._advance_to(versions.last_id(versions.head()))
            await self._prune()
            self.problem = None
        except (IndexUnusable, MemdError) as error:
            log.warning("can't update a search index: %s", error)
            async with self._exclusively():
                self._position, self.problem = None, str(error)
                with suppress(OSError):
                    self._index.delete()

    def _has_reached(self, version_id: int) -> bool:
        return self._position is not None and self._position >= version_id

    async def _advance_to(self, version_id: int) -> None:
        """Index a few versions at a time, so that searches of older snapshots go on meanwhile."""
        while not self._has_reached(version_id):
            if self._position is None:
                async with self._exclusively():
                    if self._position is None:
                        self._position = await self._journal.read(self._open)
                continue
            async with self._feeding:
                if self._position is None or self._position >= version_id:
                    continue
                if not await self._index_some(self._position):
                    # The versions that were wanted have been purged.
                    self._position = version_id

    async def _prune(self) -> None:
        """Remove the versions that nothing sees any more, a few at a time."""
        more = True
        while more:
            async with self._exclusively():
                job = partial(self._prune_some, self._wanted())
                more = self._position is not None and await self._journal.read(job)

    def _wanted(self) -> _Wanted:
        head = self._journal.tables.versions.head()
        return _Wanted(sorted(self._snapshots()), min([head, *self._searches]))

    async def _index_some(self, position: int) -> bool:
        """Add the next few versions, and return False if there were none."""
        batch = await self._journal.read(partial(self._batch_after, position, self._wanted()))
        if batch is None:
            return False
        prepared = await trio.to_thread.run_sync(self._index.prepare, batch.versions)
        async with self._lock:
            await trio.to_thread.run_sync(self._index.add, prepared, batch.deaths, batch.position)
            self._position = batch.position.version
        return True

    def _batch_after(self, position: int, wanted: _Wanted, tables: Tables) -> _Batch | None:
        versions, to_index, chars = [], [], 0
        for version in tables.versions.after(position, self._index.batch_size):
            versions.append(version)
            if version.record and wanted.include(version.born, version.died):
                to_index.append(version)
                if (chars := chars + len(version.record.text)) >= self._index.batch_chars:
                    break
        if not versions:
            return None
        last = versions[-1].id
        return _Batch(
            to_index,
            {v.previous: v.born for v in versions if v.previous},
            Position(last, tables.versions.fingerprint(last)),
        )

    def _prune_some(self, wanted: _Wanted, tables: Tables) -> bool:
        """Remove a few unwanted versions, and return whether there are more."""
        unwanted = [v.id for v in self._index.dead() if not wanted.include(v.born, v.died)]
        # One that isn't there has been purged, and the whole index is about to be reset.
        versions = list(filter(None, map(tables.versions.by_id, unwanted[:_REMOVALS_AT_ONCE])))
        if versions:
            self._index.remove(versions)
        more = bool(versions) and len(unwanted) > _REMOVALS_AT_ONCE
        if not more:
            self._index.compact()
        return more

    def _open(self, tables: Tables) -> int:
        identity = tables.meta.get("identity") or ""
        version, fingerprint = self._index.open(identity)
        if version and fingerprint != tables.versions.fingerprint(version):
            self._index.delete()
            version, _ = self._index.open(identity)
        return version
