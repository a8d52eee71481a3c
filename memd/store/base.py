"""What every group of queries shares."""

import sqlite3
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any, TypeVar, cast

import msgspec

from memd.records import Record

Query = TypeVar("Query", bound=Callable[..., Any])

# The revision at which a version that is still the head "dies". schema.sql spells it out.
NEVER = 2**53

encode = msgspec.json.encode
decode_record = msgspec.json.Decoder(Record).decode


class Table:
    """Only the writer may remember answers, since only it knows when they go out of date."""

    def __init__(self, db: sqlite3.Connection, *, remembers: bool = False) -> None:
        self._db = db
        self._remembers = remembers
        self._answers: dict[object, Any] = {}

    def forget(self) -> None:
        self._answers.clear()

    def _run(self, sql: str, *values: object) -> sqlite3.Cursor:
        if not sql.startswith("SELECT"):
            self.forget()
        return self._db.execute(sql, values)

    def _run_each(self, sql: str, rows: Iterable[Sequence[object]]) -> sqlite3.Cursor:
        self.forget()
        return self._db.executemany(sql, rows)

    def _row(self, select: str, *values: object) -> Any:
        return self._db.execute(select, values).fetchone()

    def _value(self, select: str, *values: object) -> Any:
        row = self._db.execute(select, values).fetchone()
        return None if row is None else row[0]


def remembered(query: Query) -> Query:
    """For a query that every write asks. Its answer stands until its own class changes a row."""

    @wraps(query)
    def ask(table: Table, *arguments: object) -> Any:
        try:
            return table._answers[query, arguments]
        except KeyError:
            answer = query(table, *arguments)
        if table._remembers:
            table._answers[query, arguments] = answer
        return answer

    return cast(Query, ask)


def placeholders(values: Sequence[object]) -> str:
    return ",".join("?" * len(values))
