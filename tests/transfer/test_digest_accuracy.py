"""How many lasting messages digest finds, and how many ordinary ones it flags.

`digest_messages/` has invented, model-labelled messages, one on a line. The patterns were adjusted
to the tuning set. They must not be adjusted to the fresh set, or its figures would mean nothing.
Run with `-s` to print the figures.
"""

from pathlib import Path

import pytest

from memd.digest.extraction import sounds_lasting


def messages(name):
    path = Path(__file__).parent / "digest_messages" / f"{name}.txt"
    return path.read_text(encoding="utf-8").splitlines()


@pytest.mark.parametrize(("name", "least_found"), [("tuning", 0.99), ("fresh", 0.85)])
def test_lasting_messages_are_found_and_few_others(name, least_found):
    lasting, ordinary = messages(f"{name}-lasting"), messages(f"{name}-ordinary")
    missed = [message for message in lasting if not sounds_lasting(message)]
    flagged = [message for message in ordinary if sounds_lasting(message)]
    found = len(lasting) - len(missed)
    print(f"\n{name}: found {found}/{len(lasting)}, flagged {len(flagged)}/{len(ordinary)}")
    assert len(flagged) <= len(ordinary) / 40, flagged
    assert found >= least_found * len(lasting), missed
