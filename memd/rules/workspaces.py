"""Which memory a folder belongs to.

Each workspace memory has a list of places: the folders that it has been used in, each with the
remote that it had then. These functions take that map and return a new one, and never change the
one that they are given.
"""

import hashlib
from collections.abc import Container, Mapping

from memd.markdown.layout import topic_from
from memd.markdown.places import Place

# The places of each workspace memory, by its id.
Places = Mapping[str, list[Place]]


def find_memory(place: Place, known: Places) -> str | None:
    """Return the memory that a place belongs to, if it has one.

    It matches by path, unless the remotes show that the path has been reused, and then by remote.
    A memory whose list of places is lost or unreadable is still known by the id that it was given.
    """
    others = [(other, memory) for memory, places in known.items() for other in places]
    ranked = [(rank, memory) for other, memory in others if (rank := _likeness(place, other))]
    if ranked:
        return max(ranked, key=lambda pair: pair[0])[1]
    own_id = _new_memory_id(place, ())
    return own_id if known.get(own_id) == [] else None


def rivals(known: Places) -> dict[str, list[str]]:
    """Map each folder that several memories list, with the same remote, to those memories."""
    claims: dict[Place, list[str]] = {}
    for memory, places in known.items():
        for place in dict.fromkeys(places):
            claims.setdefault(place, []).append(memory)
    return {place.path: memories for place, memories in claims.items() if len(memories) > 1}


def visit(place: Place, known: Places) -> tuple[str, Places]:
    """Return a place's memory, which may be a new one, and the map with the place in it."""
    memory = find_memory(place, known) or _new_memory_id(place, known)
    return memory, {**known, memory: _with_place(known.get(memory, []), place)}


def link(place: Place, memory: str, known: Places) -> Places:
    """Return the map with a folder moved to this memory, and out of any other."""
    linked = {m: [p for p in places if p.path != place.path] for m, places in known.items()}
    linked[memory].append(place)
    return linked


def join(places: list[Place], known: Places) -> Places:
    """Return the map with these places in the first one's memory, less any that have a memory."""
    for place in places:
        if find_memory(place, known) is None:
            memory, known = visit(places[0], known)
            known = link(place, memory, known)
        else:
            # The memory may be known only by its remote, and records name it by this path.
            _, known = visit(place, known)
    return known


def differences(old: Places, new: Places) -> Places:
    """Return the memories whose places have changed, with their new places."""
    return {memory: places for memory, places in new.items() if old.get(memory) != places}


def _likeness(place: Place, other: Place) -> int:
    if place == other:
        return 3
    if place.path == other.path and not (place.remote and other.remote):
        return 2
    return int(place.remote is not None and place.remote == other.remote)


def _with_place(places: list[Place], place: Place) -> list[Place]:
    """Add a place to a memory's list. A path keeps a remote that it once had."""
    if place in places or (place.remote is None and any(p.path == place.path for p in places)):
        return places
    return [*(other for other in places if other != Place(place.path)), place]


def _new_memory_id(place: Place, taken: Container[str]) -> str:
    """Make an id of the folder's name, for people, and a hash, so that no two folders share it."""
    name = topic_from(place.path.rstrip("/").rpartition("/")[2], 32) or "workspace"
    seed = f"{place.path}\0{place.remote or ''}"
    while (memory := f"{name}-{hashlib.sha256(seed.encode()).hexdigest()[:8]}") in taken:
        seed = memory
    return memory


def shared_remotes(known: Places) -> list[list[str]]:
    """List the groups of memories that have a remote in common."""
    by_remote: dict[str, set[str]] = {}
    for memory, places in known.items():
        for place in places:
            if place.remote:
                by_remote.setdefault(place.remote, set()).add(memory)
    return [sorted(group) for group in by_remote.values() if len(group) > 1]
