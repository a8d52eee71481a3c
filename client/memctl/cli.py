"""Finding the command, running it, and turning its outcome into an exit status.

`COMMANDS` maps each command's name to where it is defined and to its line of help. It holds
strings, so that listing the commands imports none of them, and running one imports only its own
module. The `@command` decorator there supplies the arguments, and `parser_for` adds the shared
options.

`memctl` runs a command on the owner's socket. The `mem_*` programs run five of the same commands on
the agents' socket. The exit status is 0 for success, 1 for an error, 2 for wrong usage and 130 for
Ctrl-C.
"""

import argparse
import gc
import os
import sys
from functools import partial
from importlib import import_module
from typing import NoReturn

from memctl import terminal
from memctl.command import Command, Context
from memctl.errors import Failure
from memd_client import MemdError, __version__

_INTERRUPTED = 130

# Each command's module and name in memctl.commands, and what it does.
COMMANDS = {
    "budget": ("budget.budget", "show how full memory is"),
    "read": ("notes.read", "show a note or an entry, or the index"),
    "list": ("notes.list_notes", "list the notes"),
    "search": ("notes.search", "search notes and entries, the archive too"),
    "recall": ("recall.recall", "show what a request would bring back to an agent, and why"),
    "write": ("notes.write", "create, replace or append to a note"),
    "edit": ("notes.edit", "change part of a note, rename it, or open it in your editor"),
    "delete": ("notes.delete", "delete a note"),
    "archive": ("notes.archive", "take a note out of the index, and keep it searchable"),
    "restore": ("notes.restore", "put a note back in the index"),
    "entry add": ("entries.add", "add one short fact"),
    "entry read": ("entries.read", "show one entry, by its id"),
    "entry edit": ("entries.edit", "change part of an entry or its fields, or move it"),
    "entry replace": ("entries.replace", "rewrite the entry that contains some text"),
    "entry remove": ("entries.remove", "delete the entry that contains some text"),
    "entry consolidate": ("entries.consolidate", "put one entry in the place of several"),
    "entry archive": ("entries.archive", "archive an entry, or restore it"),
    "entry list": ("entries.list_entries", "list the entries"),
    "session open": ("sessions.open_session", "open a session, for $MEMD_SESSION"),
    "session commit": ("sessions.commit", "publish a session's pending writes"),
    "session close": ("sessions.close", "publish a session's pending writes, and end it"),
    "session abort": ("sessions.abort", "drop a session's pending writes, and end it"),
    "session list": ("sessions.list_sessions", "list the open sessions"),
    "prompt": ("sessions.prompt", "show the block that an agent gets"),
    "review": ("review.review", "go through the inbox"),
    "approve": ("review.approve", "approve inbox items"),
    "reject": ("review.reject", "reject inbox items"),
    "log": ("log.log", "tell what has changed, and how to undo it"),
    "tidy": ("tidy.tidy", "go through what is doubled or stale"),
    "ui": ("ui.ui", "see and tend everything in your browser"),
    "audit": ("history.audit", "show the ledger"),
    "history": ("history.history", "show a record's versions, as diffs"),
    "undo": ("history.undo", "revert a revision, or all that a session did"),
    "purge": ("history.purge", "erase a record's text everywhere, for good"),
    "adapters": ("transfer.adapters", "list the formats that can be imported and exported"),
    "import": ("transfer.import_", "bring in another tool's memory"),
    "export": ("transfer.export", "write memory to stdout"),
    "digest": ("digest.digest", "propose what is worth saving from a session log"),
    "setup": ("setup.setup", "plug an agent harness in"),
    "mcp": ("agents.mcp", "serve memory to one agent, as a stdio MCP server"),
    "hook": ("agents.hook", "answer a harness's event, read from stdin"),
    "status": ("daemon.status", "show sessions, the inbox, counts and problems"),
    "doctor": ("doctor.doctor", "check that all is well"),
    "stop": ("daemon.stop", "stop the daemon; sessions carry on at its next start"),
    "reload": ("daemon.reload", "read the configuration and the adapters again"),
    "workspace list": ("daemon.list_workspaces", "list the workspaces that have a memory"),
    "workspace link": ("daemon.link_workspace", "make this folder use an existing memory"),
    "workspace merge": ("daemon.merge_workspaces", "join one workspace's memory to another"),
    "sync": ("sync.sync", "exchange changes with your other machines, now"),
    "sync init": ("sync.init", "start syncing with a git remote"),
    "sync status": ("sync.status", "show how sync is going"),
    "sync off": ("sync.off", "stop syncing"),
    "semantic enable": ("semantic.enable", "search by meaning too, with a small local model"),
    "semantic disable": ("semantic.disable", "search by keywords alone again"),
    "semantic status": ("semantic.status", "show the model, and how much is embedded"),
    "service install": ("service.install", "run memd as a systemd user service"),
    "service remove": ("service.remove", "remove that service"),
}


