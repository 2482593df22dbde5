"""Word-level differences between two texts."""

import html
import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from itertools import groupby
from typing import Literal, NamedTuple

from redraft.runs.rendering import find_passages, marked_html

# Chinese and Japanese have no spaces, so a character is a word. "1,000.5" and "don't" stay whole.
_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"[^\W{_UNSPACED}]"
_WORD = re.compile(rf"\s*(?:{_LETTER}+(?:[.,'’]{_LETTER}+)*|\S)|\s+")

# difflib is quadratic at best. Past this many pairs, lines are matched first and then their words.
_MAX_PAIRS = 1_500 * 1_500


class Change(NamedTuple):
    kind: Literal["same", "removed", "added"]
    text: str


def word_diff(before: str, after: str) -> list[Change]:
    """`before` is the same and removed pieces joined, and `after` the same and added ones."""
    return _tidy(_by_words(before, after, try_lines=True))


def diff_html(before: str, after: str, marks: Iterable[str] = ()) -> str:
    """Escaped text with <del> and <ins>, and <mark> on passages of `before`.

    Show it with `white-space: pre-wrap`.
    """
    spans = find_passages(before, marks)
    parts, offset = [], 0
    for kind, text in word_diff(before, after):
        if kind == "added":
            parts.append(f"<ins>{html.escape(text)}</ins>")
            continue
        marked = marked_html(text, spans, offset)
        parts.append(f"<del>{marked}</del>" if kind == "removed" else marked)
        offset += len(text)
    return "".join(parts)


def _by_words(before: str, after: str, *, try_lines: bool) -> Iterator[Change]:
    old, new = _WORD.findall(before), _WORD.findall(after)
    if try_lines and len(old) * len(new) > _MAX_PAIRS:
        yield from _by_lines(before, after)
        return
    for same, old_words, new_words in _blocks(old, new):
        if not same:
            yield from _replaced("".join(old_words), "".join(new_words))
            continue
        for old_word, new_word in zip(old_words, new_words, strict=True):
            word = old_word.lstrip()
            yield from _replaced(old_word.removesuffix(word), new_word.removesuffix(word))
            yield Change("same", word)


def _by_lines(before: str, after: str) -> Iterator[Change]:
    for same, old, new in _blocks(before.splitlines(True), after.splitlines(True)):
        pairs = zip(old, new, strict=True) if same else [("".join(old), "".join(new))]
        for old_text, new_text in pairs:
            if old_text == new_text:
                yield Change("same", old_text)
            else:
                yield from _by_words(old_text, new_text, try_lines=False)


def _blocks(old: list[str], new: list[str]) -> Iterator[tuple[bool, list[str], list[str]]]:
    """Matching and differing stretches, ignoring the spacing before each item."""
    matcher = SequenceMatcher(
        None,
        [item.lstrip() for item in old],
        [item.lstrip() for item in new],
        autojunk=len(old) * len(new) > _MAX_PAIRS,
    )
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        yield tag == "equal", old[old_start:old_end], new[new_start:new_end]


def _replaced(old: str, new: str) -> Iterator[Change]:
    if old == new:
        yield Change("same", old)
    else:
        yield Change("removed", old)
        yield Change("added", new)


def _tidy(changes: Iterable[Change]) -> list[Change]:
    """Join neighbours, and fold a lone "the" or "," into the rewrite around it."""
    blocks: list[tuple[str, str]] = []
    for _, group in groupby((c for c in changes if c.text), lambda c: c.kind == "same"):
        pieces = list(group)
        old = "".join(text for kind, text in pieces if kind != "added")
        new = "".join(text for kind, text in pieces if kind != "removed")
        if old != new and len(blocks) >= 2 and _is_filler(*blocks[-1]):
            (filler, _), (earlier_old, earlier_new) = blocks.pop(), blocks.pop()
            old, new = earlier_old + filler + old, earlier_new + filler + new
        blocks.append((old, new))

    tidy: list[Change] = []
    for old, new in blocks:
        shared = " " if old != new and old[:1] == new[:1] == " " else ""
        pieces = [Change("same", shared), *_replaced(old[len(shared) :], new[len(shared) :])]
        for piece in (each for each in pieces if each.text):
            if tidy and tidy[-1].kind == piece.kind:
                piece = Change(piece.kind, tidy.pop().text + piece.text)
            tidy.append(piece)
    return tidy


def _is_filler(old: str, new: str) -> bool:
    return old == new and len(old.strip()) <= 3 and "\n" not in old
