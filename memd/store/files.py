"""What each file last held, and which files are behind the head."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

from memd.markdown import layout
from memd.store.base import Table, encode, remembered


class FileRef(NamedTuple):
    memory: str
    path: str

    def __str__(self) -> str:
        """The path from the root."""
        return f"workspaces/{self.memory}/{self.path}" if self.memory else self.path


class Problem(msgspec.Struct, frozen=True):
    code: str
    message: str
    line: int | None = None


class FileState(msgspec.Struct, frozen=True):
    file: FileRef
    # From stat, to tell cheaply that a file hasn't changed.
    signature: str | None = None
    # The hash of the last bytes that were understood, and their text.
    digest: bytes | None = None
    text: str | None = None
    problem: Problem | None = None
    # What memd was about to write ("" to remove the file). After a crash, this is how it tells
    # its own write from a hand edit.
    wanted: str | None = None


class Files(Table):
    def get(self, file: FileRef) -> FileState:
        row = self._row(
            "SELECT signature, digest, text, problem, wanted FROM files "
            "WHERE memory = ? AND path = ?",
            *file,
        )
        if row is None:
            return FileState(file)
        signature, digest, text, problem, wanted = row
        problem = problem and msgspec.json.decode(problem, type=Problem)
        return FileState(file, signature, digest, text, problem, wanted)

    def save(self, state: FileState) -> None:
        if state == FileState(state.file):
            self._run("DELETE FROM files WHERE memory = ? AND path = ?", *state.file)
        else:
            self._run(
                "REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?)",
                *(*state.file, state.signature, state.digest),
                *(state.problem and encode(state.problem), state.wanted, state.text),
            )

    def active_signatures(self, memory: str) -> dict[str, str | None]:
        return dict(
            self._run(
                "SELECT path, signature FROM files INDEXED BY active_files "
                "WHERE memory = ? AND path NOT GLOB 'archive/*'",
                memory,
            )
        )

    def archive_signatures(self, memory: str) -> Iterator[tuple[str, str | None]]:
        return self._run(
            "SELECT path, signature FROM files WHERE memory = ? AND path GLOB 'archive/*'", memory
        )

    @remembered
    def index_text(self, memory: str) -> str | None:
        return self.get(FileRef(memory, layout.INDEX)).text

    @remembered
    def problems(self, memory: str) -> dict[str, Problem]:
        rows = self._run(
            "SELECT path, problem FROM files INDEXED BY problem_files "
            "WHERE memory = ? AND problem IS NOT NULL",
            memory,
        )
        return {path: msgspec.json.decode(problem, type=Problem) for path, problem in rows}

    def mark_unwritten(self, files: Iterable[FileRef], rev: int) -> None:
        self._run_each(
            "INSERT INTO unwritten VALUES (?, ?, ?3, NULL) "
            "ON CONFLICT (memory, path) DO UPDATE SET rev = ?3",
            ((*file, rev) for file in files),
        )

    def mark_written(self, file: FileRef, rev: int) -> None:
        """The file now shows this revision. It stays unwritten if a later one has changed it."""
        self._run("DELETE FROM unwritten WHERE memory = ? AND path = ? AND rev <= ?", *file, rev)
        self._run("UPDATE unwritten SET error = NULL WHERE memory = ? AND path = ?", *file)

    def mark_failed(self, file: FileRef, error: str) -> None:
        self._run("UPDATE unwritten SET error = ? WHERE memory = ? AND path = ?", error, *file)

    def is_unwritten(self, file: FileRef) -> bool:
        return bool(self._value("SELECT 1 FROM unwritten WHERE memory = ? AND path = ?", *file))

    def has_failed(self, file: FileRef) -> bool:
        return bool(self._value("SELECT error FROM unwritten WHERE memory = ? AND path = ?", *file))

    def unwritten_outside_archive(self, memory: str) -> list[str]:
        rows = self._run(
            "SELECT path FROM unwritten WHERE memory = ?1 AND path < 'archive/' UNION ALL "
            "SELECT path FROM unwritten WHERE memory = ?1 AND path >= 'archive0'",
            memory,
        )
        return [path for (path,) in rows]

    def unwritten(self) -> dict[FileRef, str | None]:
        """Each file that is behind the head, with the reason if writing it has failed."""
        rows = self._run("SELECT memory, path, error FROM unwritten")
        return {FileRef(memory, path): error for memory, path, error in rows}
