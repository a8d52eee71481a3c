"""`memctl setup`: registering the bridge and the hooks with a harness."""

from difflib import unified_diff
from pathlib import Path
from typing import NamedTuple

from memctl import terminal
from memctl.command import YES, Context, command, flag, option
from memctl.errors import Failure
from memctl.harnesses.base import Harness, Registration
from memctl.harnesses.known import HARNESSES
from memctl.installation import command_line
from memctl.settings.files import read_settings, save_settings


class _Change(NamedTuple):
    """A settings file's text, before and after."""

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
    """Show how a harness's settings must change to add or remove memd, ask, and change them."""
    args = context.args
    harness = HARNESSES[args.harness]
    changes = _plan(context, harness)
    result = {
        "harness": args.harness,
        "changes": [{"path": str(c.path), "diff": c.diff()} for c in changes],
    }
    if not changes:
        state = "not set up" if args.remove else "already set up"
        context.show(result, [f"{args.harness} is {state}; nothing changed."])
        return
    if not args.json:
        for change in changes:
            print("\n".join(terminal.diff_lines(change.diff())))
    if args.dry_run:
        context.show(result, ["Nothing changed."])
        return
    context.confirm("Make these changes?")
    # A running harness rewrites its files at any time, so start again from what they hold now.
    for change in _plan(context, harness):
        save_settings(change.path, change.new)
    done = f"{args.harness} has memd from its next start. {harness.after_setup}".rstrip()
    context.show(result, ["Removed. Your memory is untouched." if args.remove else done])


def _plan(context: Context, harness: Harness) -> list[_Change]:
    changes = (_change(context, harness, registration) for registration in harness.registrations())
    return [change for change in changes if change.old != change.new]


def _change(context: Context, harness: Harness, registration: Registration) -> _Change:
    """Work out a file's new text, and check it by reading the registration back."""
    path, subcommand, editor = registration
    wanted = None
    if not context.args.remove:
        flags = ["--harness", harness.name] if subcommand == "hook" else []
        wanted = command_line("memctl", context.where, subcommand, *flags)
    with read_settings(path) as old:
        if editor.read(old) == wanted and wanted:
            return _Change(path, old, old)
    try:
        new = editor.add(old, wanted) if wanted else editor.remove(old)
        if editor.read(new) == wanted:
            return _Change(path, old, new)
        reason = "its layout is unusual"
    except ValueError as error:
        reason = str(error)
    raise Failure(f"can't edit {path} safely ({reason}), so nothing changed; edit it by hand")
