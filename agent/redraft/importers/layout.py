"""Which column of a sheet of results holds what."""

import re
from collections.abc import Container
from dataclasses import dataclass, fields, replace
from itertools import islice

from redraft.tables import Row, Table, TableError, column_key
from redraft.tables.cases.fields import FIELD_NAMES
from redraft.tables.grid.numbers import read_number

_SAMPLE_ROWS = 2000
_MOST_GROUPS = 50

_SCORE_NAMES = ("score", "value", "grade", "rating", "passed", "pass", "correct", "is correct")
_ANSWER_NAMES = ("answer", "output", "response", "completion", "reply")
# The first name of each is its role, as in --input-column.
_NAMES = {
    "case": ("case", "case id", "id", "test id", "question id", "problem id", "item id", "item"),
    "question": tuple(name for group in FIELD_NAMES["input"] for name in group),
    "expected": tuple(name for group in FIELD_NAMES["expected"][:-1] for name in group),
    "context": ("context",),
    "repeat": ("repeat", "trial", "epoch"),
}
_LONG_NAMES = {
    "variant": ("variant", "arm", "prompt version", "system", "agent", "model", "provider"),
    "scorer": ("scorer", "metric"),
    "round": ("round", "revision"),
    "reason": ("reason", "explanation"),
    "error": ("error",),
    "cost": ("cost",),
    "seconds": ("seconds", "latency seconds"),
}
HINTS = (*_NAMES["case"], *_NAMES["question"], "variant", "score", "answer")
_ROW_NUMBERS = ("no", "nr", "#", "№", "num", "number", "row", "index", "idx", "unnamed 0", "s/n")
_NO_SCORES = re.compile(
    r"tokens?|time|latency|cost|seed|temperature|turn|step|length|words|chars|count|tstamp|date"
    r"|year|version|epoch|index|^(run|n|k|ms|topp)$|id$"
)
_SCORE_WORD = re.compile(r"^score[\s_:-]+|[\s_:-]+score$|\s*\(score\)$", re.I)
_ANSWER_WORD = re.compile(
    r"^(answer|output|response)[\s_:-]+|[\s_:-]+(answer|output|response)$|\s*\(answer\)$", re.I
)


@dataclass(frozen=True)
class Layout:
    """Column names. A long sheet has a row for each answer, and names its variant in a column.

    In a wide one, a row is a case and each of `answers` and `scores` belongs to the variant that
    it is named after. `groups` describe the case, for breakdowns.
    """

    wide: bool = False
    case: str | None = None
    question: str | None = None
    expected: str | None = None
    context: str | None = None
    repeat: str | None = None
    variant: str | None = None
    scorer: str | None = None
    round: str | None = None
    reason: str | None = None
    error: str | None = None
    cost: str | None = None
    seconds: str | None = None
    answers: tuple[str, ...] = ()
    scores: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()

    @property
    def columns(self) -> list[str]:
        """Each column that is used, once for each use."""
        chosen = [getattr(self, each.name) for each in fields(self) if each.name != "wide"]
        listed = (each if isinstance(each, tuple) else (each,) for each in chosen)
        return [column for columns in listed for column in columns if column]


def variant_of(column: str) -> str:
    """The variant that a wide sheet's column is for: `B`, from `B`, `B score` or `answer_B`."""
    return _ANSWER_WORD.sub("", _SCORE_WORD.sub("", column)) or column


def guess_layout(table: Table, wide: bool | None = None) -> Layout:
    """Go by the columns' names, and then by what their first rows hold."""
    if wide is None:
        wide = not table.matching(*_LONG_NAMES["variant"], "score") and _has_rivals(table)
    names = _NAMES if wide else _NAMES | _LONG_NAMES
    layout = Layout(wide, **{role: table.role(*each) for role, each in names.items()})  # type: ignore[arg-type]
    sample = list(islice(table, _SAMPLE_ROWS))
    counters = table.matching(*_ROW_NUMBERS)
    if counters and not (layout.case or layout.question or "case" in table.chosen):
        layout = replace(layout, case=counters[0])
    layout = _settle_case(_settle_variant(layout, sample, table.chosen), sample, table.chosen)
    free = {
        c: [row[c] for row in sample]
        for c in table.columns
        if c not in (*layout.columns, *counters)
    }
    ids = table.matching(*_NAMES["case"])
    numeric = [c for c, cells in free.items() if c not in ids and _mostly_numbers(cells)]
    key = layout.case or layout.question
    cases = [row[key] if key else str(row.number) for row in sample]
    expected = {row[layout.expected].casefold() for row in sample} if layout.expected else set()
    layout = (
        _wide(layout, free, numeric, expected)
        if wide
        else _long(layout, table, free, numeric, cases)
    )

    unused = [column for column in free if column not in layout.columns]
    return replace(layout, groups=tuple(c for c in unused if _describes_cases(cases, free[c])))


