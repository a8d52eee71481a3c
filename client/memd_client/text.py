"""Turning the bytes of a person's file, or of its name, into text."""

import os

from memd_client.errors import ParseError


def decode(data: bytes) -> str:
    """Decode a whole file as UTF-8, or as its byte order mark says.

    Raises ParseError, with the line in its details, at the first byte that isn't valid text.
    """
    # Only the daemon and memctl call this, so the library alone needn't have the package.
    import webencodings

    try:
        text, _ = webencodings.decode(data, "utf-8", errors="strict")
    except UnicodeDecodeError as error:
        raise ParseError(
            f"byte 0x{error.object[error.start]:02X} is not valid text; save the file as UTF-8",
            line=error.object[: error.start].decode(error.encoding, "replace").count("\n") + 1,
        ) from None
    return text


def printable(text: str) -> str:
    """Spell out the bytes of a file name that aren't UTF-8, since JSON can't carry them."""
    return os.fsencode(text).decode(errors="backslashreplace")
