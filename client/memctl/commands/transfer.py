"""Bringing memory in, and taking it out."""

import json
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from memctl import records, terminal
from memctl.command import LONG_TIMEOUT, SCOPE, TRACK, YES, Context, command, flag, option
from memctl.commands.budget import bar
from memctl.commands.saving import MAKE_ROOM
from memctl.errors import Failure
from memctl.terminal import count, escape, one_line, style
from memd_client import Session, errors, workspace
from memd_client.text import decode
from memd_client.wire.requests import Import
from memd_client.wire.results import Adapters, Exported, Imported, LeftOut

_ADAPTER = option("--adapter", metavar="ID", help="from `memctl adapters`")
_MOST_BYTES = 32 * 2**20
_PREVIEWED = 20
_PREVIEW_CHARS = 72
_INSTRUCTION_FILES = "claude-code-memory-md"
_INSTRUCTIONS = (
    "CLAUDE*.md",
    "AGENTS.md",
    "GEMINI.md",
    ".claude/CLAUDE.md",
    ".claude/rules/**/*.md",
)


@command("--json")
def adapters(context: Context) -> None:
    """List the adapters, and the plugins that failed to load."""
    result = context.client.adapters()
    context.show(result, _adapters(result))


@command(
    "CLAUDE.md",
    option("path", type=Path, help="a file, or a folder of Markdown files"),
    _ADAPTER,
    SCOPE,
    TRACK,
    flag("--archive", "keep it all out of the prompt and the budgets, but searchable"),
    flag("--skip-secrets", "leave out the records that have a credential, and import the rest"),
    MAKE_ROOM,
    flag("--dry-run", "show what would be added, and stop"),
    YES,
)
def import_(context: Context) -> None:
    """Preview what a file or a folder would add, ask, and import it."""
    args = context.args
    context.timeout = LONG_TIMEOUT
    name = args.path.name.encode(errors="replace").decode()
    request = Import(_payload(args.path), args.adapter, name, args.scope, args.track, args.archive)
    request.skip_secrets, request.make_room = args.skip_secrets, args.make_room
    if args.path.absolute().match(".claude/rules"):
        request.adapter = request.adapter or _INSTRUCTION_FILES
    project = _project_around(args.path)
    if project and not args.scope and _format_of(context, request) == _INSTRUCTION_FILES:
        # What a repository tells its agents is about that repository, and not about the person.
        request.scope, request.track = "workspace", request.track or "agent"
    with context.session(project if request.scope and not args.scope else None) as session:
        preview, refusal = _preview_past_secrets(session, request)
        if preview.left_out:
            terminal.say("\n".join(_with_secrets(preview.left_out, in_full=args.dry_run)))
        if refusal:
            _agree_to_skip(context, preview, refusal)
            request.skip_secrets = True
        if not args.json:
            print("\n".join(_described(preview, in_full=args.dry_run)))
        if args.dry_run or not preview.added:
            context.show(preview, ["Nothing changed." if preview.added else "Nothing to add."])
            return
        context.confirm(f"Add {count(preview.added, 'record')}?")
        with terminal.progress("Importing"):
            result = session.call(request)
        what = f"added {count(result.added, 'record')}"
        if result.left_out:
            what += f", and left out {len(result.left_out):,} with a credential"
        context.report_write(session, result, what, slow=True)


@command(
    "--all",
    _ADAPTER,
    flag("--all", "every workspace too: a whole backup"),
    SCOPE,
    TRACK,
)
def export(context: Context) -> None:
    """Write memory to stdout in an adapter's format, and say what was left out."""
    args = context.args
    if args.all:
        result = context.client.export(args.adapter, args.scope, args.track)
    else:
        with context.session() as session:
            result = session.export(args.adapter, args.scope, args.track)
    if args.json:
        context.show(result, [])
    else:
        _print_payload(result.payload)
    if left_out := list(_left_out(context, result)):
        terminal.say(f"Left out: {', '.join(left_out)}. `memctl export --all` is a whole backup.")


def _adapters(result: Adapters) -> Iterator[str]:
    for adapter in result.adapters:
        yield style(adapter.id, "bold") + one_line(f"  {adapter.name} ({adapter.version})")
        yield textwrap.indent(textwrap.fill(one_line(adapter.description), 78), "  ")
    for broken in result.broken:
        yield style(one_line(f"{broken.name} is broken: {broken.error}"), "red")


def _payload(path: Path) -> object:
    if not path.exists():
        raise Failure(f"there is no {path}; give a file or a folder")
    if not path.is_dir():
        if not (text := _text(path)).strip() and ".json" in path.name:
            raise Failure(f"{path} is empty; export it again")
        return text
    names = _markdown_in(path)
    files = {str(name): _text(path / name) for name in names}
    if not files:
        raise Failure(f"{path} has no Markdown files; name the file to import")
    return {"files": files}


