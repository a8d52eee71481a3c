"""What each tool does, and its result in words for a model."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import msgspec

from memctl.command import default_scope
from memctl.mcp.catalogue import PARAMETERS
from memd_client import Session
from memd_client.errors import EntryNotFound, InvalidInput
from memd_client.items import bullet
from memd_client.wire import requests
from memd_client.wire.results import Digested, EntryWritten, Receipt

R = TypeVar("R")
Arguments = dict[str, Any]

WRITERS = ("mem_write", "memory")
# A harness may cut a tool's result at 25,000 tokens.
_MOST_BYTES = 60_000
_ENTRY_WRITES: dict[str, type[requests.Request[EntryWritten]]] = {
    "add": requests.EntryAdd,
    "replace": requests.EntryReplace,
    "remove": requests.EntryRemove,
    "consolidate": requests.EntryConsolidate,
    "archive": requests.EntryArchive,
    "restore": requests.EntryArchive,
}


def run(tool: str, session: Session, given: Arguments, folder: str) -> str:
    """Check a tool's arguments, run it in a session, and return its result in words."""
    # Models fill in the parameters that they don't need with null.
    arguments = {name: value for name, value in given.items() if value is not None}
    if isinstance(arguments.get("publish"), str):
        arguments["publish"] = arguments["publish"].lower() == "true"
    if unknown := arguments.keys() - PARAMETERS[tool].keys():
        known = ", ".join(PARAMETERS[tool]) or "none"
        raise InvalidInput(f"{tool} has no `{min(unknown)}`; its parameters are: {known}")
    for name, value in arguments.items():
        if value not in (choices := PARAMETERS[tool][name].get("enum", [value])):
            raise InvalidInput(f"`{name}` must be one of: {', '.join(choices)}")
    if tool == "mem_digest":
        return _digest(session, arguments, folder)
    return _TOOLS[tool](session, arguments)


def _send(session: Session, request: type[requests.Request[R]], arguments: Arguments) -> R:
    """Send those of the arguments that this request takes."""
    wanted = {k: v for k, v in arguments.items() if k in request.__struct_encode_fields__}
    try:
        return session.call(msgspec.convert(wanted, request, strict=False))
    except msgspec.ValidationError as error:
        raise InvalidInput(f"{error}; correct that, and call again".replace("`$.", "`")) from None


def _read(session: Session, arguments: Arguments) -> str:
    if arguments.get("topic"):
        reading = _send(session, requests.NoteRead, arguments)
        note = reading.note
        facts = f"{reading.scope}, rev {reading.rev}, {note.body_chars}/{note.write_budget} chars"
        if reading.archived:
            facts += ", archived"
        if note.missing_file:
            facts += ", its file is missing"
        return f"{note.uri} ({facts}) {note.summary}".rstrip() + f"\n\n{note.body}"
    if arguments.get("view") != "live":
        return session.prompt(max_bytes=_MOST_BYTES).text
    notes = _send(session, requests.NoteList, arguments).notes
    lines = [bullet(f"{note.uri}: {note.summary}") for note in notes]
    return "\n".join([_query(session, arguments), *lines])


def _search(session: Session, arguments: Arguments) -> str:
    found = _send(session, requests.Search, arguments)
    if not found.matches:
        return 'No matches. Try other words, or view "live" for what was written in this session.'
    lines = []
    for match in found.matches:
        name = match.uri or f"entry {match.id}"
        place = f"{match.scope}, archived" if match.archived else match.scope
        lines.append(bullet(f"{name} ({place}): {' '.join(match.snippet.split())}"))
    return "\n".join([f"{len(lines)} of {found.total} matches, best first:", *lines])


def _write(session: Session, arguments: Arguments) -> str:
    action = arguments.get("action", "write")
    if action == "publish" or (arguments.get("publish") and "topic" not in arguments):
        return _publish(session)
    only_archives = "topic" in arguments and "archived" in arguments and "content" not in arguments
    if action == "write" and not only_archives:
        written = _send(session, requests.NoteWrite, arguments | {"defaultScope": "workspace"})
        usage = written.usage
        merged = ", merged with a newer change" if written.merged else ""
        what = (
            f"{written.action} {written.uri}{merged} "
            f"({usage.body_chars}/{usage.write_budget} chars; "
            f"index {usage.index.lines}/{usage.index.line_cap} lines)"
        )
        return _outcome(session, written, what, arguments)
    if action == "delete":
        changed = _send(session, requests.NoteDelete, arguments)
        return _outcome(session, changed, f"deleted {changed.uri}", arguments)
    archived = arguments["archived"] if action == "write" else action == "archive"
    changed = _send(session, requests.NoteArchive, arguments | {"archived": archived})
    return _outcome(
        session, changed, f"{'archived' if archived else 'restored'} {changed.uri}", arguments
    )


