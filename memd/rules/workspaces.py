"""Which memory a folder belongs to."""

import hashlib
from collections.abc import Container, Mapping

from memd.markdown.layout import topic_from
from memd.markdown.places import Place


def find_memory(place: Place, known: Mapping[str, list[Place]]) -> str | None:
    """By path, unless the remotes show that the path has been reused; and then by remote."""
    others = [(other, memory) for memory, places in known.items() for other in places]
    ranked = [(rank, memory) for other, memory in others if (rank := _likeness(place, other))]
    return max(ranked, key=lambda pair: pair[0])[1] if ranked else None


def _likeness(place: Place, other: Place) -> int:
    if place == other:
        return 3
    if place.path == other.path and not (place.remote and other.remote):
        return 2
    return int(place.remote is not None and place.remote == other.remote)


def with_place(places: list[Place], place: Place) -> list[Place]:
    """A memory's places once it has been seen at this one. A path keeps a remote it once had."""
    if place in places or (place.remote is None and any(p.path == place.path for p in places)):
        return places
    return [*(other for other in places if other != Place(place.path)), place]


def new_memory_id(place: Place, taken: Container[str]) -> str:
    """The folder's name for people, and a hash so that no two folders share it."""
    name = topic_from(place.path.rstrip("/").rpartition("/")[2], 32) or "workspace"
    seed = f"{place.path}\0{place.remote or ''}"
    while (memory := f"{name}-{hashlib.sha256(seed.encode()).hexdigest()[:8]}") in taken:
        seed = memory
    return memory
