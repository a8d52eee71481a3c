"""Turning the bytes of a person's file into text."""

import codecs

from memd_client.errors import ParseError


def encoding_of(start: bytes) -> str:
    """UTF-8, unless a byte order mark says UTF-16. Either codec drops the mark."""
    return "utf-16" if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"


def decode(data: bytes) -> str:
    """Decode a whole file, or name the line that isn't text."""
    encoding = encoding_of(data)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        raise ParseError(
            f"byte 0x{error.object[error.start]:02X} is not valid text; save the file as UTF-8",
            line=error.object[: error.start].decode(encoding, "replace").count("\n") + 1,
        ) from None
