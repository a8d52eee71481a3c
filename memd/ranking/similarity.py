"""Finding the records that say much the same as a text, so that an outdated one can be replaced.

Two texts are similar if Dice's coefficient over their distinct terms is at least a half, or if a
model gives them a cosine of `MIN_COSINE`. Neither can tell a duplicate from a changed value, so
memd only points them out, and never merges them.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from memd.ranking.corpus import Corpus, VisibleDocs
from memd.ranking.tokens import terms_of
from memd.ranking.vectors import Nearness
from memd.records import Note, Record, Ref

MIN_COSINE = 0.75

_MIN_DICE = 0.5
_MOST_SHOWN = 3
_CHARS_COMPARED = 2000
# These say that a fact has changed, and not what it is about.
_WORDS_OF_CHANGE = frozenset(terms_of("now currently instead longer anymore"))


def most_similar(
    text: str, records: Iterable[Record], cosines: Mapping[Ref, float]
) -> list[Record]:
    """List the few records that are most like a text, of those that are like it at all."""
    terms = _terms(text)
    scored = [(_likeness(terms, record), cosines.get(record.ref, 0), record) for record in records]
    scored.sort(key=lambda each: each[0] + each[1], reverse=True)
    alike = [record for dice, cosine, record in scored if dice >= _MIN_DICE or cosine >= MIN_COSINE]
    return alike[:_MOST_SHOWN]


def nearest_versions(nearness: Nearness, corpus: Corpus, visible: VisibleDocs) -> list[int]:
    """List the few visible versions that are nearest in meaning, of those that are near enough."""
    cosines = nearness.cosines(corpus.ids)
    docs = np.flatnonzero((cosines >= MIN_COSINE) & visible.mask)
    versions: list[int] = corpus.ids[docs[np.argsort(-cosines[docs])[:_MOST_SHOWN]]].tolist()
    return versions


def similar_pairs(records: Sequence[Record]) -> Iterator[tuple[Record, Record]]:
    """Yield each pair of some records whose texts are similar by their terms."""
    with_terms = [(record, _terms(record.text)) for record in records]
    for (one, its_terms), (other, other_terms) in combinations(with_terms, 2):
        if _dice(its_terms, other_terms) >= _MIN_DICE:
            yield one, other


def _likeness(terms: set[str], record: Record) -> float:
    texts = [record.text, record.summary] if isinstance(record, Note) else [record.text]
    return max(_dice(terms, _terms(text)) for text in texts)


def _terms(text: str) -> set[str]:
    return set(terms_of(text[:_CHARS_COMPARED])) - _WORDS_OF_CHANGE


def _dice(a: set[str], b: set[str]) -> float:
    return 2 * len(a & b) / (len(a) + len(b)) if a and b else 0.0
