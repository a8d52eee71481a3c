"""`memctl setup`: registering the bridge and the hooks with a harness."""

import os
import shutil

from memctl import terminal
from memctl.command import YES, Context, command, flag, option
from memctl.errors import Failure
from memctl.harnesses import registering
from memctl.harnesses.base import Harness
from memctl.harnesses.known import HARNESSES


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
    wish = registering.Wish(context.where, args.remove, args.no_allow)
    changes = registering.plan(harnesses, wish)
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
        registering.carry_out(harnesses, wish)
    changed = {change.harness for change in changes}
    context.show(
        result, [_outcome(h, changed=h in changed, removing=args.remove) for h in harnesses]
    )
    for harness in () if args.remove else harnesses:
        if remark := harness.remark(context.where.root):
            terminal.say(remark)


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
