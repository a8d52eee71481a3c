"""Three machines write, edit by hand, delete, sync and die at random, and end up agreeing.

Every line that is written has a word of its own. At the end, each such word must be in a record or
an inbox, unless a later change deliberately took it out.
"""

import random
import re
import subprocess
import time
from contextlib import suppress
from itertools import count

import pytest
from harness import SOAK, append, edit
from machines import settle

from memd_client import MemdError

TOPICS = ["rye", "spelt", "oats", "corn"]
WORD = re.compile(r"w\d+x")


class World:
    def __init__(self, seed, machines, home):
        self.random = random.Random(seed)
        self.machines = machines
        self.folders = [home / "shop", home / "run"]
        self.numbers = count()
        self.acknowledged = set()
        self.taken_out = set()
        self.maybe_merging = set()

    def word(self):
        return f"w{next(self.numbers)}x"

    def write(self, machine):
        """Make one change in a session, and keep count of the words that it adds and takes out."""
        word, choose = self.word(), self.random.choice
        topic, scope = choose(TOPICS), choose(["user-global", "workspace"])
        with machine.session(workspace=choose(self.folders)) as session, suppress(MemdError):
            entries = session.query(archived=self.random.random() < 0.2).entries
            entry, before = choose(entries or [None]), ""
            with suppress(MemdError):
                before = session.read(topic, scope).note.body
            match choose(["add", "add", "append", "append", "line", "delete", "shelve", "entry"]):
                case "append":
                    session.write(topic, word, scope=scope, append=True, make_room=True)
                case "line" if before:
                    line = choose(before.split("\n"))
                    session.edit(topic, line, word, scope, make_room=True)
                    self.taken_out.add(line)
                case "delete":
                    session.delete(topic, scope)
                    self.taken_out.update(WORD.findall(before))
                    return
                case "shelve":
                    session.archive(topic, scope, choose([True, False]), make_room=True)
                    return
                case "entry" if entry:
                    if not self.change_entry(session, entry, word):
                        return
                case _:
                    session.add_entry("user", scope, f"{word} {'.' * 30}", make_room=True)
            self.acknowledged.add(word)

    def change_entry(self, session, entry, word):
        """Change an entry, and return whether that put the word in it."""
        action = self.random.choice(["replace", "remove", "archive", "move"])
        if action == "replace":
            session.replace_entry(None, None, entry.id, word, make_room=True)
        elif action == "remove":
            session.remove_entry(None, None, entry.id)
        elif action == "archive":
            session.archive_entry(None, None, entry.id, not entry.archived, make_room=True)
        else:
            other = "workspace" if entry.scope == "user-global" else "user-global"
            session.edit_entry(entry.id, new_scope=other, make_room=True)
        if action in ("replace", "remove"):
            self.taken_out.update(WORD.findall(entry.text))
        return action == "replace"

    def edit_by_hand(self, machine):
        if machine in self.maybe_merging:
            # The daemon finishes a killed round's merge, which may move a file under this edit.
            self.maybe_merging.remove(machine)
            machine.restart()
        notes, word = sorted(machine.root.glob("memories/*.md")), self.word()
        if notes and self.random.random() < 0.5:
            note = self.random.choice(notes)
            old = self.random.choice(WORD.findall(note.read_text()))
            edit(note, old, word)
            self.taken_out.add(old)
        elif (entries := machine.root / "entries/agent.md").exists():
            append(entries, self.random.choice([f"- {word}\n", f"\nProse {word}\n"]))
        else:
            machine.add(word, "agent")
        self.acknowledged.add(word)
        machine.owner.status()

    def sync(self, machine):
        machine.sync(allow_deletions=True)

    def die_in_a_round(self, machine):
        """Kill a real `memctl sync` at some moment, and perhaps the daemon with it."""
        command = ["memctl", "sync", "--root", machine.root, "--config", machine.config]
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as sync:
            time.sleep(self.random.uniform(0.1, 0.4))
            sync.kill()
        if self.random.random() < 0.5:
            machine.restart(9)
        else:
            self.maybe_merging.add(machine)

    def step(self):
        steps = [self.write, self.sync, self.edit_by_hand, self.die_in_a_round]
        [step] = self.random.choices(steps, [12, 4, 2, 1])
        step(self.random.choice(self.machines))


@pytest.mark.parametrize("seed", range(30 if SOAK else 2))
def test_three_machines_agree_and_lose_nothing(machine, home, seed):
    machines = [machine(name) for name in ("laptop", "desktop", "server")]
    for each in machines:
        each.configure(indexLines=30, budgets={"user": {"userGlobal": 200, "workspace": 200}})
        each.sync()
    world = World(seed, machines, home)
    for _ in range(300 if SOAK else 120):
        world.step()
    for each in machines:
        world.sync(each)
    settle(*machines)
    inboxes = "".join(each.inbox_text() for each in machines)
    for each in machines:
        words = WORD.findall(b"".join(each.markdown().values()).decode())
        assert len(words) == len(set(words))
        assert world.acknowledged - world.taken_out <= {*words, *WORD.findall(inboxes)}
        for memory in each.owner.budget().memories:
            assert not memory.index.over_budget
            assert all(track.used <= track.limit for track in memory.entries)
