"""The block in which `recall` gives records to a model."""

import re

from memd.config import Config
from memd.records import Note, Record, updated_at
from memd.rules import prompt
from memd_client.ids import SHORT_ID_CHARS
from memd_client.items import OWN_BLOCK, RECALL_CLOSE, RECALL_OPEN, tagged

_OWN_BLOCK = re.compile(OWN_BLOCK, re.DOTALL)
_INTRODUCTION = {
    "en": "From the user's long-term memory, as of each date:",
    "zh": "来自用户的长期记忆，以各条日期为准：",
}


def item(record: Record, text: str, config: Config) -> str:
    """Format an entry, or a passage of a note, with its date, its name and its tags."""
    date = updated_at(record)[:10]
    if isinstance(record, Note):
        title = tagged(record.tags, record.summary).strip()
        name = config.uri(record.memory, record.topic)
        return prompt.safe_item(f"{date} {name}: {title}".rstrip(": ") + f"\n{text}", config)
    name = f"entry {record.id[:SHORT_ID_CHARS]}"
    return prompt.safe_item(f"{date} {name}: {tagged(record.tags, text)}", config)


def render(items: list[str], config: Config) -> str:
    """Put items in a block. With none, there is no block."""
    if not items:
        return ""
    return "\n".join([RECALL_OPEN, _INTRODUCTION[config.language()], *items, RECALL_CLOSE])


def without_blocks(text: str) -> str:
    """Take memd's own blocks out of a prompt that quotes them, or they would recall themselves."""
    return _OWN_BLOCK.sub(" ", text)
