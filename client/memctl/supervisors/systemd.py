"""Running memd as a systemd user service, with systemd listening on its two sockets."""

import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from memctl.errors import Failure
from memctl.installation import command_line
from memd_client.locations import Locations, socket_path

_DAEMON_UNITS = ("memd.socket", "memd.service")
_ENABLED = (*_DAEMON_UNITS, "memd-sync.timer")
_UNITS = (*_ENABLED, "memd-sync.service")


def stop() -> None:
    """Stop the service if it is installed. Raises Failure if this user has no systemd."""
    _require_systemd()
    if (_unit_folder() / "memd.service").exists():
        _systemctl("stop", *_DAEMON_UNITS)


def install(units: dict[str, str]) -> list[Path]:
    """Write the unit files, enable and start them, and return their paths."""
    folder = _unit_folder()
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in units.items():
        (folder / name).write_text(text, errors="surrogateescape")
    _systemctl("daemon-reload")
    _systemctl("enable", "--now", *_ENABLED)
    return [folder / name for name in _UNITS]


def remove() -> list[Path]:
    """Stop, disable and delete the unit files that are installed, and return their paths."""
    paths = [path for name in _UNITS if (path := _unit_folder() / name).exists()]
    if paths:
        _require_systemd()
        names = [path.name for path in paths]
        _systemctl("disable", "--now", *names)
        for path in paths:
            path.unlink()
        _systemctl("daemon-reload")
    return paths


def render_units(where: Locations) -> dict[str, str]:
    """Return the name and the text of each unit file, filled in for a root."""
    runtime = where.runtime()
    if not runtime.isprintable() or runtime.endswith((" ", "\\")):
        raise Failure(f"systemd can't listen in {runtime!r}; set $MEMD_RUNTIME_DIR to a plain path")
    start = _exec_line([*command_line("memd", where), "--runtime-dir", runtime])
    sync = _exec_line(command_line("memctl", where, "sync", "--background"))
    sockets = (socket_path(runtime, owner=owner).replace("%", "%%") for owner in (True, False))
    return {
        "memd.service": _filled("memd.service", "ExecStart", iter([start])),
        "memd.socket": _filled("memd.socket", "ListenStream", sockets),
        "memd-sync.service": _filled("memd-sync.service", "ExecStart", iter([sync])),
        "memd-sync.timer": _unit("memd-sync.timer"),
    }


def _exec_line(command: list[str]) -> str:
    program, *arguments = command
    words = [program] + [argument.replace("$", "$$") for argument in arguments]
    return " ".join(map(_quoted, words))


def _filled(name: str, key: str, values: Iterator[str]) -> str:
    """Return a unit file with new values for a key."""
    return re.sub(f"(?m)^{key}=.*", lambda _: f"{key}={next(values)}", _unit(name))


def _unit(name: str) -> str:
    """Return a unit file without its first comment, from the wheel's copy or the checkout's."""
    package = Path(__file__).parents[1]
    file = package / "units" / name
    text = (file if file.exists() else package.parents[1] / "systemd" / name).read_text()
    return text.split("\n\n", 1)[1]


def _quoted(word: str) -> str:
    escaped = re.sub(r'[\\"\x00-\x1f\x7f]', lambda found: f"\\x{ord(found[0]):02x}", word)
    escaped = escaped.replace("%", "%%")
    return escaped if re.fullmatch(r"[\w/.-]+", word, re.ASCII) else f'"{escaped}"'


def _unit_folder() -> Path:
    return platformdirs.user_config_path("systemd") / "user"


def _require_systemd() -> None:
    probe = ["systemctl", "--user", "show-environment"]
    if not shutil.which("systemctl") or subprocess.run(probe, capture_output=True).returncode:
        raise Failure(
            "systemd is not running for this user, so nothing was changed; "
            "memd works without it, since clients autostart the daemon when they need it"
        )


def _systemctl(*arguments: str) -> None:
    done = subprocess.run(["systemctl", "--user", *arguments], capture_output=True, text=True)
    if done.returncode:
        raise Failure(
            f"`systemctl --user {' '.join(arguments)}` failed: {done.stderr.strip()}; "
            "see `journalctl --user -u memd`"
        )
