"""Merging `workspace.json`.

Only the machine that recorded a place changes it. So this machine's places come from here, and all
others from the remote. The exception is a place of its own that is new since the base: this machine
has forgotten it, as when it is restored from a backup. An alias, once made, stays.
"""

from collections.abc import Iterable
from contextlib import suppress

from msgspec.structs import replace

from memd.markdown import layout
from memd.markdown.places import Alias, Place, WorkspaceFile, parse_workspace
from memd.rules.aliases import Aliases, target_of
from memd.rules.workspaces import is_local, is_same_folder, remotes_of, shared_remotes
from memd.store.files import FileRef
from memd.store.tables import Tables
from memd.sync.trees import Remote, Tree, Unreadable
from memd.transactions.workspace_merge import Regrouping

# For a place that came into the remote some other way, as from a root that was pushed by hand.
_UNKNOWN_MACHINE = "unknown"


def take(regrouping: Regrouping, remote: Remote, memory: str, machine: str) -> None:
    """Take a memory's alias and places from the tip. Raises Unreadable."""
    tip = remote.tip
    regrouping.places.setdefault(memory, [])
    if (file := tip.workspace(memory)) and file.merged and file.merged.into != memory:
        _take_alias(regrouping, memory, file.merged)
    target = target_of(memory, regrouping.aliases)
    if (theirs := _others_places(tip, target, regrouping.aliases, machine)) is not None:
        known = regrouping.places.setdefault(target, [])
        own = [place for place in known if is_local(place, machine)]
        theirs = _not_superseded(theirs, own)
        if set(known) != {*theirs, *own}:
            regrouping.places[target] = [*theirs, *own]
    for place in _places_in(tip, target, regrouping.aliases) or ():
        if place.machine == machine and not _lists(remote.base, target, regrouping.aliases, place):
            _take_back(regrouping, remote, target, place)


def join_shared_remotes(regrouping: Regrouping, tables: Tables, arriving: Iterable[str]) -> None:
    """Merge the memories that have one remote, into the first by id of those that have records."""
    in_use = set(arriving)
    for group in shared_remotes(regrouping.places):
        used = [memory for memory in group if memory in in_use or tables.versions.has_any(memory)]
        target = min(used or group)
        for memory in sorted(set(group) - {target}):
            regrouping.join(memory, Alias(target))


def to_send(
    tables: Tables, tip: Tree, memory: str, machine: str, *, with_records: bool
) -> WorkspaceFile | None:
    """Return what the tip's workspace.json should say, or None if it does. Raises Unreadable.

    A mere visit makes no commit. So it goes by the local file, and not the journal, and a folder
    that brings no new remote waits until it can go `with_records` of its memory.
    """
    text = tables.files.get(FileRef(memory, layout.WORKSPACE_FILE)).text
    if not text:
        return None
    local, remote = parse_workspace(text), tip.workspace(memory)
    places: list[Place] = []
    if not local.merged:
        stamped = [replace(place, machine=place.machine or machine) for place in local.places]
        theirs = _others_places(tip, memory, tables.workspaces.aliases(), machine)
        places = (
            stamped if theirs is None else theirs + [p for p in stamped if p.machine == machine]
        )
    if remote and remote.merged == local.merged:
        there, here = set(_stamped(remote.places)), set(places)
        can_wait = not with_records and there < here and _remotes(there) == _remotes(here)
        if there == here or can_wait:
            return None
    return WorkspaceFile(1, places, local.merged)


def _take_alias(regrouping: Regrouping, memory: str, theirs: Alias) -> None:
    """Follow the remote's merge, even where this machine has merged another way."""
    aliases = regrouping.aliases
    # If the merge was made the other way round here, that one is dropped.
    step, seen = theirs.into, set()
    while step in aliases and step not in seen:
        seen.add(step)
        if aliases[step].into == memory:
            del aliases[step]
        else:
            step = aliases[step].into
    ours = aliases.get(memory)
    earlier_target = target_of(memory, aliases)
    regrouping.join(memory, Alias(theirs.into, (ours.renamed if ours else {}) | theirs.renamed))
    if ours and earlier_target != (target := target_of(memory, aliases)):
        regrouping.join(earlier_target, Alias(target))


def _not_superseded(theirs: list[Place], own: list[Place]) -> list[Place]:
    """Leave out each place whose checkout has been recorded again under another machine id.

    A machine that loses its journal gets a new id, and nobody updates the old one's places. They
    stay in the remote, where the last machine to write lists its own at the end.
    """
    newest = {place.checkout: place for place in (*theirs, *own)}
    return [place for place in theirs if not place.checkout or newest[place.checkout] == place]


def _take_back(regrouping: Regrouping, remote: Remote, target: str, place: Place) -> None:
    """Take a place that this machine has forgotten, unless it has since seen that folder change."""
    aliases = regrouping.aliases
    earlier = [
        (memory, other)
        for memory, places in regrouping.places.items()
        for other in places
        if is_local(other, place.machine) and is_same_folder(place, other)
    ]
    if all(
        _lists(remote.base, memory, aliases, other)
        and not _lists(remote.tip, memory, aliases, other)
        for memory, other in earlier
    ):
        for memory, other in earlier:
            regrouping.places[memory] = [p for p in regrouping.places[memory] if p != other]
        regrouping.places[target] = [*regrouping.places[target], place]


def _lists(tree: Tree, target: str, aliases: Aliases, place: Place) -> bool:
    with suppress(Unreadable):
        return place in (_places_in(tree, target, aliases) or ())
    return False


def _others_places(tip: Tree, target: str, aliases: Aliases, machine: str) -> list[Place] | None:
    """List other machines' places in a memory and its aliases, or None if the tip has no file."""
    places = _places_in(tip, target, aliases)
    return places and [place for place in places if place.machine != machine]


def _places_in(tree: Tree, target: str, aliases: Aliases) -> list[Place] | None:
    members = [target, *(memory for memory in aliases if target_of(memory, aliases) == target)]
    files = list(filter(None, [tree.workspace(memory) for memory in members]))
    places = _stamped(place for file in files for place in file.places)
    return list(dict.fromkeys(places)) if files else None


def _remotes(places: Iterable[Place]) -> set[str]:
    return {remote for place in places for remote in remotes_of(place)}


def _stamped(places: Iterable[Place]) -> list[Place]:
    return [replace(place, machine=place.machine or _UNKNOWN_MACHINE) for place in places]
