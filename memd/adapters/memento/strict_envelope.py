"""The export envelope with only the fields that dsh-memento's JSON Schema allows."""

import uuid
from itertools import product
from typing import get_args

from memd.adapters import envelope
from memd.adapters.memento import carrying
from memd.adapters.payloads import Record
from memd.rules.budgets import utf16_units
from memd_client.wire.shapes import Scope, Track, TrackUsage

id = "memento-json"
name = "dsh-memento's envelope"
description = (
    "For dsh-memento's `/memory import FILE`. It keeps each entry's track, scope, source and keys. "
    "That command ignores tags, so they go into the text too, as do paths and commands. Notes and "
    "archived records are left out, and pins and cues are lost."
)
version = "1"
import_formats = ["json"]
export_format = "json"

# There is no `detect`, because `memory-export-v1` recognises and reads every envelope.
adapt = envelope.adapt

_UNCHANGED = (
    "track",
    "scope",
    "workspaceKey",
    "agentKey",
    "version",
    "createdAt",
    "lastRecalled",
    "recallCount",
    "sessionId",
)


def export(records: list[Record]) -> Record:
    """Convert entries to an envelope. The caller completes it with `header`."""
    carrying.check_count(records)
    return {"plugin": "dsh-memento", "schema": envelope.id, "entries": list(map(_entry, records))}


def header(entries: list[Record], about_the_store: Record) -> Record:
    """Return the time, and the four budget rows that the schema asks for.

    A row has what the exported entries use, over all workspaces, and the store's limit.
    """
    limits = {(row.track, row.scope): row.limit for row in about_the_store["budgets"]}
    budgets = []
    for track, scope in product(get_args(Track), get_args(Scope)):
        texts = (e["text"] for e in entries if (e["track"], e["scope"]) == (track, scope))
        used = sum(map(utf16_units, texts))
        budgets.append(TrackUsage(track, scope, used, limits.get((track, scope), 0)))
    return {"exportedAt": about_the_store["exportedAt"], "budgets": budgets}


def _entry(record: Record) -> Record:
    # An entry that was written by hand may have any UUID, any times and no source.
    return {
        "id": str(uuid.UUID(record["id"], version=4)),
        "text": carrying.full_text(record),
        "tags": carrying.accepted_tags(record),
        "source": record["source"] or "memd",
        "updatedAt": max(record["updatedAt"], record["createdAt"]),
        **{field: record[field] for field in _UNCHANGED},
    }
