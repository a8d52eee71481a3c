"""Part of `make soak`: a store with ten times the history is as quick and as small.

Two daemons hold the same live records. One has had ten times the sessions, rewrites and searches of
the other, and they are then timed in turn. Exits 1 if any ratio is over the limit.
"""

import argparse
import sys
from contextlib import suppress
from itertools import count

from scratch import resident_mb, scratch_daemon
from speed import side_by_side, wait_until_idle
from words import Words

from memd_client.errors import NoteNotFound

LIMIT = 1.5
NOTES = 20


def age(memd, sessions):
    """Each session reads its prompt, rewrites a note and an entry, and searches ten times."""
    words = Words(0)
    memd.add("the fact")
    for n in range(NOTES):
        memd.write(f"note-{n}", words.text())
    for n in range(sessions):
        with memd.session() as session:
            session.prompt()
            session.write("note-0", text := words.text())
            session.replace_entry("user", "user-global", "the fact", f"the fact {n}")
            for k in range(10):
                new_word = "".join(chr(97 + int(digit)) for digit in f"{n}{k}")
                session.search(f"{words.question_about(text)} zq{new_word}")
    wait_until_idle(memd)


def calls(memd):
    words, numbers = Words(1), count()
    session = memd.session()
    question = words.question_about(session.read("note-0").note.body)

    def miss():
        with suppress(NoteNotFound):
            session.read("mote-0")

    def whole_session():
        with memd.session() as other:
            other.prompt()
            other.write("note-1", words.text())

    return {
        "read": lambda: session.read("note-0"),
        "read of a missing note": miss,
        "search": lambda: session.search(question),
        "write": lambda: session.write("note-2", f"text {next(numbers)}"),
        "open, prompt, write and close": whole_session,
    }


def first_search(memd):
    memd.restart()
    session = memd.session()
    question = Words(1).question_about(session.read("note-0").note.body)
    wait_until_idle(memd)
    return side_by_side(1, 1, call=lambda: session.search(question))["call"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=500, help="for the younger store")
    sessions = parser.parse_args().sessions
    with scratch_daemon() as young, scratch_daemon() as old:
        age(young, sessions)
        age(old, 10 * sessions)
        ratios = {"resident memory": resident_mb(old.process.pid) / resident_mb(young.process.pid)}
        young_calls, old_calls = calls(young), calls(old)
        for name in young_calls:
            times = side_by_side(10, young=young_calls[name], old=old_calls[name])
            ratios[name] = times["old"] / times["young"]
        firsts = [min(first_search(memd) for _ in range(3)) for memd in (young, old)]
        ratios["first search after a start"] = firsts[1] / firsts[0]
    for name, ratio in ratios.items():
        print(f"{ratio:5.2f}×  {name}")
    sys.exit(max(ratios.values()) > LIMIT)


if __name__ == "__main__":
    main()
