"""What every part of the service needs: the configuration, the journal, the time."""

from collections.abc import Callable

from memd.config import Config
from memd.markdown import layout
from memd.markdown.places import Place
from memd.records import GLOBAL, Author, Ref
from memd.rules import workspaces as rules
from memd.store.files import FileRef
from memd.store.journal import Journal
from memd.store.ledger import Event
from memd.store.tables import Tables

# Wall-clock time, in epoch milliseconds.
Clock = Callable[[], int]


class Workspaces:
    """Which folders each workspace memory belongs to. Its files come with its first write."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self.places = journal.tables.workspaces.all()

    def memory_for(self, place: Place) -> str:
        memory = rules.find_memory(place, self.places) or rules.new_memory_id(place, self.places)
        self._update(memory, rules.with_place(self.places.get(memory, []), place))
        return memory

    def join(self, places: list[Place]) -> None:
        """Have these places share a memory, less any that already belong to another."""
        for place in places:
            if rules.find_memory(place, self.places) is None:
                self.link(place, self.memory_for(places[0]))

    def link(self, place: Place, memory: str) -> None:
        for other, places in self.places.items():
            kept = [known for known in places if known.path != place.path]
            self._update(other, [*kept, place] if other == memory else kept)

    def adopt(self, memory: str, places: list[Place], on_disk: list[str]) -> None:
        """Take a workspace file's word. If its folder was renamed, the old name gives way."""
        for other in self.places.keys() - {memory, *on_disk}:
            self._update(other, [p for p in self.places[other] if p not in places], from_file=True)
        self._update(memory, places, from_file=True)

    def _update(self, memory: str, places: list[Place], *, from_file: bool = False) -> None:
        def save(tables: Tables) -> None:
            tables.workspaces.save(memory, places)
            if tables.versions.has_any(memory) and not from_file:
                file = FileRef(memory, layout.WORKSPACE_FILE)
                tables.files.mark_unwritten([file], tables.versions.head())

        if self.places.get(memory) != places:
            # A new dict each time, so that other threads can read the old one in peace.
            self.places = self.places | {memory: places}
            self._journal.defer(save)

    def in_use(self, tables: Tables) -> list[str]:
        """Those that have been written to, by memd or by hand."""
        return [m for m in self.places if tables.versions.has_any(m) or tables.files.problems(m)]

    def path_of(self, memory: str) -> str:
        places = self.places.get(memory)
        return places[-1].path if places else ""


class Recalls:
    """How often and how lately each entry was recalled. It lives here so that reads never wait."""

    def __init__(self, journal: Journal) -> None:
        self._recalls = journal.tables.uses.of_entries()

    def of(self, ref: Ref) -> tuple[int, int | None]:
        return self._recalls.get(ref, (0, None))

    def count(self, ref: Ref, now: int) -> int:
        """Gives the new count, for the caller to have saved."""
        count = self.of(ref)[0] + 1
        self._recalls[ref] = count, now
        return count


class Context:
    def __init__(self, config: Config, journal: Journal, now: Clock) -> None:
        self.config = config
        self.journal = journal
        self.now = now
        self.workspaces = Workspaces(journal)
        self.recalls = Recalls(journal)

    def event(self, action: str, outcome: str, author: Author) -> Event:
        return Event(self.now(), action, outcome, author)

    def every_memory(self, tables: Tables) -> tuple[str, ...]:
        return (GLOBAL, *self.workspaces.in_use(tables))
