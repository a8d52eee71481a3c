"""`memctl session …`, for scripts that want several calls in one snapshot, and `memctl prompt`."""

import time
from collections.abc import Iterator

from memctl import records, terminal
from memctl.command import MADE_ROOM, Context, check_published, command, option, positive, several
from memctl.terminal import count
from memd_client import Session, workspace
from memd_client.wire.requests import SessionOpen
from memd_client.wire.results import Published
from memd_client.wire.shapes import SessionInfo

_ID = several("id", nargs="*", help="default: $MEMD_SESSION")


@command(
    "--agent nightly-script",
    option("--agent", default="memctl", help="the name to record its writes under"),
    option("--agent-key", default="", help="keep its entries from other agents"),
    option("--key", help="join the open session that has this key, if there is one"),
)
def open_session(context: Context) -> None:
    """Open a session that outlives this command, and print its id."""
    args = context.args
    request = SessionOpen(args.agent, agent_key=args.agent_key, key=args.key, attach=False)
    opened = context.client.call(workspace.find(".").name_in(request))
    context.show(opened, [opened.session])


@command('"$MEMD_SESSION"', _ID)
def commit(context: Context) -> None:
    """Publish a session's pending writes."""
    _report(context, _named(context).commit())


@command('"$MEMD_SESSION"', _ID)
def close(context: Context) -> None:
    """Publish a session's pending writes, and end it."""
    _report(context, _named(context).close())


@command('"$MEMD_SESSION"', _ID)
def abort(context: Context) -> None:
    """Drop a session's pending writes, and end it."""
    aborted = _named(context).abort()
    context.show(aborted, [f"dropped {count(aborted.dropped, 'pending write')}"])


@command("--json")
def list_sessions(context: Context) -> None:
    """List the open sessions."""
    sessions = context.client.status().sessions
    context.show({"sessions": sessions}, session_table(sessions))


@command("--max-chars 8000", option("--max-chars", type=positive, help="leave items out to fit"))
def prompt(context: Context) -> None:
    """Show the block that an agent gets in its prompt."""
    with context.session() as session:
        served = session.prompt(context.args.max_chars)
    context.show(served, [terminal.escape(served.text)])


def session_table(sessions: list[SessionInfo]) -> Iterator[str]:
    """Yield one aligned line for each session."""
    rows = [
        (
            s.session,
            s.agent,
            f"{s.pending_writes} pending",
            f"idle {terminal.duration(time.time() - s.last_call_at / 1000)}",
            s.workspace or "",
        )
        for s in sessions
    ]
    return terminal.table(rows)


def _named(context: Context) -> Session:
    session_id = context.args.id or context.given_session
    if not session_id:
        context.parser.error("name a session, or set $MEMD_SESSION")
    return context.client.resume(session_id)


def _report(context: Context, result: Published) -> None:
    summary = f"published {count(result.published, 'write')}; rev {result.rev}"
    context.show(result, [summary, *records.mentions(MADE_ROOM, result.made_room)])
    check_published(result)
