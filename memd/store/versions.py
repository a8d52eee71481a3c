"""Every published version of every record, and the revisions that made them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from msgspec import Struct, json

from memd.records import Author, Note, Record, Ref
from memd.rules.budgets import Pool, Size, cost, pool_of
from memd.store.base import NEVER, Table, decode_record, encode, placeholders, remembered
from memd_client.wire.shapes import Kind

_COLUMNS = "id, born, previous, memory, kind, key, record"
_NOTE_OR_EARLIER = (
    "SELECT memory, born, record FROM versions WHERE kind = 'note' AND key = ? "
    "AND (memory, born) <= (?, ?) ORDER BY memory DESC, born DESC LIMIT 1"
)
_decode_note = json.Decoder(Note).decode


class Version(Struct):
    """What one revision made of one record. A deletion has no record."""

    id: int
    born: int
    previous: int | None
    ref: Ref
    record: Record | None


class RevisionInfo(NamedTuple):
    ts: int
    author: Author


def _version(row: Sequence[Any]) -> Version:
    return Version(row[0], row[1], row[2], Ref(*row[3:6]), row[6] and decode_record(row[6]))


class Versions(Table):
    @remembered
    def head(self) -> int:
        return self._value("SELECT max(rev) FROM revisions") or 0

    def latest(self, ref: Ref, rev: int = NEVER) -> Version | None:
        """The newest version at a revision, which may be a deletion."""
        row = self._row(
            "SELECT id, born, previous, record FROM versions "
            "WHERE memory = ? AND kind = ? AND key = ? AND born <= ? ORDER BY born DESC LIMIT 1",
            *ref,
            rev,
        )
        return row and Version(row[0], row[1], row[2], ref, row[3] and decode_record(row[3]))

    def note(self, topic: str, memories: Sequence[str], rev: int) -> tuple[int, Note] | None:
        """A note from the first of a session's memories that has it, and the revision that made it.

        This is the commonest call of all. The global memory sorts first, so a look in a workspace
        that lacks the topic mostly lands on the global note, and needs no second one.
        """
        for memory in memories:
            if (row := self._row(_NOTE_OR_EARLIER, topic, memory, rev)) is None:
                break
            found_in, born, record = row
            if record and born <= rev and found_in in memories:
                return born, _decode_note(record)
        return None

    def record(self, ref: Ref, rev: int = NEVER) -> Record | None:
        version = self.latest(ref, rev)
        return version.record if version else None

    def record_by_id(self, version_id: int | None) -> Record | None:
        data = self._value("SELECT record FROM versions WHERE id = ?", version_id)
        return decode_record(data) if data else None

    def before(self, version: Version) -> Record | None:
        """The record that a version took the place of."""
        return self.record_by_id(version.previous)

    def shelf(self, memory: str, kind: Kind, archived: bool, rev: int) -> Iterator[Record]:
        rows = self._run(
            "SELECT record FROM versions INDEXED BY versions_by_shelf "
            "WHERE memory = ? AND kind = ? AND archived = ? AND died > ? AND born <= ?",
            *(memory, kind, archived, rev, rev),
        )
        return (decode_record(record) for (record,) in rows)

    def archived_notes(self, memories: Sequence[str], rev: int, start: str) -> Iterator[Record]:
        """In order of topic and then memory, from the topic `start` on."""
        rows = self._run(
            "SELECT record FROM versions INDEXED BY versions_by_key WHERE kind = 'note' "
            f"AND key >= ? AND memory IN ({placeholders(memories)}) AND born <= ? AND died > ? "
            "AND archived ORDER BY key, memory",
            *(start, *memories, rev, rev),
        )
        return (decode_record(record) for (record,) in rows)

    def in_file(self, memory: str, path: str) -> list[Record]:
        rows = self._run(
            f"SELECT record FROM versions WHERE memory = ? AND file = ? AND died = {NEVER} "
            "ORDER BY id",
            *(memory, path),
        )
        return [decode_record(record) for (record,) in rows]

    def topics_like(self, ref: Ref) -> list[str]:
        """The head's topics that differ from this one in nothing but case."""
        rows = self._run(
            "SELECT key FROM versions INDEXED BY heads_by_topic WHERE memory = ? "
            f"AND key = ? COLLATE NOCASE AND died = {NEVER} AND kind = 'note'",
            *(ref.memory, ref.key),
        )
        return [key for (key,) in rows if key != ref.key]

    def neighbours(self, topic: str, memories: Sequence[str], rev: int) -> list[str]:
        """A few topics that sort just before this one, and a few just after."""
        return [
            key
            for side, order in (("<", "DESC"), (">", "ASC"))
            for (key,) in self._run(
                "SELECT key FROM versions INDEXED BY versions_by_key WHERE kind = 'note' AND "
                f"key {side} ? AND memory IN ({placeholders(memories)}) AND born <= ? AND died > ? "
                f"ORDER BY key {order} LIMIT 8",
                *(topic, *memories, rev, rev),
            )
        ]

    @remembered
    def used(self, pool: Pool) -> Size:
        row = self._row(
            "SELECT count(*), coalesce(sum(units), 0), coalesce(sum(bytes), 0) FROM versions "
            f"INDEXED BY heads_by_pool WHERE memory = ? AND pool = ? AND died = {NEVER}",
            *pool,
        )
        return Size(*row)

    def count(self, kind: Kind, archived: bool) -> int:
        sql = "SELECT count(*) FROM versions WHERE kind = ? AND archived = ? AND died = ?"
        return int(self._value(sql, kind, archived, NEVER))

    def has_any(self, memory: str) -> bool:
        return bool(self._value("SELECT 1 FROM versions WHERE memory = ? LIMIT 1", memory))

    def history(self, kind: Kind, key: str) -> list[Version]:
        """Every version with this key, in any memory, newest first."""
        sql = f"SELECT {_COLUMNS} FROM versions WHERE kind = ? AND key = ? ORDER BY id DESC"
        return [_version(row) for row in self._run(sql, kind, key)]

    def made_by(self, rev: int) -> list[Version]:
        sql = f"SELECT {_COLUMNS} FROM versions WHERE born = ? ORDER BY id"
        return [_version(row) for row in self._run(sql, rev)]

    def after(self, version_id: int, limit: int) -> list[Version]:
        sql = f"SELECT {_COLUMNS} FROM versions WHERE id > ? ORDER BY id LIMIT ?"
        return [_version(row) for row in self._run(sql, version_id, limit)]

    def last_id(self, rev: int) -> int:
        """The newest version that a snapshot at this revision could see."""
        sql = "SELECT id FROM versions WHERE born <= ? ORDER BY born DESC, id DESC LIMIT 1"
        return self._value(sql, rev) or 0

    def by_others(self, session: str, memories: Sequence[str], since: int) -> Iterator[Version]:
        """What anyone but this session has published after a revision, newest first."""
        rows = self._run(
            f"SELECT {_COLUMNS} FROM versions INDEXED BY versions_by_birth "
            f"JOIN revisions ON rev = born WHERE born > ? AND memory IN ({placeholders(memories)}) "
            "AND session IS NOT ? ORDER BY born DESC, id DESC",
            *(since, *memories, session),
        )
        return map(_version, rows)

    @remembered
    def revision(self, rev: int) -> RevisionInfo:
        ts, *author = self._row(
            "SELECT ts, agent, source, session FROM revisions WHERE rev = ?", rev
        )
        return RevisionInfo(ts, Author(*author))

    def revisions_of(self, session: str) -> list[int]:
        sql = "SELECT rev FROM revisions WHERE session = ? ORDER BY rev"
        return [rev for (rev,) in self._run(sql, session)]

    def is_undone(self, rev: int) -> bool:
        """An undo that has itself been undone doesn't count."""
        undone = False
        while rev := self._value("SELECT undone_by FROM revisions WHERE rev = ?", rev):
            undone = not undone
        return undone

    def mark_undone(self, revs: Iterable[int], by: int) -> None:
        sql = "UPDATE revisions SET undone_by = ?1 WHERE rev = ?2 AND rev < ?1"
        self._run_each(sql, ((by, rev) for rev in revs))

    def add_revision(
        self, ts: int, author: Author, records: Iterable[tuple[Ref, int | None, Record | None]]
    ) -> int:
        """Publish records, each in the place of the version whose id comes with it."""
        rev = self.head() + 1
        row = rev, ts, author.agent, author.source, author.session
        self._run("INSERT INTO revisions VALUES (?, ?, ?, ?, ?, NULL)", *row)
        self._run_each(
            "INSERT INTO versions (memory, kind, key, born, previous, died, archived, file, pool, "
            "units, bytes, record) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            ((*ref, rev, previous, *_columns(record, rev)) for ref, previous, record in records),
        )
        self._run(
            "UPDATE versions SET died = ?1 "
            f"WHERE id IN (SELECT previous FROM versions WHERE born = ?1) AND died = {NEVER}",
            rev,
        )
        return rev

    def erase(self, ref: Ref) -> int:
        sql = "DELETE FROM versions WHERE memory = ? AND kind = ? AND key = ?"
        return self._run(sql, *ref).rowcount


def _columns(record: Record | None, rev: int) -> tuple[object, ...]:
    if record is None:
        return rev, None, None, None, None, None, None
    pool = pool_of(record)
    size = cost(record) if pool else Size()
    file = None if isinstance(record, Note) and record.foreign_file else record.file
    return NEVER, record.archived, file, pool and pool.name, size.units, size.bytes, encode(record)
