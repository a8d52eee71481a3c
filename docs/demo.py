"""`make demo`: several agents share one memory, through the real daemon, in a scratch folder."""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from itertools import count
from pathlib import Path

import memd_client

AGENTS = {
    "planner": ("release-plan", "Releases go out on Tuesdays.", "When we release"),
    "coder": ("deploy-region", "We deploy to us-east-1.", "Where we deploy"),
    "tester": ("flaky-tests", "test_upload needs a retry.", "Known flaky tests"),
}


def work(agent: str) -> str:
    topic, body, summary = AGENTS[agent]
    with memd_client.connect() as memd, memd.session(agent) as memory:
        memory.write(topic, body, summary=summary)
        memory.write("team-log", f"{agent} was here", summary="Who did what", append=True)
    return f"{agent} (pid {os.getpid()}) wrote {topic}, and appended to team-log"


def step(title: str) -> None:
    print(f"\n== {title}", flush=True)


def show_around(root: Path) -> None:
    with memd_client.connect() as memd, memd.session("reader") as reader:
        step("A reader takes its snapshot. Then three agent processes write at once")
        with ProcessPoolExecutor(len(AGENTS), max_tasks_per_child=1) as processes:
            print(*processes.map(work, AGENTS), sep="\n")

        step("The reader's snapshot is frozen until it asks for more")
        print("snapshot:", [note.topic for note in reader.list().notes])
        reader.refresh()
        print("refreshed:", [note.topic for note in reader.list().notes])
        print("no append was lost:", reader.read("team-log").note.body.split("\n"))
        print("where do we deploy?", reader.search("where do we deploy?").matches[0].snippet)

        step("A write over its budget is refused, never cut")
        try:
            reader.write("essay", "word " * 900)
        except memd_client.MemdError as error:
            print(f"{error.code}: {error}")

    step("MEMORY.md")
    print((root / "MEMORY.md").read_text(), end="")
    step("memctl budget")
    subprocess.run([sys.executable, "-m", "memctl.main", "budget"], check=True)


def show_recall(root: Path) -> None:
    money = "Amounts are stored as integer cents, never as floats."
    place = ("user", "workspace")
    with memd_client.connect() as memd:
        step("A fact is saved with its cues, and later facts fill the budget")
        with memd.session("january", workspace=root.parent) as memory:
            memory.add_entry(*place, money, cues=["price column", "store money", "rounding error"])
        with memd.session("february", workspace=root.parent) as memory:
            for number in count(1):
                fact = f"Report {number:02} is mailed to the finance team on day {number:02}."
                try:
                    memory.add_entry(*place, fact)
                except memd_client.errors.BudgetExceeded as error:
                    print(f"{error.code}: {error}")
                    break

            step("The same call with makeRoom archives the least used")
            for record in memory.add_entry(*place, fact, make_room=True).made_room:
                print("archived:", record.text)

        step("It comes back for a request in other words, and otherwise memd is silent")
        with memd.session("march", workspace=root.parent) as memory:
            print("in the prompt:", money in memory.prompt().text)
            for request in "ok, continue", "add a price column to the orders table":
                print(f"> {request}\n{memory.recall(request).text or '(nothing)'}")


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="memd-demo-") as scratch:
        root = Path(scratch, "memory")
        for name in [name for name in os.environ if name.startswith("MEMD_")]:
            del os.environ[name]
        os.environ["MEMD_ROOT"] = str(root)
        os.environ["MEMD_CONFIG"] = f"{scratch}/config.toml"
        os.environ["MEMD_RUNTIME_DIR"] = f"{scratch}/run"
        try:
            show_around(root)
            show_recall(root)
        finally:
            step("Cleaning up")
            subprocess.run([sys.executable, "-m", "memctl.main", "stop"], check=True)


if __name__ == "__main__":
    main()
