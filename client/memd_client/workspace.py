"""Which workspace a folder belongs to. Reads git's files, because running git costs too much."""

import os
import re
from typing import NamedTuple

from memd_client.errors import InvalidInput
from memd_client.locations import StrPath
from memd_client.text import printable

_URL = r"(?s)[\w+.-]+://(?:[^/]*@)?([^/]*?)(?::\d*)?(/[^?#]*)?(?:[?#].*)?"
_SCP_FORM = r"(?s)(?:[^/]*@)?([^/:@]+):/?(.*)"


class Workspace(NamedTuple):
    """A workspace's folder, and its normalised `origin` remote if it has one."""

    path: str
    remote: str | None
    is_repository: bool


def find(folder: StrPath) -> Workspace:
    """Return the main checkout of the repository around `folder`, or else the folder itself."""
    try:
        start = checkout = os.path.realpath(folder)
    except FileNotFoundError:
        raise InvalidInput("the working directory has been deleted; change to another") from None
    while (git := _git_dir(checkout)) is None:
        if checkout == os.path.dirname(checkout):
            return Workspace(printable(start), None, False)
        checkout = os.path.dirname(checkout)
    if common := _read(git, "commondir").strip():
        git = os.path.realpath(os.path.join(git, common))
        checkout = os.path.dirname(git) if os.path.basename(git) == ".git" else git
    return Workspace(printable(checkout), _origin(_read(git, "config")), True)


def normalise_remote(url: str) -> str:
    """Reduce a remote's URL to `host/path`, the same for ssh and https, without credentials."""
    url = url.strip()
    if parts := re.fullmatch(_URL, url):
        url = parts[1].lower() + (parts[2] or "")
    elif parts := re.fullmatch(_SCP_FORM, url):
        url = f"{parts[1].lower()}/{parts[2]}"
    return url.rstrip("/").removesuffix(".git")


def _git_dir(checkout: str) -> str | None:
    git = os.path.join(checkout, ".git")
    if os.path.isdir(git):
        return git
    pointer = _read(checkout, ".git")
    if pointer.startswith("gitdir:"):
        return os.path.join(checkout, pointer.removeprefix("gitdir:").strip())
    return None


def _origin(config: str) -> str | None:
    in_origin = False
    for line in map(str.strip, config.splitlines()):
        name, _, value = line.partition("=")
        if line.startswith("["):
            in_origin = line.lower().startswith('[remote "origin"]')
        elif in_origin and name.strip().lower() == "url":
            return printable(normalise_remote(value.strip().strip('"'))) or None
    return None


def _read(folder: str, name: str) -> str:
    try:
        with open(os.path.join(folder, name), "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""
