"""Wording a refusal for a model, with the figures and the exact call to make next."""

from typing import Any

import msgspec

from memd_client import MemdError, errors
from memd_client.items import bullet


def after(error: Exception, tool: str, arguments: dict[str, Any]) -> str:
    """Return the text of a failed tool call: the error, and then what to do about it."""
    if not isinstance(error, MemdError):
        return f"FAILED: {error}"
    return "\n".join([f"{error.code}: {error}", *_next_steps(error, tool, arguments)])


def _call(tool: str, **arguments: object) -> str:
    return f"{tool} {msgspec.json.encode(arguments).decode()}"


def _listed(entries: list[dict[str, str]]) -> list[str]:
    return [bullet(f"{entry['id']}: {' '.join(entry['text'].split())}") for entry in entries]


def _next_steps(error: MemdError, tool: str, arguments: dict[str, Any]) -> list[str]:
    details = error.details
    match error:
        case errors.WriteBudgetExceeded():
            needed = details["usage"]["bodyChars"]
            return [f'Next: repeat this {tool} call with shorter content, or "budget": {needed}.']
        case errors.IndexBudgetExceeded():
            steps = [f'Next: repeat this {tool} call with "archived": true.']
            for topic in details["leastRecentlyUsed"][:1]:
                call = _call("mem_write", action="archive", topic=topic, scope=details["scope"])
                steps.append(f"Or make room with {call}, and repeat it as it is.")
            return steps
        case errors.BudgetExceeded():
            return _room_in_a_track(details, tool)
        case errors.AmbiguousMatch():
            return [*_listed(details["sample"]), "Next: repeat the call with one id as the match."]
        case errors.EntryNotFound():
            return [f"Next: {_call('memory', action='query', view='live')} gives tracks and ids."]
        case errors.Conflict() if "rev" in details:
            current = details["current"] or {}
            text = current.get("body") or current.get("text") or "(deleted)"
            retry = (
                f'Next: redo your change on this text, and repeat with "baseRev": {details["rev"]}.'
            )
            return ["It now reads:", text, retry]
        case errors.NoteNotFound() if details.get("live") or details.get("pending"):
            return [f"Next: {_call('mem_read', topic=arguments.get('topic'), view='live')}"]
        case errors.NoteNotFound():
            return [f"Next: {_call('mem_search', query=details['topic'])}"]
    return []


def _room_in_a_track(details: dict[str, Any], tool: str) -> list[str]:
    unused, short = details["leastRecentlyUsed"], details["needed"] - details["limit"]
    place = {"track": details["track"], "scope": details["scope"]}
    calls = []
    for entry in unused:
        calls.append(_call("memory", action="archive", **place, match=entry["id"]))
        if (short := short - len(entry["text"])) <= 0:
            steps = f"Next: {', '.join(calls)}, then repeat this call."
            return ["Least recently used:", *_listed(unused), steps]
    return [f'Next: repeat this {tool} call with shorter text, or "archived": true.']
