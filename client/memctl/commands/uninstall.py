"""`memctl uninstall`: taking out all that `setup` and `service install` put in."""

import os

import platformdirs

from memctl import supervisors, terminal
from memctl.command import YES, Context, command, flag
from memctl.commands.daemon import stop_daemon
from memctl.errors import Failure
from memctl.harnesses import registering
from memctl.harnesses.known import HARNESSES
from memctl.terminal import count, escape


@command("--dry-run", flag("--dry-run", "show what would go, and change nothing"), YES)
def uninstall(context: Context) -> None:
    """Show every registration and service file, ask, take them out, and stop the daemon."""
    where, supervisor = context.where, supervisors.current()
    wish = registering.Wish(where, remove=True)
    changes, failures = [], []
    for harness in HARNESSES.values():
        try:
            changes += registering.plan([harness], wish)
        except (Failure, OSError) as error:
            failures.append(f"{harness.name}: {error}")
    files = list(map(str, supervisor.installed()))
    result = {
        "changes": [{"path": str(change.path), "diff": change.diff()} for change in changes],
        "service": files,
        "root": where.root,
    }
    if not context.args.json:
        for change in changes:
            print(*terminal.diff_lines(change.diff()), sep="\n")
        for file in files:
            print(escape(f"Remove {file}"))
        print("Stop the daemon, if it is running.")
    if context.args.dry_run:
        context.show(result, ["Nothing changed."])
    else:
        context.confirm("Go ahead?")
        registering.carry_out(list(dict.fromkeys(change.harness for change in changes)), wish)
        supervisor.remove()
        stop_daemon(where)
        context.show(result, map(escape, _what_is_left(context)))
    if failures:
        left = count(len(failures), "harness", "harnesses")
        raise Failure("\n".join([f"memd may still be in {left}:", *failures]))


def _what_is_left(context: Context) -> list[str]:
    where = context.where
    kept = {
        "The configuration": where.config,
        "Downloaded models": platformdirs.user_cache_dir("memd"),
    }
    return [
        f"Done. Your memory is untouched, in {where.root}",
        *(f"{what}: {path}" for what, path in kept.items() if os.path.exists(path)),
        "Restart any running agents. `pipx uninstall agent-memd` removes the programs.",
    ]
