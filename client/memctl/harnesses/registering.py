"""Working out how harnesses' settings files must change, to put memd in or take it out."""

from difflib import unified_diff
from pathlib import Path
from typing import NamedTuple

from memctl.errors import Failure
from memctl.harnesses.base import Harness, Registration
from memctl.installation import command_line
from memctl.settings.files import read_settings, refusals_about, save_settings
from memd_client.locations import Locations


class Wish(NamedTuple):
    """The root to register, or that memd is to be taken out."""

    where: Locations
    remove: bool
    no_allow: bool = False


class Change(NamedTuple):
    """A settings file's text, before and after."""

    harness: Harness
    path: Path
    old: str
    new: str

    def diff(self) -> str:
        """Return the change as a unified diff."""
        old, new, name = self.old.splitlines(), self.new.splitlines(), str(self.path)
        return "\n".join(unified_diff(old, new, name, name, n=1, lineterm=""))


def carry_out(harnesses: list[Harness], wish: Wish) -> None:
    """Change the files. A running harness may rewrite them at any time, so this plans afresh."""
    for change in plan(harnesses, wish):
        save_settings(change.path, change.new)


def plan(harnesses: list[Harness], wish: Wish) -> list[Change]:
    """Work out each file's new text. Several registrations may share one file."""
    changes: dict[Path, Change] = {}
    for harness in harnesses:
        registrations = harness.registrations()
        # Taking them out in the opposite order restores every byte.
        for registration in reversed(registrations) if wish.remove else registrations:
            path = Path(registration.path)
            if path not in changes:
                text = read_settings(path)
                changes[path] = Change(harness, path, text, text)
            new = _edited(wish, harness, registration, changes[path].new)
            changes[path] = changes[path]._replace(new=new)
    return [change for change in changes.values() if change.old != change.new]


def registered_commands(harness: Harness) -> list[list[str]]:
    """List the command lines with which a harness now runs memd."""
    commands = []
    for registration in harness.registrations():
        with refusals_about(path := Path(registration.path)):
            commands.append(registration.editor.read(read_settings(path)))
    return [command for command in commands if command]


def _edited(wish: Wish, harness: Harness, registration: Registration, text: str) -> str:
    """Return a text with one registration added or removed, checked by reading it back."""
    path, editor = Path(registration.path), registration.editor
    wanted = None if wish.remove else _command(wish, harness, registration)
    with refusals_about(path):
        if editor.read(text) is None and wanted is None:
            return text
        if wanted is not None and editor.is_current(text, wanted):
            return text
    if registration.allows and wish.no_allow and wanted is not None:
        return text
    try:
        new = editor.remove(text) if wanted is None else editor.add(text, wanted)
        if editor.read(new) == wanted:
            return new
        reason = "its layout is unusual"
    except ValueError as error:
        reason = str(error)
    raise Failure(f"can't edit {path} safely ({reason}), so nothing changed; edit it by hand")


def _command(wish: Wish, harness: Harness, registration: Registration) -> list[str]:
    match registration.subcommand:
        case "hook":
            return command_line("memctl", wish.where, "hook", "--harness", harness.name)
        case "mcp":
            return command_line("memctl", wish.where, "mcp", *harness.bridge_arguments)
    return []
