"""workspace.json: the folders and remotes that a workspace memory belongs to."""

import msgspec

from memd.markdown import layout
from memd.markdown.fields import check_version
from memd_client.errors import ParseError


class Place(msgspec.Struct, frozen=True, omit_defaults=True):
    """A folder that belongs to a workspace, with its git remote if it has one."""

    path: str
    remote: str | None = None
    # The id of the machine that recorded it, which alone may change it. None means this one.
    machine: str | None = None
    # The client's token for the repository, which a move keeps and a new clone doesn't have.
    checkout: str | None = None
    # The remote before ssh's aliases and git's rewriting, if they change it.
    written_remote: str | None = None


class Alias(msgspec.Struct, frozen=True, omit_defaults=True):
    """Says which memory one has been merged `into`, and the new names of topics that clashed."""

    into: str
    renamed: dict[str, str] = msgspec.field(default_factory=dict)


class WorkspaceFile(msgspec.Struct, frozen=True, omit_defaults=True):
    """The JSON object in workspace.json."""

    version: int
    places: list[Place] = msgspec.field(default_factory=list)
    merged: Alias | None = None


def render_workspace(places: list[Place], merged: Alias | None) -> str:
    """Render the text of workspace.json."""
    data = msgspec.json.encode(WorkspaceFile(1, places, merged))
    return msgspec.json.format(data).decode() + "\n"


def parse_workspace(text: str) -> WorkspaceFile:
    """Parse the text of workspace.json, or raise ParseError."""
    try:
        file = msgspec.json.decode(text, type=WorkspaceFile)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ParseError(f"{error}; mend or delete the file", line=None) from None
    check_version(str(file.version), 1)
    names = [file.merged.into, *file.merged.renamed.values()] if file.merged else []
    if not all(map(layout.TOPIC.fullmatch, names)):
        raise ParseError("`merged` has a name that is no id or topic; mend the file", line=None)
    return file
