"""Reading and saving a settings file's exact text."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memctl.errors import Failure


def read_settings(path: Path) -> str:
    """Return a file's exact text, or "" if there is no such file."""
    with refusals_about(path):
        return path.read_bytes().decode() if path.exists() else ""


@contextmanager
def refusals_about(path: Path) -> Iterator[None]:
    """Turn a ValueError, which is how an editor refuses a text, into a Failure naming the file."""
    try:
        yield
    except (ValueError, RecursionError) as error:
        raise Failure(f"can't use {path}: {error}; nothing changed, so mend it first") from None


def save_settings(path: Path, text: str) -> None:
    """Replace a file's text atomically, or delete the file if the text is empty.

    A symbolic link is followed and kept, since settings often live in a repository of dotfiles.
    """
    if not text and not path.is_symlink():
        path.unlink()
        return
    real = path.resolve()
    real.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(
        dir=real.parent, prefix=f".{real.name}.", delete=False
    ) as file:
        try:
            file.write(text.encode(errors="surrogateescape"))
            file.flush()
            os.fsync(file.fileno())
            if real.exists():
                shutil.copymode(real, file.name)
            os.replace(file.name, real)
        except OSError:
            os.unlink(file.name)
            raise
