"""Sending a file to `digest` a piece at a time, and keeping the best of all the pieces."""

from collections.abc import Iterable, Iterator
from typing import get_args

from memctl.harnesses.base import Log
from memctl.logs.reading import Warn, messages_in
from memd_client import Session
from memd_client.wire.results import Digested
from memd_client.wire.shapes import Candidate, CandidateKind, Message

_BATCH_CHARS = 2**19


def digest_log(session: Session, log: Log, most: int, hint: str | None, warn: Warn) -> Digested:
    """Digest a log or a document, and return the `most` best candidates, without repeats."""
    best: list[Candidate] = []
    for batch in _batches(messages_in(log, warn)):
        best += session.digest(None, batch, most, hint).candidates
        best.sort(key=lambda candidate: get_args(CandidateKind).index(candidate.kind))
        unique: dict[str, Candidate] = {}
        for candidate in best:
            # A derived topic stands for its text. One from a URI may come with several.
            unique.setdefault(
                candidate.body if candidate.kind == "uri" else candidate.topic, candidate
            )
        best = list(unique.values())[:most]
    return Digested(best)


def _batches(messages: Iterable[Message]) -> Iterator[list[Message]]:
    batch: list[Message] = []
    size = 0
    for message in messages:
        batch.append(message)
        size += len(message.text) + 100
        if size > _BATCH_CHARS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
