"""The owner's changes to a record of either kind, in any workspace.

Each is a change to the version that the owner was shown, so a later change is merged or refused,
and never overwritten.
"""

from typing import Any

from memd_client import MemdError, Session
from memd_client.wire.shapes import StoredRecord


def rewrite(session: Session, record: StoredRecord, text: str, **fields: Any) -> None:
    """Give a record a new text, and any other fields."""
    if record.kind == "note":
        session.write(record.name, text, base_rev=record.rev, **fields)
    else:
        session.replace_entry(None, None, record.name, text, base_rev=record.rev, **fields)


def set_fields(session: Session, record: StoredRecord, **fields: Any) -> str:
    """Change some of a record's fields, or move it, and return the name that it then has."""
    if record.kind == "note":
        return session.edit(record.name, base_rev=record.rev, **fields).uri
    return session.edit_entry(record.name, base_rev=record.rev, **fields).entry.id


def delete(session: Session, record: StoredRecord) -> None:
    """Delete a record. Its history stays."""
    if record.kind == "note":
        session.delete(record.name, base_rev=record.rev)
    else:
        session.remove_entry(None, None, record.name, record.rev)


def merge(session: Session, pair: list[StoredRecord], text: str) -> None:
    """Give the first of two records this text and the fields of both, in the place of the second.

    A second note stays in the archive, so that its URI still works.
    """
    first, second = pair
    fields = {
        name: list(dict.fromkeys([*getattr(first, name), *getattr(second, name)]))
        for name in ("tags", "cues", "paths", "commands")
    }
    # The second makes way for what the first gains, but isn't removed until that is safe.
    set_fields(session, second, archived=True)
    try:
        rewrite(session, first, text, pinned=first.pinned or second.pinned, **fields)
        if second.kind == "entry":
            delete(session, second)
    except MemdError:
        set_fields(session, second, archived=second.archived)
        raise
