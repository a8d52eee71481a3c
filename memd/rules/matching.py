"""Finding the one entry that a `match` means."""

from collections.abc import Callable, Iterable

from memd.records import Entry
from memd_client.errors import AmbiguousMatch, EntryNotFound
from memd_client.wire.shapes import Scope, Track

_SAMPLE_SIZE = 5


def containing(text: str, entries: Iterable[Entry]) -> Iterable[Entry]:
    """Yield the entries that contain a text, ignoring case."""
    wanted = text.casefold()
    return (entry for entry in entries if wanted in entry.text.casefold())


def only_match(
    match: str,
    track: Track,
    scope: Scope,
    shelf: Callable[[bool], Iterable[Entry]],
    *,
    restoring: bool,
) -> Entry:
    """Return the one entry that contains `match`, or raise EntryNotFound or AmbiguousMatch.

    `shelf(True)` gives the archived entries, and `shelf(False)` the active ones. The archive is
    searched first when `restoring`, and the active entries otherwise. The other shelf is searched
    only if the first has no match.
    """
    found = list(containing(match, shelf(restoring)))
    if not found:
        found = list(containing(match, shelf(not restoring)))
    if not found:
        raise EntryNotFound(
            f"no {track} entry ({scope}) contains that text; check the track and the scope, "
            "and match part of one's text, or its id",
            track=track,
            scope=scope,
            match=match,
        )
    if len(found) > 1:
        raise AmbiguousMatch(
            f"{len(found)} entries contain that text; match more of it, or use an id from `sample`",
            track=track,
            scope=scope,
            match=match,
            candidates=len(found),
            sample=[{"id": entry.id, "text": entry.text} for entry in found[:_SAMPLE_SIZE]],
        )
    return found[0]