def _markdown_in(folder: Path) -> list[Path]:
    """List a project's instruction files, or else all of a folder's Markdown."""
    found = [file for pattern in _INSTRUCTIONS for file in sorted(folder.glob(pattern))]
    if not found or (folder / "MEMORY.md").exists():
        every = sorted(folder.rglob("*.md"))
        found = [
            f for f in every if not any(p.startswith(".") for p in f.relative_to(folder).parts)
        ]
    return [file.relative_to(folder) for file in found if file.is_file()]


def _text(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(_MOST_BYTES)
    if len(data) == _MOST_BYTES:
        raise errors.LimitExceeded(f"{path} is over the limit of 32 MiB; split it")
    try:
        text = decode(data)
    except errors.ParseError as error:
        raise errors.ParseError(
            f"{path}, line {error.details['line']}: {error}", **error.details
        ) from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise errors.ParseError(
            f"{path}, line {line}: a NUL byte; save the file as UTF-8", line=line
        )
    return text


def _preview(session: Session, request: Import) -> Imported:
    try:
        with terminal.progress("Reading"):
            return session.call(replace(request, dry_run=True))
    except (errors.BudgetExceeded, errors.IndexBudgetExceeded) as error:
        advice = "Or pass --archive, which takes it all: searchable, but out of the prompt."
        raise type(error)(f"{error}. {advice}", **error.details) from None


def _preview_past_secrets(
    session: Session, request: Import
) -> tuple[Imported, errors.SecretDetected | None]:
    """Preview an import. If a credential stops it, preview the rest, and return the error too."""
    try:
        return _preview(session, request), None
    except errors.SecretDetected as refusal:
        return _preview(session, replace(request, skip_secrets=True)), refusal


def _with_secrets(left_out: list[LeftOut], *, in_full: bool) -> Iterator[str]:
    yield f"{count(len(left_out), 'record')} with a credential:"
    shown = left_out if in_full else left_out[:_PREVIEWED]
    for each in shown:
        place = [each.file, each.line and f"line {each.line}", f"{each.record} {each.number}"]
        yield one_line(f"  - {', '.join(part for part in place if part)}: {each.kind}")
    if len(shown) < len(left_out):
        yield f"  and {len(left_out) - len(shown):,} more; --dry-run lists them all"


def _agree_to_skip(context: Context, preview: Imported, refusal: errors.SecretDetected) -> None:
    """Ask whether to go on without the records that have a credential, and raise unless so."""
    if not preview.left_out:
        # The credential is in a part of the file that the adapter doesn't read.
        return
    if context.args.yes or context.args.dry_run or not sys.stdin.isatty():
        advice = "Or pass --skip-secrets, which imports the other records."
        raise errors.SecretDetected(f"{refusal}. {advice}", **refusal.details)
    context.confirm(f"Go on without {count(len(preview.left_out), 'record')}?")


def _format_of(context: Context, request: Import) -> str:
    if request.adapter:
        return request.adapter
    with context.session() as session:
        preview, _ = _preview_past_secrets(session, replace(request, archived=True))
        return preview.adapter


def _project_around(path: Path) -> str | None:
    """Return the repository that a path is in, unless that is the home folder.

    People keep their home in git, and that doesn't make their personal instructions a project's.
    """
    around = workspace.find(path if path.is_dir() else path.absolute().parent)
    is_a_project = around.is_repository and around.path != str(Path.home().resolve())
    return around.path if is_a_project else None


def _described(result: Imported, *, in_full: bool) -> Iterator[str]:
    adding = (
        f"{count(len(result.entries), 'entry', 'entries')} and {count(len(result.notes), 'note')}"
    )
    yield f"{result.adapter}: {adding} to add, {result.skipped:,} already there"
    items = [(f"{e.track}/{e.scope}", e.archived, e.tags, e.text) for e in result.entries]
    items += [
        (f"note/{n.scope}", n.archived, n.tags, f"{n.topic}: {n.summary}") for n in result.notes
    ]
    shown = items if in_full else items[:_PREVIEWED]
    for place, archived, tags, text in shown:
        start = text if in_full or len(text) <= _PREVIEW_CHARS else text[:_PREVIEW_CHARS] + "…"
        label = f"{place}, archived" if archived else place
        yield f"  + {style(label, 'dim')}  {records.tagged_line(tags, start)}"
    if len(shown) < len(items):
        yield f"  and {len(items) - len(shown):,} more; --dry-run lists them all"
    yield from records.mentions("would be archived to make room", result.made_room)
    for row in result.budgets:
        yield f"{row.budget}/{row.scope} goes from {row.before} to {row.after}:"
        yield bar(
            row.memory_id, row.after, row.limit, "lines" if row.budget == "index" else "chars"
        )


def _print_payload(payload: object) -> None:
    text = (
        payload
        if isinstance(payload, str)
        else json.dumps(payload, ensure_ascii=False, indent=1) + "\n"
    )
    if sys.stdout.isatty():
        print(escape(text))
    else:
        sys.stdout.buffer.write(text.encode())


def _left_out(context: Context, result: Exported) -> Iterator[str]:
    if result.omitted_notes:
        yield count(result.omitted_notes, "note")
    if result.omitted_entries:
        yield count(result.omitted_entries, "entry", "entries")
    if not context.args.all:
        yield "other workspaces' memories"
