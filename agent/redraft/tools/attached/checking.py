"""Holding an answer's figures, quotations and citations against the results and documents."""

import bisect
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache

from redraft.core.details import RoundDetails
from redraft.core.records import Call
from redraft.core.wording import normal_form
from redraft.tables.errors import TableError
from redraft.tables.grid.numbers import read_number
from redraft.tools.attached.briefing import Briefing
from redraft.tools.attached.citations import find_citations
from redraft.tools.attached.contents import Attached

_MOST_FLAGS, _SHORTEST_QUOTE = 12, 15
_ROUND_FIGURE_ERROR = 0.05
_SCALES = {
    "thousand": 1e3, "k": 1e3, "million": 1e6, "m": 1e6, "mn": 1e6, "billion": 1e9, "bn": 1e9,
    "b": 1e9, "trillion": 1e12,
}  # fmt: skip
_DIGITS = (
    r"\d{1,3}(?:[ \u00a0\u202f]\d{3}){1,6}(?:[.,]\d+)?(?!\d)"
    r"|\d{1,30}(?:[.,'’]\d{1,30}){0,8}"
)
_FIGURE = re.compile(
    rf"(?<![A-Za-z\d_])[$€£¥]?(?P<digits>{_DIGITS})"
    rf"(?: ?(?P<percent>%|per ?cent\b)| ?(?P<scale>{'|'.join(_SCALES)})\b)?",
    re.IGNORECASE,
)
_NO_CLAIM = re.compile(
    r"```(?:sql|py).*?```|https?://\S+|^[ \t>#*]*(?:step )?\d{1,3}[.):](?=[\s*])"
    r"|^\| ?\d\d? ?(?=\|)",
    re.IGNORECASE | re.DOTALL | re.MULTILINE,
)
_CODE = re.compile(r"```.*?```|`[^`\n]*`|\A\s*[\[{]\s*[\"{].*", re.DOTALL)
_QUOTATION = re.compile(
    r'“([^“”]{1,2000})”|(?<![\w"])"([^"\n]{1,2000})"|„([^„“]{1,2000})“|«([^«»]{1,2000})»'
    r'|「([^「」]{1,2000})」|^>(?![^\n]*["“])([^\n]+)',
    re.MULTILINE,
)
_LEFT_OUT = re.compile(r"…|\.\.\.|\[[^\]]{0,250}\]|\(\s*\)")


def doubts(
    answer: str, briefing: Briefing, given: Sequence[str], calls: Iterable[Call]
) -> RoundDetails:
    """`given` is what the user wrote, with the briefing. No model's words count as a source."""
    used = [call for call in calls if _is_evidence(call, briefing)]
    texts = [*given, *(call.reply for call in used)]
    citations = list(find_citations(answer, briefing.documents))
    cited = (page.label for each in citations for page in each.pages)
    unread = [label for label in cited if not any(f"[{label}]\n" in text for text in texts)]
    for each in reversed(citations):
        answer = answer[: each.start] + answer[each.end :]

    # A heading's page number is no figure, and a result may hold more rows than were shown.
    texts = [re.sub(r"(?m)^\[.*, (?:p\.|part) \d+\]$", "", text) for text in texts]
    cells = [cell for c in used if c.result for row in c.result["rows"] for cell in row]
    texts.append("\n".join(cell for cell in cells if isinstance(cell, str)))
    numbers = sorted({*_values(texts), *(abs(c) for c in cells if isinstance(c, int | float))})
    documents = list(map(_digest, briefing.documents))
    known = [numbers, *(values for values, _ in documents)]
    sources = [*map(letters, texts), *(text for _, text in documents)]

    figures = [
        f[0] for f in _FIGURE.finditer(_NO_CLAIM.sub(" ", answer)) if not _is_known(f, known)
    ]
    quotes = [each for each in quotations(answer) if not _is_quoted(each, sources)]
    found: RoundDetails = {}
    longer = any(each.table.rows > len(each.table.sample) for each in briefing.tables)
    by_author = (call.result for call in used if call.parameters.get("asked_by") != "critic")
    if longer and not briefing.documents and not any(by_author):
        found["unqueried"] = True
    if figures:
        found["unsourced_figures"] = _first(figures)
    if quotes:
        found["unsourced_quotes"] = _first(quotes)
    if unread:
        found["unread_pages"] = _first(unread)
    return found


