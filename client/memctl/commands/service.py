"""`memctl service …`: memd as a systemd user service."""

from memctl.command import Context, command, flag
from memctl.commands.daemon import stop_daemon
from memctl.supervisors import systemd
from memctl.terminal import escape


@command("--root ~/memory", flag("--dry-run", "show the unit files, and change nothing"))
def install(context: Context) -> None:
    """Install and start the service, in the place of any daemon that is running."""
    units = systemd.render_units(context.where)
    if context.args.dry_run:
        context.show(units, (escape(f"# {name}\n{text}") for name, text in units.items()))
        return
    systemd.stop()
    stop_daemon(context.where)
    paths = [str(path) for path in systemd.install(units)]
    context.show({"installed": paths}, [escape(f"installed and started: {path}") for path in paths])


@command("--json")
def remove(context: Context) -> None:
    """Stop the service, and delete its files."""
    paths = [str(path) for path in systemd.remove()]
    lines = [escape(f"removed {path}") for path in paths] or ["the service is not installed"]
    context.show({"removed": paths}, lines)
