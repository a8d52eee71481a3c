"""Loading other packages' adapters, from the `memd.adapters` entry-point group."""

import importlib
import logging
import sys
from collections.abc import Callable
from importlib.metadata import EntryPoint, entry_points

from memd import adapters
from memd_client.wire.shapes import BrokenAdapter

log = logging.getLogger(__name__)


class Plugins:
    """The built-in adapters and the installed ones, with a list of any that failed to load."""

    def __init__(self) -> None:
        self.registry = adapters.with_built_ins()
        self.broken: list[BrokenAdapter] = []
        self._unregister: list[Callable[[], None]] = []
        self.reload()

    def reload(self) -> None:
        """Load the installed adapters afresh. One that is broken stops none of the others."""
        while self._unregister:
            self._unregister.pop()()
        self.broken = []
        importlib.invalidate_caches()
        for point in entry_points(group="memd.adapters"):
            try:
                self._unregister.append(self.registry.register(_load(point)))
            except (Exception, SystemExit) as error:
                self.broken.append(BrokenAdapter(point.name, f"{type(error).__name__}: {error}"))
                log.warning("the adapter %s is broken: %s", point.name, error)


def _load(point: EntryPoint) -> object:
    """Return the adapter that an entry point names, or that its class or function makes."""
    # The module is imported again, so that a reload finds a package's new code.
    sys.modules.pop(point.module, None)
    target = point.load()
    return target() if callable(target) else target