def _first(texts: list[str]) -> list[str]:
    distinct = list(dict.fromkeys(texts))
    rest = len(distinct) - _MOST_FLAGS
    return distinct[:_MOST_FLAGS] + [f"and {rest:,} more"] * (rest > 0)


def _is_evidence(call: Call, briefing: Briefing) -> bool:
    """`SELECT 1234` only repeats the model, as a translation does."""
    if call.role != "tool" or call.error or call.model == "translate":
        return False
    sql = call.result["sql"].lower() if call.result else None
    return sql is None or any(each.name in sql for each in briefing.tables)


def _readings(digits: str) -> dict[str, float]:
    """By decimal mark. There are none for such as 1.2.2024, which is several numbers."""
    if digits.isascii() and digits.isdigit():
        return {".": float(digits)}
    with suppress(TableError):
        return read_number(digits).values
    return {}


def _values(texts: Iterable[str]) -> Iterator[float]:
    found = {m.group("digits", "percent", "scale") for t in texts for m in _FIGURE.finditer(t)}
    for digits, percent, scale in found:
        readings = _readings(digits).values()
        factor = 0.01 if percent else _SCALES.get((scale or "").lower(), 1)
        yield from (each * by for each in readings for by in {1, factor})
        for part in re.split(r"\s" if readings else r"\D", digits):
            yield from _readings(part).values()


@lru_cache(maxsize=20)
def _digest(document: Attached) -> tuple[list[float], str]:
    pages = document.contents.pages
    return sorted(set(_values(pages))), letters("".join(pages))


def _is_known(figure: re.Match[str], known: Sequence[list[float]]) -> bool:
    """Whether it is a known number as that would be rounded. Signs don't count."""

    def near(value: float, error: float) -> bool:
        error += value * 1e-13
        places = ((each, bisect.bisect_left(each, value - error)) for each in known)
        return any(at < len(each) and each[at] <= value + error for each, at in places)

    digits = figure["digits"]
    if not (readings := _readings(digits)):
        return all(near(float(part), 0) for part in re.findall(r"\d+", digits))
    factor = 0.01 if figure["percent"] else _SCALES.get((figure["scale"] or "").lower(), 1)
    for mark, value in readings.items():
        error = 0.5 / 10 ** len(digits.partition(mark)[2])
        if mark not in digits and value >= 1000 and not 1900 <= value <= 2100:
            zeros = len(whole := f"{value:.0f}") - len(whole.rstrip("0"))
            error = max(error, min(0.5 * 10**zeros, value * _ROUND_FIGURE_ERROR) * (zeros > 1))
        if near(value * factor, error * factor) or near(value, error):
            return True
    return " " in digits and all(near(v, 0) for p in digits.split() for v in _readings(p).values())


def quotations(answer: str) -> Iterator[str]:
    for found in _QUOTATION.finditer(_CODE.sub(" ", answer)):
        quotation = next(filter(None, found.groups())).strip()
        if len(letters(quotation)) >= _SHORTEST_QUOTE:
            yield quotation


def _is_quoted(quotation: str, sources: Sequence[str]) -> bool:
    """`sources` have been through `letters`. What is in brackets or left out doesn't count."""
    parts = list(map(letters, _LEFT_OUT.split(quotation)))
    return any(all(part in source for part in parts) for source in sources)


def letters(text: str) -> str:
    """So that capitals, punctuation and a word broken at the end of a line don't count."""
    return re.sub(r"[\W_]+", "", normal_form("NFKC", text).casefold())
