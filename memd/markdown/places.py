"""workspace.json: the folders and remotes that a workspace memory belongs to."""

import msgspec

from memd.markdown.fields import check_version
from memd_client.errors import ParseError


class Place(msgspec.Struct, frozen=True):
    """A folder that belongs to a workspace, with its git remote if it has one."""

    path: str
    remote: str | None = None


class _File(msgspec.Struct):
    """The JSON object in workspace.json."""

    version: int
    places: list[Place] = msgspec.field(default_factory=list)


def render_places(places: list[Place]) -> str:
    """Render the text of workspace.json."""
    return msgspec.json.format(msgspec.json.encode(_File(1, places))).decode() + "\n"


def parse_places(text: str) -> list[Place]:
    """Return the places in the text of workspace.json, or raise ParseError."""
    try:
        file = msgspec.json.decode(text, type=_File)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ParseError(f"{error}; mend or delete the file", line=None) from None
    check_version(str(file.version), 1)
    return file.places
