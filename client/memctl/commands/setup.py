"""`memctl setup`: registering the bridge and the hooks with a harness."""

import os
import shutil
import tempfile
from difflib import unified_diff
from pathlib import Path
from typing import NamedTuple

from memctl import terminal
from memctl.command import YES, Context, Failure, command, flag, option
from memctl.harnesses.known import HARNESSES
from memctl.harnesses.settings import Place, places_of, read_settings
from memctl.installation import command_line

_AFTERWARDS = {
    "codex": " Codex skips hooks until you trust them: start it once, and approve memd's."
}


class _Change(NamedTuple):
    path: Path
    old: str
    new: str

    def diff(self) -> str:
        old, new, name = self.old.splitlines(), self.new.splitlines(), str(self.path)
        return "\n".join(unified_diff(old, new, name, name, n=1, lineterm=""))


@command(
    "claude-code",
    option("harness", choices=HARNESSES),
    flag("--dry-run", "show the diff, and change nothing"),
    flag("--remove", "take memd out again"),
    YES,
)
def setup(context: Context) -> None:
    args = context.args
    changes = _plan(context)
    result = {
        "harness": args.harness,
        "changes": [{"path": str(c.path), "diff": c.diff()} for c in changes],
    }
    if not changes:
        state = "not set up" if args.remove else "already set up"
        context.show(result, [f"{args.harness} is {state}; nothing changed."])
        return
    if not args.json:
        print(*(line for c in changes for line in terminal.diff_lines(c.diff())), sep="\n")
    if args.dry_run:
        context.show(result, ["Nothing changed."])
        return
    context.confirm("Make these changes?")
    # A running harness rewrites its files at any time, so start again from what they hold now.
    for change in _plan(context):
        _save(change)
    done = f"{args.harness} has memd from its next start.{_AFTERWARDS.get(args.harness, '')}"
    context.show(result, ["Removed. Your memory is untouched." if args.remove else done])


def _plan(context: Context) -> list[_Change]:
    changes = (_change(context, place) for place in places_of(context.args.harness))
    return [change for change in changes if change.old != change.new]


def _change(context: Context, place: Place) -> _Change:
    path, subcommand, setting = place
    flags = ["--harness", context.args.harness] if subcommand == "hook" else []
    wanted = (
        None if context.args.remove else command_line("memctl", context.where, subcommand, *flags)
    )
    with read_settings(path) as old:
        if setting.read(old) == wanted and wanted:
            return _Change(path, old, old)
    try:
        new = setting.add(old, wanted) if wanted else setting.remove(old)
        if setting.read(new) == wanted:
            return _Change(path, old, new)
        reason = "its layout is unusual"
    except ValueError as error:
        reason = str(error)
    raise Failure(f"can't edit {path} safely ({reason}), so nothing changed; edit it by hand")


def _save(change: _Change) -> None:
    """Through any link, since settings often live in a repository of dotfiles."""
    if not change.new and not change.path.is_symlink():
        change.path.unlink()
        return
    real = change.path.resolve()
    real.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(
        dir=real.parent, prefix=f".{real.name}.", delete=False
    ) as file:
        try:
            file.write(change.new.encode(errors="surrogateescape"))
            file.flush()
            os.fsync(file.fileno())
            if real.exists():
                shutil.copymode(real, file.name)
            os.replace(file.name, real)
        except OSError:
            os.unlink(file.name)
            raise
