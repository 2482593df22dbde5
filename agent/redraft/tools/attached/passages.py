"""Cutting documents into passages, and finding the best ones by SQLite's keyword search."""

import re
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from redraft.tools.attached.contents import Attached, Page, pages_of

PASSAGE_CHARACTERS = 1000
_MOST_WORDS = 200
_BREAKS = (r"\n(?=#)", r"\n\s*\n", r"(?<=[.!?。])\s+", r"\n", r"\s")
# Thai and its neighbours, Japanese and Chinese put no spaces between words.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]+")
_searching = threading.Lock()


class Passage(NamedTuple):
    page: Page
    text: str

    @property
    def headed(self) -> str:
        return self.page.headed(self.text)


def pieces(text: str, longest: int) -> Iterator[str]:
    """Cut at a heading, a paragraph, a sentence or a word: the first that its second half has."""
    start = 0
    while len(text) - start > longest:
        half = start + longest // 2
        window = text[half : start + longest]
        ends = ([found.end() for found in re.finditer(mark, window)] for mark in _BREAKS)
        end = half + next(filter(None, ends), [len(window)])[-1]
        yield from filter(None, [text[start:end].strip()])
        start = end
    yield from filter(None, [text[start:].strip()])


def best_passages(documents: Sequence[Attached], query: str, most: int) -> list[Passage]:
    """By BM25, on any of the query's words and their English stems. The best comes first."""
    words = list(dict.fromkeys(_spaced(query[-20_000:]).split()))[-_MOST_WORDS:]
    terms = dict.fromkeys(part for word in words for part in re.split(r"[!-/:-@\[-`{-~\0]", word))
    if not (wanted := " OR ".join(f'"{term}"' for term in terms if term)):
        return []
    with _searching:
        index, passages = _index(tuple(documents))
        best = "SELECT rowid FROM passages WHERE passages MATCH ? ORDER BY rank, rowid LIMIT ?"
        return [passages[at] for (at,) in index.execute(best, [wanted, most])]


@lru_cache(maxsize=4)
def _index(documents: tuple[Attached, ...]) -> tuple[sqlite3.Connection, list[Passage]]:
    passages = [
        Passage(page, text)
        for page in pages_of(documents)
        for text in pieces(page.text, PASSAGE_CHARACTERS)
    ]
    index = sqlite3.connect(":memory:", check_same_thread=False)
    index.execute(
        "CREATE VIRTUAL TABLE passages USING fts5(text, content='', "
        """tokenize="porter unicode61 remove_diacritics 2 categories 'L* N* M*'")"""
    )
    rows = enumerate(_spaced(each.text) for each in passages)
    index.executemany("INSERT INTO passages (rowid, text) VALUES (?, ?)", rows)
    return index, passages


def _spaced(text: str) -> str:
    def words(run: re.Match[str]) -> str:
        from icu4py.breakers import WordBreaker

        return f" {' '.join(WordBreaker(run[0], 'th'))} "

    return _UNSPACED.sub(words, text.encode(errors="replace").decode())
