"""`memctl setup`: registering the bridge and the hooks with a harness."""

import os
import shutil
from difflib import unified_diff
from pathlib import Path
from typing import NamedTuple

from memctl import terminal
from memctl.command import YES, Context, command, flag, option
from memctl.errors import Failure
from memctl.harnesses.base import Harness, Registration
from memctl.harnesses.known import HARNESSES
from memctl.installation import command_line
from memctl.settings.files import read_settings, refusals_about, save_settings


class _Change(NamedTuple):
    """A settings file's text, before and after."""

    harness: Harness
    path: Path
    old: str
    new: str

    def diff(self) -> str:
        old, new, name = self.old.splitlines(), self.new.splitlines(), str(self.path)
        return "\n".join(unified_diff(old, new, name, name, n=1, lineterm=""))


@command(
    "claude-code",
    option("harness", choices=HARNESSES, nargs="?"),
    flag("--all", "every harness that is installed"),
    flag("--no-allow", "don't let memd's tools run unasked; headless runs then can't use them"),
    flag("--dry-run", "show the diff, and change nothing"),
    flag("--remove", "take memd out again"),
    YES,
)
def setup(context: Context) -> None:
    """Show how a harness's settings must change to add or remove memd, ask, and change them."""
    args = context.args
    harnesses = _chosen(context)
    changes = _plan(context, harnesses)
    result = {
        "harness": args.harness,
        "harnesses": [harness.name for harness in harnesses],
        "changes": [{"path": str(c.path), "diff": c.diff()} for c in changes],
    }
    if changes:
        if not args.json:
            for change in changes:
                print("\n".join(terminal.diff_lines(change.diff())))
        if args.dry_run:
            context.show(result, ["Nothing changed."])
            return
        context.confirm("Make these changes?")
        # A running harness rewrites its files at any time, so start again from what they hold now.
        for change in _plan(context, harnesses):
            save_settings(change.path, change.new)
    changed = {change.harness for change in changes}
    context.show(
        result, [_outcome(h, changed=h in changed, removing=args.remove) for h in harnesses]
    )


def _chosen(context: Context) -> list[Harness]:
    if bool(context.args.harness) == context.args.all:
        context.parser.error(f"name one harness ({', '.join(HARNESSES)}), or pass --all")
    if context.args.harness:
        return [HARNESSES[context.args.harness]]
    installed = [harness for harness in HARNESSES.values() if _is_installed(harness)]
    if not installed and not context.args.remove:
        raise Failure(f"found none of {', '.join(HARNESSES)}; install one, or name it")
    return installed


def _is_installed(harness: Harness) -> bool:
    return bool(shutil.which(harness.program)) or os.path.isdir(harness.home())


def _outcome(harness: Harness, *, changed: bool, removing: bool) -> str:
    if not changed:
        return f"{harness.name} is {'not' if removing else 'already'} set up; nothing changed."
    if removing:
        return f"Removed from {harness.name}. Your memory is untouched."
    return f"{harness.name} has memd from its next start. {harness.after_setup}".rstrip()


def _plan(context: Context, harnesses: list[Harness]) -> list[_Change]:
    """Work out each file's new text. Several registrations may share one file."""
    changes: dict[Path, _Change] = {}
    for harness in harnesses:
        registrations = harness.registrations()
        # Taking them out in the opposite order restores every byte.
        for registration in reversed(registrations) if context.args.remove else registrations:
            path = Path(registration.path)
            if path not in changes:
                text = read_settings(path)
                changes[path] = _Change(harness, path, text, text)
            new = _edited(context, harness, registration, changes[path].new)
            changes[path] = changes[path]._replace(new=new)
    return [change for change in changes.values() if change.old != change.new]


def _edited(context: Context, harness: Harness, registration: Registration, text: str) -> str:
    """Return a text with one registration added or removed, checked by reading it back."""
    path, editor = Path(registration.path), registration.editor
    wanted = None if context.args.remove else _command(context, harness, registration)
    with refusals_about(path):
        if editor.read(text) is None and wanted is None:
            return text
        if wanted is not None and editor.is_current(text, wanted):
            return text
    if registration.allows and context.args.no_allow and wanted is not None:
        return text
    try:
        new = editor.remove(text) if wanted is None else editor.add(text, wanted)
        if editor.read(new) == wanted:
            return new
        reason = "its layout is unusual"
    except ValueError as error:
        reason = str(error)
    raise Failure(f"can't edit {path} safely ({reason}), so nothing changed; edit it by hand")


def _command(context: Context, harness: Harness, registration: Registration) -> list[str]:
    match registration.subcommand:
        case "hook":
            return command_line("memctl", context.where, "hook", "--harness", harness.name)
        case "mcp":
            return command_line("memctl", context.where, "mcp", *harness.bridge_arguments)
    return []
