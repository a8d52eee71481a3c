"""Keeping the files and the head the same, in both directions.

One lock orders all of it. Long work takes the lock a few files at a time, so that one client's
import never keeps another's publish waiting.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial

import trio

from memd.markdown import layout
from memd.mirror import write_files
from memd.mirror.apply_edits import take_in
from memd.mirror.folder import Folder
from memd.mirror.read_edits import Survey
from memd.mirror.watch import Watch
from memd.records import GLOBAL
from memd.store.database import LOST
from memd.store.files import FileRef
from memd.store.tables import Tables
from memd.transactions.context import Context
from memd.wakeup import Wakeup
from memd_client.errors import DiskError, MemdError

log = logging.getLogger(__name__)

_FILES_AT_ONCE = 100
_SHARD_WEIGHT = 12
_ATTEMPTS = 4
# Editors save in several steps, and mm tools write two files.
_SETTLE_SECONDS = 0.1
_RETRY_SECONDS = 2


class Mirror:
    def __init__(self, context: Context, folder: Folder, watch: Watch) -> None:
        self._context = context
        self._journal = context.journal
        self._folder = folder
        self._watch = watch
        self._lock = trio.Lock()
        self._bell = Wakeup()
        # Counted, so that a file which changes again while it is being read isn't forgotten.
        self._noticed: Counter[FileRef] = Counter()
        self._to_scan: set[str] = set()
        self._failing = False

    async def start(self) -> None:
        """Finish what the last run left undone. Only a new journal must wait for the archive."""
        await self.discover_workspaces()
        memories = self._memories()
        for memory in memories:
            self._watch.add(memory)
        await self.catch_up(memories)
        if self._journal.tables.meta.get("built"):
            self._to_scan.update(memories)
        else:
            for memory in memories:
                await self._scan(memory)
            await self._journal.write(partial(_finish_building, self._context.now()))
        await self.flush(self._journal.tables.files.unwritten())
        self._bell.ring()

    async def run(self) -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._work)
            while True:
                await self._watch.wait()
                self._poll()

    async def discover_workspaces(self) -> None:
        """Learn of workspace folders that came from a backup, or from another machine."""
        for memory in self._folder.workspaces():
            if memory not in self._context.workspaces.places:
                with suppress(MemdError):
                    await self._take_in(memory, [layout.WORKSPACE_FILE])
                    if memory not in self._context.workspaces.places:
                        self._context.workspaces.adopt(memory, [], [])

    async def catch_up(self, memories: Iterable[str]) -> None:
        """Take in every finished edit to these memories' files outside the archive."""
        self._poll()
        for memory in memories:
            noticed = [file.path for file in self._urgent() if file.memory == memory]
            # With the disk full, reads go on from what is known, and the edit stays in its file.
            with suppress(MemdError):
                await self._take_in(memory, {*noticed, *self._differing(memory)})

    async def settle(self) -> None:
        """The quick form of `catch_up`: only the edits that the watch has reported."""
        self._poll()
        if self._noticed:
            await self.catch_up({file.memory for file in self._urgent()})

    async def flush(self, files: Iterable[FileRef], retry: Iterable[str] = ()) -> list[str]:
        """Write these files, and those of `retry` that failed before. Gives the ones left."""
        tables = self._journal.tables
        wanted = dict.fromkeys(files)
        if self._failing:
            wanted |= {file: None for file in tables.files.unwritten() if file.memory in retry}
        left: list[FileRef] = []
        for memory, paths in _by_memory(wanted).items():
            for chunk in _chunks(paths):
                try:
                    await self._write_out(memory, chunk)
                    # One that only a later publish has put behind is that publish's to write.
                    left += filter(tables.files.has_failed, self._unwritten(memory, chunk))
                except MemdError:
                    left += self._unwritten(memory, chunk)
        if left:
            self._failing = True
            self._bell.ring()
        return [str(file) for file in left]

    def _memories(self) -> list[str]:
        return [GLOBAL, *self._context.workspaces.places]

    def _poll(self) -> None:
        files, memories = self._watch.poll()
        if files or memories:
            self._noticed.update(files)
            self._to_scan |= memories
            self._bell.ring()

    def _urgent(self) -> list[FileRef]:
        few = len(self._noticed) <= _FILES_AT_ONCE
        return [file for file in self._noticed if few or not layout.is_archive(file.path)]

    async def _work(self) -> None:
        while True:
            await self._bell.wait()
            await trio.sleep(_SETTLE_SECONDS)
            if not await self._do_what_waits() or not self._watch.is_reliable:
                await trio.sleep(_RETRY_SECONDS)
                self._bell.ring()

    async def _do_what_waits(self) -> bool:
        """False if something failed that is worth trying again."""
        files = self._journal.tables.files
        try:
            if self._to_scan or not self._watch.is_reliable:
                await self.discover_workspaces()
            for memory, paths in _by_memory(self._noticed).items():
                await self._take_in(memory, paths)
            for memory in list(self._to_scan) if self._watch.is_reliable else self._memories():
                await self._scan(memory)
        except MemdError as error:
            log.warning("can't take in hand edits yet: %s", error)
            return False
        if not self._failing:
            return True
        self._failing = False
        # A file that can't be understood is tried again when it changes, and not before.
        worth_trying = [file for file in files.unwritten() if not files.get(file).problem]
        return not await self.flush(worth_trying)

    async def _scan(self, memory: str) -> None:
        self._to_scan.discard(memory)
        self._watch.add(memory)
        try:
            archive = await self._journal.read(partial(self._differing_in_archive, memory))
            await self._take_in(memory, [*self._differing(memory), *archive])
        except MemdError:
            self._to_scan.add(memory)
            raise

    def _differing(self, memory: str) -> list[str]:
        known = self._journal.tables.files.active_signatures(memory)
        paths = {layout.INDEX, *layout.TRACK_FILES.values(), *known}
        paths.update(self._folder.markdown_in(memory, "memories"))
        if memory:
            paths.add(layout.WORKSPACE_FILE)
        return [p for p in paths if self._folder.signature(FileRef(memory, p)) != known.get(p)]

    def _differing_in_archive(self, memory: str, tables: Tables) -> list[str]:
        listings = (self._folder.markdown_in(memory, name) for name in layout.ARCHIVE_FOLDERS)
        unknown = {path for listing in listings for path in listing}
        differing = []
        for path, signature in tables.files.archive_signatures(memory):
            unknown.discard(path)
            if self._folder.signature(FileRef(memory, path)) != signature:
                differing.append(path)
        return [*differing, *unknown]

    async def _take_in(self, memory: str, paths: Iterable[str]) -> None:
        for chunk in _chunks(paths):
            async with self._lock:
                to_write = await self._survey(memory, chunk)
            await self.flush(to_write)

    async def _survey(self, memory: str, paths: list[str]) -> list[FileRef]:
        files = (FileRef(memory, path) for path in paths)
        covered = Counter({file: self._noticed[file] for file in files})
        findings = await self._journal.read(
            lambda tables: Survey(self._context, self._folder, tables, memory).run(paths)
        )
        to_write = []
        if findings.states or findings.edits:
            to_write = await self._journal.write(lambda t: take_in(self._context, t, findings))
            # A file that has been mended may have writes waiting for it.
            mended = (state.file for state in findings.states if not state.problem)
            to_write += filter(self._journal.tables.files.is_unwritten, mended)
        if findings.places is not None:
            self._context.workspaces.adopt(memory, findings.places, self._folder.workspaces())
        for file, count in covered.items():
            if self._noticed[file] == count:
                del self._noticed[file]
        return to_write

    async def _write_out(self, memory: str, paths: list[str]) -> None:
        if not self._unwritten(memory, paths):
            return
        async with self._lock:
            for _ in range(_ATTEMPTS):
                if not self._unwritten(memory, paths):
                    return
                intent = await self._journal.write(
                    lambda tables: write_files.intend(self._context, tables, memory, paths)
                )
                stale = intent.unsure
                if intent.writes:
                    outcome = await trio.to_thread.run_sync(
                        write_files.carry_out, self._folder, intent
                    )
                    done = partial(write_files.record, intent=intent, outcome=outcome)
                    await self._journal.write(done, synced=False)
                    stale = outcome.changed
                if not stale:
                    return
                await self._survey(memory, [file.path for file in stale])
            raise DiskError("the files keep changing")

    def _unwritten(self, memory: str, paths: list[str]) -> list[FileRef]:
        files = (FileRef(memory, path) for path in paths)
        return list(filter(self._journal.tables.files.is_unwritten, files))


def _finish_building(now: int, tables: Tables) -> None:
    tables.meta.set("built", str(now))
    if tables.versions.head() and not tables.meta.get("notice"):
        notice = (
            "there was no database, so one was built from the Markdown; "
            f"if there had been one before, its {LOST} were lost"
        )
        tables.meta.set("notice", notice)


def _by_memory(files: Iterable[FileRef]) -> dict[str, list[str]]:
    grouped = defaultdict(list)
    for memory, path in files:
        grouped[memory].append(path)
    return grouped


def _chunks(paths: Iterable[str]) -> Iterator[list[str]]:
    """The last chunk has all the files outside the archive, since they depend on each other."""
    paths = sorted(set(paths))
    chunk: list[str] = []
    weight = 0
    for path in filter(layout.is_archive, paths):
        if weight >= _FILES_AT_ONCE:
            yield chunk
            chunk, weight = [], 0
        chunk.append(path)
        weight += _SHARD_WEIGHT if layout.holds_entries(path) else 1
    if chunk := chunk + [path for path in paths if not layout.is_archive(path)]:
        yield chunk
