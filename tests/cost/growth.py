"""Finds an input on which a function's time grows clearly faster than the input's length.

An input is a prefix, a unit repeated to some length, and a suffix. It is timed at two lengths, one
eight times the other: linear work takes 8 times as long, and quadratic work 64 times. The verdict
must hold on a busy machine, so the time is this thread's CPU time, a short time never counts, and a
suspect is measured again at greater lengths, several times, before it is reported.
"""

import gc
import random
import signal
import time
from contextlib import suppress
from typing import NamedTuple

_SCALE = 8
_WORST_RATIO = 24
_FLOOR_SECONDS = 0.001
_CONFIRMED_FLOOR_SECONDS = 0.01
_PATIENCE_SECONDS = 3

UNITS = [
    *"aA0 \n\t\r.-_'\"`~*#>[]{}()<:/\\@|,?=+§’中あก한é\u0301\u2028",
    *("0f", "deadBEEF01", "1.", "a.", "a-", "a_", "aA", "a ", "a\n", " \n", "\r\n", "n't", "中a"),
    # Marks of different combining classes, which normalising has to sort.
    *("\u0301\u0316", "\uff9e\u0301", "\u0f73"),
    *("- a\n", "> ", "[a](", "a: ", "```\n", "<!--", "://", '{"a":', "[]", '\\"'),
]
_SUFFIXES = ["", "", "\0", "x", "\n", "\nx", "!"]


class Input(NamedTuple):
    """A repetitive text that can be made to any length."""

    prefix: str
    unit: str
    suffix: str = ""

    def of(self, length):
        return self.prefix + self.unit * (length // len(self.unit)) + self.suffix


def inputs(seed, samples, count):
    """Yield each common unit alone, and then `count` inputs made by stretching the samples.

    A sample is a text that the function understands. It is cut at some point, and what comes before
    is the prefix, so that the repeated unit reaches the code for that part of the syntax.
    """
    rng = random.Random(ascii(seed))
    yield from (Input("", unit) for unit in UNITS)
    for _ in range(count):
        sample = rng.choice(samples)
        cut = rng.randint(0, len(sample))
        start = rng.randint(0, cut)
        own = [sample[cut - 1 : cut], sample[cut : cut + rng.randint(1, 4)], sample[start:cut]]
        common = [rng.choice(UNITS), rng.choice(UNITS) + rng.choice([*UNITS, sample[:cut]])]
        unit = rng.choice([piece for piece in own + common if piece])
        suffix = sample[cut:] if rng.random() < 0.3 else rng.choice(_SUFFIXES)
        yield Input(sample[:cut], unit, suffix)


def first_superlinear(function, candidates, length):
    """Return the first input on which `function` is clearly worse than linear, or None."""
    for candidate in dict.fromkeys(candidates):
        if _outgrows(function, candidate, length, _FLOOR_SECONDS) and all(
            _outgrows(function, candidate, 4 * length, _CONFIRMED_FLOOR_SECONDS) for _ in range(3)
        ):
            return candidate
    return None


def _outgrows(function, candidate, length, floor):
    short = _seconds(function, candidate.of(length // _SCALE), _PATIENCE_SECONDS)
    allowed = max(floor, _WORST_RATIO * short)
    # Exponential work runs out of patience even at the shorter length.
    return short > _PATIENCE_SECONDS or _seconds(function, candidate.of(length), allowed) > allowed


class _OutOfPatience(BaseException):
    """Stops a call that might never end. It is no Exception, so that nothing swallows it."""


def _give_up(*_):
    raise _OutOfPatience


def _seconds(function, text, enough):
    """Return the CPU time of one call, which is stopped once it is well past `enough`."""
    handler = signal.signal(signal.SIGVTALRM, _give_up)
    gc.disable()
    start = time.thread_time()
    try:
        with suppress(_OutOfPatience):
            try:
                signal.setitimer(signal.ITIMER_VIRTUAL, 1.2 * enough + 0.02)
                function(text)
            finally:
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        return time.thread_time() - start
    finally:
        signal.signal(signal.SIGVTALRM, handler)
        gc.enable()
