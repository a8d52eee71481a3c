"""Lists stored text for a model, in the prompt or in a tool's result."""

import re

# Digest looks for these, so that memory read back from a log is not proposed again.
OPEN, CLOSE = "<memd-memory>", "</memd-memory>"

# A model reads a tag loosely, so this allows any case, and any spaces or punctuation inside it.
_TAG_START = re.compile(r"<(?=[^\w<\\]*+memd[^\w<]*+memory)", re.IGNORECASE)


def bullet(text: str) -> str:
    """Format text as one item, which can't start another, nor open or close the prompt's block.

    Every kind of line break becomes LF and an indent, and the block's tags get a backslash.
    """
    return "- " + "\n  ".join(_TAG_START.sub(r"<\\", f"{text}\n").splitlines())
