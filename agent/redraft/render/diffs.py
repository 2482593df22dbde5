"""Word-level differences between two texts."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from redraft.render.markdown import Span, marked_html
from redraft.render.matching import matches

# Chinese and Japanese have no spaces, so a character is a word. "1,000.5" and "don't" stay whole.
_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"[^\W{_UNSPACED}]"
_WORD = re.compile(rf"\s*(?:{_LETTER}+(?:[.,'’]{_LETTER}+)*|\S)|\s+")


class Change(NamedTuple):
    kind: Literal["same", "removed", "added"]
    text: str


def word_diff(before: str, after: str) -> list[Change]:
    """`before` is the same and removed pieces joined, and `after` the same and added ones."""
    return _tidy(_by_words(before, after))


def diff_html(before: str, after: str) -> str:
    return changes_html(word_diff(before, after))


def changes_html(changes: Iterable[Change], marks: Sequence[Span] = (), offset: int = 0) -> str:
    """Escaped text with <del> and <ins>. Show it with `white-space: pre-wrap`.

    `marks` are spans of the earlier text, in which these changes begin at `offset`.
    """
    parts = []
    for kind, text in changes:
        if kind == "added":
            parts.append(f"<ins>{html.escape(text)}</ins>")
            continue
        marked = marked_html(text, marks, offset)
        parts.append(f"<del>{marked}</del>" if kind == "removed" else marked)
        offset += len(text)
    return "".join(parts)


def _by_words(before: str, after: str) -> Iterator[Change]:
    """Words match whatever the spacing before them."""
    old, new = _WORD.findall(before), _WORD.findall(after)
    shared = matches([word.lstrip() for word in old], [word.lstrip() for word in new])
    old_done = new_done = 0
    for i, j, size in [*shared, (len(old), len(new), 0)]:
        yield from _replaced("".join(old[old_done:i]), "".join(new[new_done:j]))
        old_done, new_done = i + size, j + size
        if old[i:old_done] == new[j:new_done]:
            yield Change("same", "".join(old[i:old_done]))
            continue
        for old_word, new_word in zip(old[i:old_done], new[j:new_done], strict=True):
            word = old_word.lstrip()
            yield from _replaced(old_word.removesuffix(word), new_word.removesuffix(word))
            yield Change("same", word)


def _replaced(old: str, new: str) -> Iterator[Change]:
    if old == new:
        yield Change("same", old)
    else:
        yield Change("removed", old)
        yield Change("added", new)


def _tidy(changes: Iterable[Change]) -> list[Change]:
    """Join neighbours, and fold a lone "the" or "," into the rewrite around it."""
    blocks: list[list[Change]] = []
    for same, group in groupby((c for c in changes if c.text), lambda c: c.kind == "same"):
        if not same and len(blocks) >= 2 and _is_filler(_side(blocks[-1], "added")):
            filler = blocks.pop()
            blocks[-1] += [*filler, *group]
        else:
            blocks.append(list(group))

    pieces: list[Change] = []
    for block in blocks:
        old, new = _side(block, "added"), _side(block, "removed")
        space = old[: len(old) - len(old.lstrip())]
        shared = space if old != new and new.startswith(space) else ""
        pieces += [Change("same", shared), *_replaced(old[len(shared) :], new[len(shared) :])]
    kinds = groupby((each for each in pieces if each.text), lambda each: each.kind)
    return [Change(kind, "".join(each.text for each in group)) for kind, group in kinds]


def _side(changes: list[Change], without: str) -> str:
    return "".join(text for kind, text in changes if kind != without)


def _is_filler(text: str) -> bool:
    return len(text.strip()) <= 3 and "\n" not in text
