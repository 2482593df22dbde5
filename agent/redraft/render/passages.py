"""A critique laid over the answer that it is about, and over the revision that it caused."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from redraft.core.records import Issue
from redraft.render.diffs import Change, changes_html, word_diff
from redraft.render.markdown import Span, find_passages

Fate = Literal["changed", "changed nearby", "ignored"]

_LONGEST_PASSAGE = 400
_LINE_START = re.compile(r"\n\s*\n|\n")
# The stop after a list's number, such as "1. Go", ends no sentence.
_SENTENCE_START = re.compile(r"(?<=.[.!?])(?<!^\d\.)(?<!^\d\d\.) +(?=[^a-z\s])|(?<=[。！？])", re.M)


@dataclass
class Passage:
    """A line of the answer, or a sentence of a long one. `issues` are places in the critique."""

    start: int
    changes: list[Change] = field(default_factory=list)
    issues: list[int] = field(default_factory=list)

    @property
    def changed(self) -> bool:
        return any(kind != "same" and text.strip() for kind, text in self.changes)

    @property
    def size(self) -> int:
        return sum(len(text) for _, text in self.changes)


@dataclass(frozen=True)
class Overlay:
    """`loose` issues quote nothing that the answer has. Only a revision gives an issue a fate."""

    passages: list[Passage]
    loose: list[int]
    fates: dict[int, Fate]
    quoted: list[Span]
    revised: bool

    def html(self, passages: Sequence[Passage]) -> str:
        """Of some that follow one another. Show it with `white-space: pre-wrap`."""
        changes = [change for each in passages for change in each.changes]
        return changes_html(changes, self.quoted, passages[0].start).strip("\n")


def overlay(answer: str, issues: Sequence[Issue], revision: str | None = None) -> Overlay:
    changes = [Change("same", answer)] if revision is None else word_diff(answer, revision)
    spans = {
        at: found[0]
        for at, each in enumerate(issues)
        if (found := find_passages(answer, [each.quote]))
    }
    quoted = find_passages(answer, [issues[at].quote for at in spans])
    starts = [at for at in _starts(answer) if not any(a < at < b for a, b in quoted)]
    passages = _cut(changes, starts)
    fates: dict[int, Fate] = {}
    for at, (start, end) in spans.items():
        passage = passages[bisect_right(starts, start) - 1]
        passage.issues.append(at)
        if revision is not None:
            fates[at] = _fate(passage, (start, end), answer, revision)
    loose = [at for at in range(len(issues)) if at not in spans]
    if revision is not None and not any(each.changed for each in passages):
        fates |= dict.fromkeys(loose, "ignored")
    return Overlay(passages, loose, fates, quoted, revision is not None)


def sentences(text: str) -> list[str]:
    """What a person can pick to comment on."""
    found = (each.strip() for line in text.splitlines() for each in _SENTENCE_START.split(line))
    return list(dict.fromkeys(filter(None, found)))


def _starts(text: str) -> Iterator[int]:
    lines = [0, *(found.end() for found in _LINE_START.finditer(text.rstrip()))]
    for start, end in pairwise([*lines, len(text)]):
        yield start
        if end - start > _LONGEST_PASSAGE:
            breaks = _SENTENCE_START.finditer(text, start, end)
            yield from (each.end() for each in breaks if text[each.end() : each.end() + 1].strip())


def _cut(changes: Sequence[Change], starts: Sequence[int]) -> list[Passage]:
    """What was added stays with the passage that it follows."""
    passages, offset = [Passage(0)], 0
    for kind, text in changes:
        if kind == "added":
            passages[-1].changes.append(Change(kind, text))
            continue
        end = offset + len(text)
        while offset < end:
            following = starts[len(passages)] if len(passages) < len(starts) else end + 1
            if offset == following:
                passages.append(Passage(offset))
                continue
            size = min(end, following) - offset
            passages[-1].changes.append(Change(kind, text[:size]))
            text, offset = text[size:], offset + size
    return passages


def _fate(passage: Passage, span: Span, answer: str, revision: str) -> Fate:
    quote = answer[span[0] : span[1]]
    if revision.count(quote) < answer.count(quote) and passage.changed:
        return "changed"
    before = "".join(text for kind, text in passage.changes if kind != "added").strip()
    after = "".join(text for kind, text in passage.changes if kind != "removed").strip()
    only_moved = not after and before in revision
    return "changed nearby" if passage.changed and not only_moved else "ignored"
