"""`memctl entry …`: adding, changing and listing entries."""

from argparse import Namespace
from collections.abc import Iterator

from memctl import terminal
from memctl.command import SCOPE, TRACK, Context, command, default_scope, flag, option, positive
from memctl.terminal import escape, style
from memd_client.wire.results import EntryPage, EntryWritten
from memd_client.wire.shapes import Scope

_PAGE = 1000
_TEXT = option("text", help="the whole fact")
_MATCH = option("match", help="part of the entry's text, or its id")
_TAGS = option(
    "--tags", type=lambda tags: tags.split(",") if tags else [], help="separated by commas"
)
_TRACK = option(*TRACK.flags, **TRACK.options, default="user")
_SCOPE = option(
    *SCOPE.flags, **SCOPE.options | {"help": "default: user-global for user, workspace for agent"}
)


@command(
    "'Prefers tabs' --track user",
    _TEXT,
    _TRACK,
    _SCOPE,
    _TAGS,
    flag("--archive", "keep it out of the prompt and the budget"),
)
def add(context: Context) -> None:
    """Add an entry."""
    args = context.args
    context.write(
        lambda session: session.add_entry(
            args.track, _scope(args), args.text, args.tags, archived=args.archive
        ),
        lambda result: _described("added", result),
    )


@command("tabs 'Prefers spaces'", _MATCH, _TEXT, _TRACK, _SCOPE, _TAGS)
def replace(context: Context) -> None:
    """Rewrite the one entry that matches."""
    args = context.args
    context.write(
        lambda session: session.replace_entry(
            args.track, _scope(args), args.match, args.text, args.tags
        ),
        lambda result: _described("replaced", result),
    )


@command("tabs", _MATCH, _TRACK, _SCOPE)
def remove(context: Context) -> None:
    """Delete the one entry that matches."""
    args = context.args
    context.write(
        lambda session: session.remove_entry(args.track, _scope(args), args.match),
        lambda result: _described("removed", result),
    )


@command(
    "tabs 'dark mode' --text 'Likes tabs and dark mode'",
    option("match", nargs="+", help="part of each entry's text, or its id"),
    option("--text", required=True, help="the entry to put in their place"),
    _TRACK,
    _SCOPE,
    _TAGS,
)
def consolidate(context: Context) -> None:
    """Put one entry in the place of those that match."""
    args = context.args
    context.write(
        lambda session: session.consolidate_entries(
            args.track, _scope(args), args.match, args.text, args.tags
        ),
        lambda result: _described(f"consolidated {len(result.removed)} into", result),
    )


@command("tabs", _MATCH, _TRACK, _SCOPE, flag("--restore", "bring it back from the archive"))
def archive(context: Context) -> None:
    """Archive the one entry that matches, or restore it."""
    args = context.args
    context.write(
        lambda session: session.archive_entry(
            args.track, _scope(args), args.match, not args.restore
        ),
        lambda result: _described("restored" if args.restore else "archived", result),
    )


@command(
    "--track user",
    option("text", nargs="?", help="only entries that contain this"),
    TRACK,
    SCOPE,
    flag("--archived", "list the archive instead"),
    option("--limit", type=positive, default=_PAGE, help="the most to show"),
)
def list_entries(context: Context) -> None:
    """List the active entries, or the archived ones."""
    args = context.args
    with context.session() as session:
        page = session.query(args.text, args.track, args.scope, args.archived, args.limit)
    context.show(page, _listed(page))


def _scope(args: Namespace) -> Scope:
    return args.scope or default_scope(args.track)


def _described(verb: str, result: EntryWritten) -> str:
    usage = result.usage
    return (
        f"{verb} entry {result.entry.id} ({usage.track}/{usage.scope}: {usage.used}/{usage.limit})"
    )


def _listed(page: EntryPage) -> Iterator[str]:
    for entry in page.entries:
        key = f"key {entry.agent_key}" if entry.agent_key else ""
        facts = [entry.id, f"{entry.track}/{entry.scope}", key, ", ".join(entry.tags)]
        yield style(terminal.one_line("  ".join(filter(None, facts))), "dim")
        yield "  " + escape(entry.text).replace("\n", "\n  ")
    if page.truncated:
        terminal.say(f"{len(page.entries)} of {page.total}; narrow it down, or use `memctl export`")
    if not page.entries:
        terminal.say("No entries.")
