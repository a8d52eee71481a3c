"""Finding the files that an instruction file includes with `@path`."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

_INCLUDE = re.compile(r"(?<!\S)@([\w./~-]{1,400})")
_FENCES = ("```", "~~~")


def included_by(file: Path, text: str) -> Iterator[Path]:
    """Yield the paths after `@` that are files, or are named like Markdown. Code has none."""
    in_fence = False
    for line in text.splitlines():
        in_fence ^= line.lstrip().startswith(_FENCES)
        outside_spans = "" if in_fence else " ".join(line.split("`")[::2])
        for written in _INCLUDE.findall(outside_spans):
            path = os.path.normpath(file.parent / os.path.expanduser(written.rstrip(".")))
            if os.path.isfile(path) or path.lower().endswith(".md"):
                yield Path(path)
