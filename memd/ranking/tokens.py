"""Turning text into search terms: English, Chinese and code alike."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import Stemmer

from memd.markdown.fields import clean_tags
from memd.ranking.english import BASE_FORMS, STOP_WORDS
from memd.records import Note, Record

# Raise this with any change to the terms that a text gives. The index then rebuilds itself.
VERSION = f"1 stemmer {Stemmer.version()} unicode {unicodedata.unidata_version}"

# Scripts that put no spaces between words: Thai, kana, Han, and Hangul with its particles.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
_LETTERS = rf"(?:[^\W_{_UNSPACED}]|[\u0300-\u036f\u0900-\u0963])+"
_WORD = re.compile(rf"([{_UNSPACED}]+)|{_LETTERS}(?:[-_.'’]+{_LETTERS})*(?:\+\+|#)?")
_CONTRACTION = re.compile(r"\w*n['’]t$|['’](?:s|d|m|re|ve|ll)$", re.IGNORECASE)
_PART = re.compile(r"[A-Z]{2,}s?(?![a-z])|[A-Z]?[^-_.'’+#A-Z0-9]+|[A-Z]|[0-9]+")
_NUMBER = re.compile(r"[0-9]+(?:\.[0-9]+)+")
_ACCENTS = re.compile("[\u0300-\u036f]")
_LONGEST_TERM = 128
_CACHED_CHUNKS = 30_000
_SHORT_CHUNK = 48

_stem = Stemmer.Stemmer("english", 0).stemWord


class Document(NamedTuple):
    """A record's terms in one run: its topic's, then its summary's and tags', then its body's."""

    terms: list[str]
    topic_end: int
    body_start: int


def fold(text: str) -> str:
    """The text without case, accents or width."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return unicodedata.normalize("NFKC", bare).lower()


def terms_of(text: str) -> list[str]:
    return list(chain.from_iterable(map(_chunk_terms.__getitem__, text.split())))


def tag_terms(tags: str | list[str] | tuple[str, ...]) -> list[str]:
    """Terms that stand for whole tags, and that no text can give."""
    return ["#" + tag.encode().hex()[:_LONGEST_TERM] for tag in clean_tags(tags)] if tags else []


def document_of(record: Record) -> Document:
    topic, summary = (record.topic, record.summary) if isinstance(record, Note) else ("", "")
    topic_terms = terms_of(topic)
    labels = terms_of(" ".join([summary, *record.tags])) + tag_terms(record.tags)
    topic_end = len(topic_terms)
    body_start = topic_end + len(labels)
    return Document(topic_terms + labels + terms_of(record.text), topic_end, body_start)


def occurrences(text: str, wanted: frozenset[str]) -> list[tuple[int, int, str]]:
    """Where in the text each wanted term comes from, in order."""
    found = []
    at = 0
    for chunk in [c for c in text.split() if not wanted.isdisjoint(_chunk_terms[c])]:
        at = _find_chunk(text, chunk, at)
        spans = _short_spans(chunk) if len(chunk) <= _SHORT_CHUNK else _spans(chunk)
        found += [(at + i, at + j, term) for i, j, term in spans if term in wanted]
        at += len(chunk)
    return found


def _find_chunk(text: str, chunk: str, start: int) -> int:
    while True:
        at = text.index(chunk, start)
        if text[max(0, at - 1) : at + len(chunk) + 1].strip() == chunk:
            return at
        start = at + 1


def _spans(chunk: str) -> Iterator[tuple[int, int, str]]:
    for word in _WORD.finditer(chunk):
        start, end = word.span()
        if run := word[1]:
            for at in range(len(run)):
                yield start + at, start + at + 1, run[at]
                if at + 1 < len(run):
                    yield start + at, start + at + 2, run[at : at + 2]
        else:
            yield from ((start, end, term) for term in _word_terms(word[0]))


@lru_cache(maxsize=4096)
def _short_spans(chunk: str) -> tuple[tuple[int, int, str], ...]:
    return tuple(_spans(chunk))


def _word_terms(word: str) -> list[str]:
    """An identifier gives its parts, and also its whole, spelled the same in every case style."""
    if word.isascii() and word.isalpha() and (len(word) == 1 or word[1:].islower()):
        return _stems([word[:_LONGEST_TERM].lower()])
    word = _CONTRACTION.sub("", unicodedata.normalize("NFKC", word))
    parts = [
        fold(part) for part in _PART.findall(_ACCENTS.sub("", unicodedata.normalize("NFD", word)))
    ]
    terms = _stems(parts)
    suffix = word[len(word.rstrip("+#")) :]
    if len(parts) > 1 or suffix:
        if not _NUMBER.fullmatch(word):
            terms.append(_stem("".join(parts)) + suffix)
        terms += _NUMBER.findall(word)
    return [term[:_LONGEST_TERM] for term in terms]


def _stems(words: list[str]) -> list[str]:
    return [_stem(BASE_FORMS.get(word, word)) for word in words if word and word not in STOP_WORDS]


class _ChunkTerms(dict[str, tuple[str, ...]]):
    """The terms of each run of non-space characters. Most runs have been met before."""

    def __missing__(self, chunk: str) -> tuple[str, ...]:
        if len(self) >= _CACHED_CHUNKS:
            self.clear()
        terms = tuple(term for _, _, term in _spans(unicodedata.normalize("NFKC", chunk)))
        if len(terms) <= 8 and len(chunk) <= _SHORT_CHUNK:
            self[chunk] = terms
        return terms


_chunk_terms = _ChunkTerms()