def _has_rivals(table: Table) -> bool:
    """Whether there is more to the sheet than one set of answers and their scores."""
    named = [name for names in (_NAMES | _LONG_NAMES).values() for name in names]
    others = set(table.columns) - set(
        table.matching(*named, *_SCORE_NAMES, *_ANSWER_NAMES, *_ROW_NUMBERS)
    )
    return len(others) > 1


def _long(
    layout: Layout, table: Table, free: dict[str, list[str]], numeric: list[str], cases: list[str]
) -> Layout:
    """Beside a column called "score", another is one too if it varies with the answer."""
    answer, score = table.role(*_ANSWER_NAMES), table.role(*_SCORE_NAMES)
    others = [c for c in numeric if c not in (answer, score)]
    if score:
        others = [
            c
            for c in others
            if "score" not in table.chosen
            and any(free[c])
            and not _NO_SCORES.search(column_key(c))
            and (
                table.matching(*_SCORE_NAMES).count(c)
                or "score" in column_key(c)
                or not _steady(cases, free[c])
            )
        ]
    return replace(
        layout, answers=(answer,) if answer else (), scores=(*filter(None, [score]), *others)
    )


def _wide(
    layout: Layout, free: dict[str, list[str]], numeric: list[str], expected: set[str]
) -> Layout:
    scores = [column for column in free if _SCORE_WORD.search(column)]
    answers = [column for column in free if _ANSWER_WORD.search(column) and column not in scores]
    if scores or answers:
        return replace(layout, scores=tuple(scores), answers=tuple(answers))
    # Beside columns named after variants, one called just "answer" is the expected answer.
    if key := next((column for column in free if column.casefold() == "answer"), None):
        layout = replace(layout, expected=layout.expected or key)
    numeric = [column for column in numeric if column != key]
    cells = {cell.casefold() for column in numeric for cell in free[column]} - {""}
    pass_fail = all(
        _is_number(cell) and set(read_number(cell).values.values()) <= {0, 1} for cell in cells
    )
    if pass_fail and cells & expected and len(numeric) > 1:
        return layout  # They could be answers or marks, and only the person knows.
    if len(numeric) > 1 and (pass_fail or layout.expected is None):
        return replace(layout, scores=tuple(numeric))
    varied = [c for c, cells in free.items() if c != key and 2 * len(set(cells)) > len(cells)]
    return replace(layout, answers=tuple(varied or (c for c in free if c != key)))


def _mostly_numbers(cells: list[str]) -> bool:
    """A stray "n/a" must not turn a column of scores into text: it is reported when read.

    A column with nothing in it counts too, since a variant may have failed on every case.
    """
    verdicts = {cell: _is_number(cell) for cell in set(cells)}
    given = [verdicts[cell] for cell in cells if cell]
    return 2 * sum(given) >= len(given)


def _is_number(cell: str) -> bool:
    try:
        read_number(cell)
    except TableError:
        return False
    return True


def _settle_variant(layout: Layout, sample: list[Row], chosen: Container[str]) -> Layout:
    """In `case,prompt,score`, the same few prompts recur on every case, and so are the variants."""
    named = layout.wide or layout.variant or "variant" in chosen or "input" in chosen
    if named or not (layout.case and layout.question and "prompt" in column_key(layout.question)):
        return layout
    cases, prompts = ([row[column] for row in sample] for column in (layout.case, layout.question))
    if _steady(cases, prompts) or 2 * len(set(prompts)) > len(
        set(zip(cases, prompts, strict=True))
    ):
        return layout
    return replace(layout, variant=layout.question, question=None)


def _settle_case(layout: Layout, sample: list[Row], chosen: Container[str]) -> Layout:
    """Some names mislead: an "id" may number the rows, and a "prompt" be each variant's own."""
    if layout.wide or not layout.case:
        return layout
    cases = [row[layout.case] for row in sample]
    if (
        layout.question
        and layout.variant
        and column_key(layout.case) == "id"
        and "case" not in chosen
    ):
        pairs = {(row[layout.question], row[layout.variant]) for row in sample}
        if len(set(cases)) == len(cases) and len({each for each, _ in pairs}) < len(pairs):
            return replace(layout, case=None)
    for field, role, word in (("question", "input", "prompt"), ("context", "context", "context")):
        column = getattr(layout, field)
        doubtful = column and role not in chosen and word in column_key(column)
        if doubtful and not _steady(cases, [row[column] for row in sample]):
            layout = replace(layout, **{field: None})  # type: ignore[arg-type]
    return layout


def _steady(cases: list[str], cells: list[str]) -> bool:
    """Whether no case has two different values."""
    given = {(case, cell) for case, cell in zip(cases, cells, strict=True) if cell}
    return len(given) == len({case for case, _ in given})


def _describes_cases(cases: list[str], cells: list[str]) -> bool:
    """Whether a column sorts the cases into a few groups."""
    return _steady(cases, cells) and 1 < len(set(cells)) <= min(_MOST_GROUPS, len(set(cases)) - 1)
