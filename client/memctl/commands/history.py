"""The past: the ledger, versions, undo and purge."""

import os
from collections.abc import Callable, Iterator
from typing import TypeVar

from memctl import changes, ids, records, terminal
from memctl.command import LONG_TIMEOUT, SCOPE, YES, Context, command, option, positive, several
from memctl.errors import Failure
from memctl.terminal import count, one_line, style
from memd_client.ids import is_whole_id
from memd_client.wire.results import AuditPage
from memd_client.wire.shapes import AuditRow, RecordVersion

R = TypeVar("R")

_PAGE = 1000
_SHOWN_CHARS = 200
_RECORD = (
    several("topic", nargs="*", help="a note's topic or URI, or else the start of an entry's id"),
    option("--entry", metavar="ID", help="an entry's id, or 8 or more characters of it"),
    SCOPE,
)

_STILL_IN_GIT = """\
The next sync removes it from every machine. But the text is still in git's history, in the remote
and in each machine's .memd/sync.git, and in the other machines' own histories. To be rid of it:
  1. Run `memctl sync` here, and then `memctl sync` and this same purge on each other machine.
  2. Run `memctl sync off` on them all, and delete the remote.
  3. Run `memctl sync init` on each, with a new and empty remote.
If it was a credential, revoke it as well."""


@command(
    "--agent codex --limit 20",
    option("--limit", type=positive, default=50, help="the most rows to show"),
    option("--session", metavar="ID", help="only this session's"),
    option("--agent", help="only this agent's"),
    option("--topic", help="only those about this note"),
)
def audit(context: Context) -> None:
    """Show the newest rows of the ledger."""
    args, whole = context.args, AuditPage([], None)
    while len(whole.rows) < args.limit:
        size = min(_PAGE, args.limit - len(whole.rows))
        page = context.client.audit(size, whole.cursor, args.session, args.agent, args.topic)
        whole = AuditPage(whole.rows + page.rows, page.cursor)
        if page.cursor is None:
            break
    context.show(whole, (line for row in whole.rows for line in _row(row)))


@command("deploy-region", *_RECORD)
def history(context: Context) -> None:
    """Show each version of a record, as a diff from the one before."""
    name = _name(context)
    with context.session() as session:
        result = _about(context, name, session.history)
    context.show(result, _versions(result.versions))


def _newest_first(revs: list[int]) -> list[int]:
    return sorted(revs, reverse=True)


@command(
    "--session 5f0c1d…",
    several("revision", _newest_first, nargs="*", type=positive, help="from `memctl log`"),
    option("--rev", type=positive, help="the same"),
    option("--session", metavar="ID", help="revert all that this session did"),
)
def undo(context: Context) -> None:
    """Revert a revision or a session, and fail if later changes overlap it."""
    args = context.args
    rev = args.rev or args.revision
    if [args.rev, args.revision, args.session].count(None) != 2:
        context.parser.error("give a revision, or --session")
    result = context.client.undo(rev, args.session)
    lines = [f"reverted {count(result.reverted, 'record')}; rev {result.rev}"]
    lines += [f"{name} no longer fits, so it is back as archived" for name in result.archived]
    context.show(result, lines)
    if result.conflicts:
        overlapping = count(len(result.conflicts), "record")
        raise Failure(f"later changes overlap for {overlapping}; decide with `memctl review`")


@command("old-passwords --yes", *_RECORD, YES)
def purge(context: Context) -> None:
    """Erase a record and its history, after asking."""
    name = _name(context)
    context.timeout = LONG_TIMEOUT
    context.confirm(f"Erase all text of {name}, and its history? This can't be undone.")
    with context.session() as session:
        result = _about(context, name, session.purge)
    context.show(result, [one_line(f"purged {name}")])
    if os.path.exists(context.where.state("sync.json")):
        terminal.say(_STILL_IN_GIT)


def _name(context: Context) -> str:
    args = context.args
    if (args.topic is None) == (args.entry is None):
        context.parser.error("give a topic, or an entry's id")
    return str(args.topic if args.entry is None else args.entry)


def _about(context: Context, name: str, call: Callable[..., R]) -> R:
    """Make a call about the record that a name means: an id, a topic, or else an id's start."""
    if context.args.entry is not None or is_whole_id(name):
        return call(entry_id=name)
    return ids.note_or_entry(
        name, lambda: call(topic=name, scope=context.args.scope), lambda: call(entry_id=name)
    )


def _row(row: AuditRow) -> Iterator[str]:
    target = row.uri or (f"entry {row.entry_id}" if row.entry_id else "")
    yield one_line(f"{terminal.when(row.ts)}  {row.agent}  {row.action}  {target}".rstrip())
    facts = [
        row.outcome,
        row.rev and f"rev {row.rev}",
        row.session_id and f"session {row.session_id}",
    ]
    yield style(one_line("  " + ", ".join(fact for fact in facts if fact)), "dim")
    if row.text:
        rest = len(row.text) - _SHOWN_CHARS
        more = f"… ({rest} more; see --json)" if rest > 0 else ""
        tags = row.record["tags"] if row.entry_id and row.record else []
        yield f"  {records.tagged_line(tags, row.text[:_SHOWN_CHARS])}{more}"


def _versions(newest_first: list[RecordVersion]) -> Iterator[str]:
    for version, older in zip(newest_first, [*newest_first[1:], None], strict=True):
        title = (
            f"rev {version.rev}  {terminal.when(version.ts)}  {version.action} by {version.agent}"
        )
        yield style(one_line(title), "bold")
        yield from terminal.diff_lines("\n".join([*changes.diff(older, version), ""]))
