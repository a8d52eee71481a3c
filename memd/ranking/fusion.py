"""Ranking by keywords and by meaning together.

    score = 1.5 × bm25 ÷ max(Σ the query's idf, the best bm25)  +  the cosine, scaled to 0…1

The first part is near 1.5 for a record with all of the query's words, and small for one with a
single common word, even if that is the best there is. So keywords decide when they match well, and
meaning decides when they don't. The cosine is scaled between the lowest and the highest of the
visible records, and so, like BM25's statistics, can't be moved by anything outside the snapshot.

Fusing the two ranks instead of the scores did worse than keywords alone.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from memd.ranking import bm25
from memd.ranking.bm25 import Part, Query, Ranked
from memd.ranking.corpus import Floats
from memd.ranking.vectors import Nearness
from memd.records import Record

KEYWORD_WEIGHT = 1.5
# A record that shares no word with the query is a hit only from this cosine up.
MIN_COSINE = 0.25


def rank(query: Query, parts: Sequence[Part], nearness: Sequence[Nearness]) -> Ranked:
    """Rank the visible documents of all the parts, each of which has its own `nearness`."""
    weights, keyword_scores = bm25.score(query, parts)
    cosines = [near.cosines(part.corpus.ids) for near, part in zip(nearness, parts, strict=True)]
    seen = np.concatenate([c[part.visible.mask] for c, part in zip(cosines, parts, strict=True)])
    lowest, highest = (seen.min(), seen.max()) if len(seen) else (0, 0)
    full_marks = max(sum(weights.values()), *(float(s.max(initial=0)) for s in keyword_scores)) or 1

    fused: list[Floats] = []
    for part, by_keyword, cosine in zip(parts, keyword_scores, cosines, strict=True):
        by_meaning = (cosine - lowest) / (highest - lowest) if highest > lowest else 1
        is_hit = (by_keyword > 0) | ((cosine >= MIN_COSINE) & bm25.eligible(part, query))
        # The least of the visible records scales to 0, and may still be a hit.
        scores = np.maximum(KEYWORD_WEIGHT / full_marks * by_keyword + by_meaning, 1e-6)
        fused.append((scores * is_hit).astype(np.float32))
    lacks_keywords = not any(scores.any() for scores in keyword_scores)
    return bm25.best(query, parts, weights, fused)._replace(lacks_keywords=lacks_keywords)


def with_substrings(
    by_meaning: Sequence[tuple[float, Record]],
    by_substring: Sequence[tuple[float, Record]],
    needles: Mapping[str, float],
) -> list[tuple[float, Record]]:
    """Fuse a scan's hits with those found by meaning alone, the best first.

    The scan's score stands in for BM25's, so a record that has the whole query comes first.
    """
    full_marks = max([sum(needles.values()), *(score for score, _ in by_substring)])
    scores = {record: KEYWORD_WEIGHT * score / full_marks for score, record in by_substring}
    for score, record in by_meaning:
        scores[record] = scores.get(record, 0) + score
    return sorted(((score, record) for record, score in scores.items()), key=lambda hit: -hit[0])
