"""`memctl digest`: what a session log holds that is worth keeping."""

import sys
from collections.abc import Iterator

from memctl import advice, records, terminal
from memctl.command import MADE_ROOM, Context, check_published, command, flag, option, positive
from memctl.commands.saving import MAKE_ROOM
from memctl.harnesses.base import Log
from memctl.logs.digesting import digest_log
from memctl.logs.finding import newest_log
from memctl.terminal import count, escape, one_line, style
from memd_client import MemdError, Session
from memd_client.wire.results import Digested, Receipt
from memd_client.wire.shapes import Candidate

_LONGEST_ENTRY = 300


@command(
    "--file session.jsonl --pick",
    option("--file", metavar="PATH", help="a log or a document, or - for stdin"),
    option("--text", help="digest this; with neither, this workspace's newest log"),
    option("--max-items", type=positive, default=50, metavar="N", help="the most to propose"),
    option("--topic-hint", metavar="WORDS", help="start each topic with these"),
    flag("--pick", "choose candidates to save, in a terminal"),
    MAKE_ROOM,
)
def digest(context: Context) -> None:
    """Propose what to save from a text, a file or the newest log, and with --pick save some."""
    args = context.args
    if args.file and args.text is not None:
        context.parser.error("give --file or --text, not both")
    if args.pick and not (sys.stdin.isatty() and sys.stdout.isatty()):
        context.parser.error("--pick needs a terminal")
    log = Log(args.file) if args.file else None
    if args.text is None and log is None:
        log = newest_log()
        terminal.say(f"Reading {log.path}")
    with context.session() as session:
        if log:
            found = digest_log(session, log, args.max_items, args.topic_hint, terminal.say)
        else:
            found = session.digest(args.text, None, args.max_items, args.topic_hint)
        if not found.candidates:
            terminal.say("Nothing new to propose.")
        if args.pick:
            _pick(context, session, found)
        else:
            context.show(found, (line for c in found.candidates for line in _shown(c)))


def _shown(candidate: Candidate) -> Iterator[str]:
    over = f", over its budget of {candidate.budget}" if candidate.over_budget else ""
    yield f"{style(candidate.topic, 'bold')}  ({candidate.kind}, {candidate.chars} chars{over})"
    yield style(f"  from {one_line(candidate.source)}", "dim")
    yield "  " + escape(candidate.body).replace("\n", "\n  ") + "\n"


def _pick(context: Context, session: Session, found: Digested) -> None:
    saved = 0
    for candidate in found.candidates:
        print(*_shown(candidate), sep="\n")
        key = terminal.ask_key("Save it? [y]es, [n]o or [q]uit ", "ynq")
        if key == "q":
            break
        try:
            if key == "y":
                status = _save(session, candidate, make_room=context.args.make_room).status
                if status == "staged":
                    saved += 1
                print("held for the owner's review\n" if status == "held" else "")
        except MemdError as error:
            print(escape(f"not saved: {advice.reworded(error)}\n"))
    if not context.given_session:
        closed = session.close()
        check_published(closed)
        for line in records.mentions(MADE_ROOM, closed.made_room):
            print(line)
    print(f"{'staged' if context.given_session else 'published'}: {count(saved, 'candidate')}")


def _save(session: Session, candidate: Candidate, *, make_room: bool) -> Receipt:
    """Save a short rule as an entry, which is in every prompt, and anything else as a note."""
    topic, body = candidate.topic, candidate.body
    if candidate.kind == "uri":
        return session.write(topic, body, append=True, make_room=make_room)
    if candidate.kind in ("explicit", "directive") and candidate.chars <= _LONGEST_ENTRY:
        return session.add_entry("agent", "workspace", body, source="digest", make_room=make_room)
    budget = max(candidate.budget, candidate.chars)
    return session.write(
        topic, body, candidate.summary, budget=budget, scope="workspace", make_room=make_room
    )