def _memory(session: Session, arguments: Arguments) -> str:
    action = arguments.get("action")
    if action is None:
        raise InvalidInput("give an `action`: add, replace, remove, consolidate, archive or query")
    if action == "query":
        return _query(session, arguments)
    if action in ("archive", "restore"):
        arguments = arguments | {
            "archived": action == "archive" and arguments.get("archived", True)
        }
    places = _places(arguments)
    for place in places[:-1]:
        with suppress(EntryNotFound):
            return _change_entry(session, action, arguments | place)
    return _change_entry(session, action, arguments | places[-1])


def _places(arguments: Arguments) -> list[Arguments]:
    """List the tracks and scopes that a call could mean, its default first."""
    tracks: list[Any] = [arguments["track"]] if "track" in arguments else ["agent", "user"]
    usual = [
        {"track": track, "scope": arguments.get("scope", default_scope(track))} for track in tracks
    ]
    other = {"workspace": "user-global", "user-global": "workspace"}
    return (
        usual if "scope" in arguments else usual + [p | {"scope": other[p["scope"]]} for p in usual]
    )


def _change_entry(session: Session, action: str, arguments: Arguments) -> str:
    result = _send(session, _ENTRY_WRITES[action], arguments)
    usage = result.usage
    figures = f"{usage.track}/{usage.scope}: {usage.used}/{usage.limit} chars"
    what = f"{action} entry {result.entry.id} ({figures})"
    return _outcome(session, result, what, arguments)


def _query(session: Session, arguments: Arguments) -> str:
    page = _send(session, requests.EntryQuery, arguments)
    lines = [bullet(f"{e.id} ({e.track}/{e.scope}): {e.text}") for e in page.entries]
    return "\n".join([f"{len(lines)} of {page.total} entries", *lines])


def _budget(session: Session, arguments: Arguments) -> str:
    report, lines = session.budget(), []
    for memory in report.memories:
        index = memory.index
        tracks = ", ".join(
            f"{row.track} entries {row.used}/{row.limit} chars" for row in memory.entries
        )
        lines.append(
            f"{memory.scope}: {index.entries} notes, index {index.lines}/{index.line_cap} lines "
            f"and {index.bytes}/{index.byte_cap} bytes, {tracks}"
        )
        lines += [f"  {n.topic} {n.body_chars}/{n.write_budget}" for n in memory.per_topic]
        lines += [
            bullet(f"unusable: {f.path}: {f.message}") for f in memory.anomalies.unreadable_files
        ]
    return "\n".join([*lines, f"Staged writes: {report.pending_writes}. Inbox: {report.inbox}."])


def _digest(session: Session, arguments: Arguments, folder: str) -> str:
    paragraphs: list[str] = []
    found: Digested
    if arguments.get("text") or arguments.get("messages"):
        found = _send(session, requests.Digest, arguments)
    else:
        from memctl.logs.digesting import digest_file
        from memctl.logs.finding import newest_log

        log = newest_log(folder)
        paragraphs.append(f"Read {log}")
        most, hint = arguments.get("maxItems", 50), arguments.get("topicHint")
        found = digest_file(session, log, most, hint, warn=paragraphs.append)
    paragraphs.append(f"{len(found.candidates)} candidates. Nothing was saved.")
    paragraphs += [bullet(f"{c.topic} ({c.kind}, {c.source}):\n{c.body}") for c in found.candidates]
    return "\n\n".join(paragraphs)


def _outcome(session: Session, receipt: Receipt, what: str, arguments: Arguments) -> str:
    if receipt.status == "held":
        return (
            f"held, NOT saved: {what}. The user must approve {receipt.review_id} with "
            "`memctl review`. Tell them so, and don't repeat the call."
        )
    if arguments.get("publish"):
        return f"staged: {what}. {_publish(session)}"
    return f'staged: {what}. It is safe, and is published at session end; view "live" shows it now.'


def _publish(session: Session) -> str:
    result = session.commit()
    text = f"Published {result.published}; other agents' new sessions see it."
    if result.conflicts:
        text += f" {len(result.conflicts)} met a conflict, and wait whole for the user's review."
    return text


_TOOLS: dict[str, Callable[[Session, Arguments], str]] = {
    "mem_read": _read,
    "mem_search": _search,
    "mem_write": _write,
    "memory": _memory,
    "mem_budget": _budget,
}
