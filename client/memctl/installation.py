"""How other programs must call this installation."""

import os
import sys
import sysconfig
from itertools import pairwise

from memd_client.locations import Locations

_MODULES = {"memd": "memd", "memctl": "memctl.main"}


def command_line(program: str, where: Locations, *arguments: str) -> list[str]:
    """Return the command line that runs this installation's `memd` or `memctl` on a root.

    Every path in it is absolute, since harnesses and systemd drop the environment.
    """
    script = os.path.join(sysconfig.get_path("scripts"), program)
    start = (
        [script] if os.access(script, os.X_OK) else [sys.executable, "-P", "-m", _MODULES[program]]
    )
    return [*start, *arguments, "--root", where.root, "--config", where.config]


def locations_in(command: list[str]) -> tuple[str | None, str | None]:
    """Return the root and the configuration file that a `command_line` names."""
    following = dict(pairwise(command))
    return following.get("--root"), following.get("--config")