def run_as_owner() -> NoReturn:
    """Run the command that the arguments name, as the owner, and exit."""
    terminal.set_up_encoding()
    name, arguments = _split(sys.argv[1:])
    _run(name, f"memctl {name}", arguments, owner=True)


def run_as_agent(name: str) -> NoReturn:
    """Run one command as an agent, and exit."""
    terminal.set_up_encoding()
    _run(name, f"mem_{name}", sys.argv[1:], owner=False)


def _explain_usage(words: list[str], *, asked: bool) -> NoReturn:
    group = [name for name in COMMANDS if name.split()[:1] == words[:1]]
    if words and not group:
        from difflib import get_close_matches

        near = "".join(f"did you mean `{n}`? " for n in get_close_matches(words[0], COMMANDS, 1))
        terminal.say(f"memctl: there is no command `{words[0]}`; {near}See `memctl --help`.")
        sys.exit(2)
    lines = [f"  {name:<19}{COMMANDS[name][1]}" for name in group or COMMANDS]
    print(
        "usage: memctl COMMAND [--json] [--root DIR] [--config FILE] ...\n",
        *lines,
        f"\nexample: memctl {group[0] if group else 'write'} --help",
        sep="\n",
        file=sys.stdout if asked else sys.stderr,
    )
    sys.exit(0 if asked else 2)


def _split(argv: list[str]) -> tuple[str, list[str]]:
    """Return the command's name, and the other arguments. Shared options may come before it."""
    words: list[str] = []
    rest: list[str] = []
    for at, argument in enumerate(argv):
        if argument.startswith("-") or rest[-1:] in (["--root"], ["--config"]):
            rest.append(argument)
            continue
        words.append(argument)
        name = " ".join(words)
        # A command that also heads a group, as `sync` does, is known only when the words end.
        if name in COMMANDS and not any(other.startswith(f"{name} ") for other in COMMANDS):
            return name, rest + argv[at + 1 :]
    if (name := " ".join(words)) in COMMANDS:
        return name, rest
    if "--version" in rest:
        print(f"memctl {__version__}")
        sys.exit(0)
    _explain_usage(words, asked=bool({"-h", "--help"} & set(rest)))


def _warn_and_succeed(program: str, message: str) -> NoReturn:
    terminal.say(f"{program}: {message}")
    sys.exit(0)


def _run(name: str, program: str, arguments: list[str], *, owner: bool) -> NoReturn:
    command, parser = parser_for(name, program)
    # Without this, Python would spend a tenth of a command's time collecting modules as it exits.
    gc.freeze()
    if name == "hook":
        # To a harness, argparse's status of 2 means "block the agent".
        parser.error = partial(_warn_and_succeed, program)  # type: ignore[method-assign]
    status = 0
    for args in _runs(command, parser, parser.parse_args(arguments)):
        context = Context(parser, args, owner=owner)
        status = max(status, _outcome(command, context, program, arguments))
        if status == _INTERRUPTED:
            break
    sys.exit(status)


def _runs(
    command: Command, parser: argparse.ArgumentParser, args: argparse.Namespace
) -> list[argparse.Namespace]:
    """Return the arguments of each run: one, or one for each value of an argument with several."""
    for (name, *_), _, each in command.arguments:
        if each:
            try:
                values = each(getattr(args, name)) or [None]
            except ValueError as error:
                parser.error(str(error))
            return [argparse.Namespace(**vars(args) | {name: value}) for value in values]
    return [args]


def parser_for(name: str, program: str) -> tuple[Command, argparse.ArgumentParser]:
    """Import a command, and return it with the parser for its arguments."""
    place, summary = COMMANDS[name]
    module, _, attribute = place.partition(".")
    command: Command = getattr(import_module(f"memctl.commands.{module}"), attribute)
    parser = argparse.ArgumentParser(
        prog=program,
        description=f"{summary[0].upper()}{summary[1:]}.",
        epilog=f"example: {program} {command.example}".rstrip(),
        # With a width given, argparse needn't import shutil to ask for one.
        formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, width=80),
    )
    for flags, options, _ in command.arguments:
        parser.add_argument(*flags, **options)
    parser.add_argument(
        "--json", action="store_true", help="print the result, or the error, as JSON"
    )
    parser.add_argument("--root", metavar="DIR", help="the memory's folder")
    parser.add_argument("--config", metavar="FILE", help="the configuration file")
    return command, parser


def _outcome(command: Command, context: Context, program: str, arguments: list[str]) -> int:
    """Run a command, print any error, and return the exit status."""
    try:
        try:
            command.run(context)
        finally:
            context.close()
        sys.stdout.flush()
    except BrokenPipeError:
        # Python would complain again as it flushed on the way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (MemdError, OSError) as caught:
        from memctl.advice import explain

        error = caught if isinstance(caught, MemdError) else Failure(str(caught))
        if context.args.json and not context.has_printed:
            terminal.print_json(error.to_wire())
        terminal.say("\n".join(explain(error, program, arguments)))
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    return 0
