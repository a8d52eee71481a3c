"""What every group of queries shares."""

import sqlite3
from collections.abc import Sequence
from typing import Any

import msgspec

from memd.records import Record

# The revision at which a version that is still the head "dies". schema.sql spells it out.
NEVER = 2**53

encode = msgspec.json.encode
decode_record = msgspec.json.Decoder(Record).decode


class Table:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def _run(self, sql: str, *values: object) -> sqlite3.Cursor:
        return self._db.execute(sql, values)

    def _row(self, sql: str, *values: object) -> Any:
        return self._db.execute(sql, values).fetchone()

    def _value(self, sql: str, *values: object) -> Any:
        row = self._db.execute(sql, values).fetchone()
        return None if row is None else row[0]


def placeholders(values: Sequence[object]) -> str:
    return ",".join("?" * len(values))
