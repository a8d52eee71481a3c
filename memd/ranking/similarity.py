"""Finding the records that say much the same as a text, so that an outdated one can be replaced.

Two texts are similar if Dice's coefficient over their distinct terms is at least a half. That can't
tell a duplicate from a changed value, so memd only points them out, and never merges them.
"""

from collections.abc import Iterable

from memd.ranking.tokens import terms_of
from memd.records import Note, Record

_THRESHOLD = 0.5
_MOST_SHOWN = 3
_CHARS_COMPARED = 2000
# These say that a fact has changed, and not what it is about.
_WORDS_OF_CHANGE = frozenset(terms_of("now currently instead longer anymore"))


def most_similar(text: str, records: Iterable[Record]) -> list[Record]:
    """List the few records that are most like a text, of those that are like it at all."""
    terms = _terms(text)
    scored = [(_likeness(terms, record), record) for record in records]
    scored.sort(key=lambda pair: pair[0], reverse=True)
    return [record for score, record in scored[:_MOST_SHOWN] if score >= _THRESHOLD]


def _likeness(terms: set[str], record: Record) -> float:
    texts = [record.text, record.summary] if isinstance(record, Note) else [record.text]
    return max(_dice(terms, _terms(text)) for text in texts)


def _terms(text: str) -> set[str]:
    return set(terms_of(text[:_CHARS_COMPARED])) - _WORDS_OF_CHANGE


def _dice(a: set[str], b: set[str]) -> float:
    return 2 * len(a & b) / (len(a) + len(b)) if a and b else 0.0
