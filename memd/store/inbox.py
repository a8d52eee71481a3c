"""Changes that wait for the owner."""

from collections.abc import Iterator

import msgspec

from memd.records import Author, Change
from memd.store.base import Table, encode
from memd_client.wire.shapes import Reason


class Item(msgspec.Struct, frozen=True):
    """Each edit's `before` is the version that the owner is shown, and that approval replaces."""

    id: str
    reason: Reason
    why: str
    created_at: int
    author: Author
    change: Change


_decode_item = msgspec.json.Decoder(Item).decode


class Inbox(Table):
    def add(self, item: Item, fingerprint: bytes) -> None:
        self._run(
            "REPLACE INTO inbox (id, reason, created_at, fingerprint, item) VALUES (?, ?, ?, ?, ?)",
            *(item.id, item.reason, item.created_at, fingerprint, encode(item)),
        )

    def get(self, item_id: str) -> Item | None:
        data = self._value("SELECT item FROM inbox WHERE id = ?", item_id)
        return _decode_item(data) if data else None

    def with_fingerprint(self, fingerprint: bytes) -> Item | None:
        data = self._value("SELECT item FROM inbox WHERE fingerprint = ?", fingerprint)
        return _decode_item(data) if data else None

    def after(self, seq: int) -> Iterator[tuple[int, Item]]:
        rows = self._run("SELECT seq, item FROM inbox WHERE seq > ? ORDER BY seq", seq)
        return ((seq, _decode_item(data)) for seq, data in rows)

    def last_seq(self) -> int:
        return self._value("SELECT max(seq) FROM inbox") or 0

    def count(self) -> int:
        return int(self._value("SELECT count(*) FROM inbox"))

    def count_held(self) -> int:
        return int(self._value("SELECT count(*) FROM inbox WHERE reason != 'conflict'"))

    def oldest(self) -> int | None:
        created_at: int | None = self._value("SELECT min(created_at) FROM inbox")
        return created_at

    def remove(self, item_id: str) -> None:
        self._run("DELETE FROM inbox WHERE id = ?", item_id)
