"""What the journal keeps for sync. `memd/sync/__init__.py` says how it is used."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from memd.records import Record, Ref
from memd.store.base import Table, decode_record, encode
from memd.store.files import FileRef

# An older commit is of use only if the remote is wound back that far, and no base is safe too.
_COMMITS_KEPT = 200


class Tombstone(NamedTuple):
    """Says that a record was purged. It is `lifted` once the record has been written again."""

    id: str
    ref: Ref
    lifted: bool


class Sync(Table):
    """Queries over the recorded commits, the skipped records, arriving prose and tombstones."""

    def commits(self) -> list[str]:
        """List the recorded commits, newest first."""
        return [commit for (commit,) in self._run("SELECT id FROM sync_commits ORDER BY seq DESC")]

    def since(self, commit: str | None) -> int | None:
        """Return the revision up to which a commit has the local changes, if it is recorded."""
        rev: int | None = self._value("SELECT since FROM sync_commits WHERE id = ?", [commit])
        return rev

    def record_commit(self, commit: str, since: int) -> None:
        """Record a commit. One that is known keeps its place in the order."""
        self._run(
            "INSERT INTO sync_commits (id, since) VALUES (?1, ?2) "
            "ON CONFLICT (id) DO UPDATE SET since = ?2",
            [commit, since],
        )

    def record_tip(self, tip: str, since: int) -> None:
        """Record the tip that has been merged, and forget old commits.

        The tip itself stays, however many commits have been made on it and then refused.
        """
        self.record_commit(tip, since)
        self._run(
            "DELETE FROM sync_commits "
            "WHERE seq <= (SELECT max(seq) FROM sync_commits) - ? AND id != ?",
            [_COMMITS_KEPT, tip],
        )

    def skipped(self) -> dict[Ref, Record | None]:
        """Map each record that was passed over to the base that it keeps."""
        rows = self._run("SELECT memory, kind, key, base FROM sync_skipped")
        return {Ref(*ref): base and decode_record(base) for *ref, base in rows}

    def set_skipped(self, skipped: Mapping[Ref, Record | None]) -> None:
        """Replace the skipped records."""
        self._run("DELETE FROM sync_skipped")
        rows = ((*ref, base and encode(base)) for ref, base in skipped.items())
        self._run_each("INSERT INTO sync_skipped VALUES (?, ?, ?, ?)", rows)

    def prose(self, file: FileRef) -> tuple[str, str] | None:
        """Return a file's outline before and after the change that has arrived, if one has."""
        sql = "SELECT before, after FROM sync_prose WHERE memory = ? AND path = ?"
        change: tuple[str, str] | None = self._row(sql, file)
        return change

    def set_prose(self, file: FileRef, before: str, after: str) -> None:
        """Record a change to a file's outline, for when the file is next written."""
        self._run("REPLACE INTO sync_prose VALUES (?, ?, ?, ?)", [*file, before, after])

    def clear_prose(self, file: FileRef) -> None:
        """Forget a change to a file's outline, once it is written."""
        self._run("DELETE FROM sync_prose WHERE memory = ? AND path = ?", file)

    def tombstones(self) -> list[Tombstone]:
        """List every tombstone."""
        rows = self._run("SELECT id, memory, kind, key, lifted FROM tombstones")
        return [Tombstone(i, Ref(*ref), bool(lifted)) for i, *ref, lifted in rows]

    def save_tombstones(self, tombstones: Iterable[Tombstone]) -> None:
        """Store tombstones, in the place of any with the same ids."""
        rows = ((each.id, *each.ref, each.lifted) for each in tombstones)
        self._run_each("REPLACE INTO tombstones VALUES (?, ?, ?, ?, ?)", rows)

    def erase(self, ref: Ref) -> None:
        """Delete a skipped record's base, for a purge."""
        self._run("DELETE FROM sync_skipped WHERE memory = ? AND kind = ? AND key = ?", ref)
