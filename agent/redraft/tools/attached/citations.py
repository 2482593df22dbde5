"""The pages that an answer cites, and the passage of each that it rests on."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from redraft.tools.attached.contents import Attached, Page

_MOST_IN_A_RANGE = 10
_NUMBERS = r"\d{1,6}(?: ?[-–] ?\d{1,6}|, ?\d{1,6}(?=[,;\])])){0,9}(?![\w%]|[.,]\d)"
_SENTENCE_END = re.compile(r"(?<=[.!?。])\s+|\n\s*\n|\n(?=[-*#|]|\d+\. )")


class Citation(NamedTuple):
    """`words` are as the answer has them. A page may be past its document's end."""

    start: int
    words: str
    pages: list[Page]

    @property
    def end(self) -> int:
        return self.start + len(self.words)


def find_citations(answer: str, documents: Sequence[Attached]) -> Iterator[Citation]:
    """`[report.pdf, p. 3]` as it is asked for and, of a lone document, `(pp. 3-4)` or `page 3`."""
    if not documents:
        return
    by_name = {each.name.casefold(): each for each in documents}
    names = "|".join(re.escape(each.name) for each in sorted(documents, key=lambda d: -len(d.name)))
    # "Part 3" may be a document's own heading, so it needs the name or a bracket.
    pattern = (
        rf"(?:(?P<name>{names})[,:]? ?|(?P<bracket>(?<=[\[(]))|(?<![\w.]))"
        rf"(?P<unit>pp?\.|pages?|parts?) ?(?P<numbers>{_NUMBERS})"
    )
    for found in re.finditer(pattern, answer, re.IGNORECASE):
        lone = documents[0] if len(documents) == 1 else None
        document = by_name.get(found["name"].casefold()) if found["name"] else lone
        loose = not found["name"] and found["bracket"] is None
        is_part = found["unit"].lower().startswith("part")
        if document is None or (is_part and (loose or document.contents.unit == "page")):
            continue
        numbers: list[int] = []
        for first, last in re.findall(r"(\d+)(?: ?[-–] ?(\d+))?", found["numbers"]):
            numbers += range(int(first), max(int(first), int(last or 0)) + 1)[:_MOST_IN_A_RANGE]
        yield Citation(found.start(), found[0], [Page(document, number) for number in numbers])


def exists(page: Page) -> bool:
    return 1 <= page.number <= len(page.document.contents.pages)


def cited_sentence(answer: str, citation: Citation, page: Page) -> str:
    """The page's sentence that shares most words with what the citation follows, if any does."""
    before = _SENTENCE_END.split(answer[max(citation.start - 600, 0) : citation.start])
    after = _SENTENCE_END.split(answer[citation.end : citation.end + 300])[0]
    claim = _words(before[-1] + " " + after)
    if len(claim) < 3:
        claim |= _words(" ".join(before[-2:]))
    best = max(_SENTENCE_END.split(page.text), key=lambda each: len(_words(each) & claim))
    return best.strip() if len(_words(best) & claim) >= min(3, max(len(claim), 1)) else ""


def _words(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"\d+|\w{4,}", text.casefold())}
