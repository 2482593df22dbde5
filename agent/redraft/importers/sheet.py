"""Reading answers and scores that were made elsewhere, from a long or a wide sheet."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import PurePath

from redraft.core.records import Case
from redraft.core.wording import count
from redraft.importers.layout import Layout, variant_of
from redraft.stats.paired import LARGEST_VALUE
from redraft.tables import Table, TableError, column_key
from redraft.tables.errors import listed, quoted
from redraft.tables.grid.table import Row
from redraft.tables.grid.totals import without_totals

MOST_VARIANTS = 100
LONGEST_NAME = 200
WIDE_SCORER = "score"
NO_ANSWER = "The sheet has no answer here."
"""No failure of the variant, which may not have been asked. `store.run_facts` knows these words."""
_NO_ERROR = {"", "0", "false", "no", "none", "null", "-"}


@dataclass(slots=True)
class SheetAnswer:
    """One round of a run. A blank score is None."""

    text: str = ""
    scores: dict[str, float | None] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)
    error: str = ""
    cost: float | None = None
    seconds: float | None = None


@dataclass(slots=True)
class SheetRun:
    """Its answers are in order, and the last is the delivered one."""

    case: Case
    variant: str
    repeat: int
    answers: list[SheetAnswer]

    @property
    def error(self) -> str:
        return next((answer.error for answer in self.answers if answer.error), "")


@dataclass(frozen=True)
class SheetResults:
    """No two cases share an id or their content. `notes` says what was assumed."""

    runs: list[SheetRun]
    variants: list[str]
    scorers: list[str]
    notes: list[str]


def read_results(table: Table, layout: Layout) -> SheetResults:
    """A blank score is unscored, and a second row for a case and variant is a repeat."""
    _check_layout(table, layout)
    rows, totals = without_totals(table, layout.case or layout.question)
    notes = [*table.notes, *totals]
    if not rows:
        raise TableError(f"{table.name} has column names but no rows.")
    table = replace(table, read_rows=lambda: iter(rows))
    cases = _read_cases(table, layout, notes)
    numbered = filter(None, (*layout.scores, layout.round, layout.cost, layout.seconds))
    numbers = {column: _numbers(table, column) for column in numbered}

    seen: Counter[tuple[object, ...]] = Counter()
    rounds: dict[tuple[str, str, str, int], dict[float, SheetAnswer]] = defaultdict(dict)
    for at, (row, case) in enumerate(zip(rows, cases, strict=True)):
        cells = {column: values[at] for column, values in numbers.items()}
        position = cells[layout.round] if layout.round else 0
        if position is None:
            raise TableError(f"{table.where(row, layout.round)} is blank. Give the round's number.")
        for variant, answer in _answers(table, layout, row, cells):
            run = case.id, variant, row[layout.repeat] if layout.repeat else ""
            cell = (*run, position, *answer.scores)
            _merge(rounds[*run, seen[cell]].setdefault(position, answer), answer)
            seen[cell] += 1

    by_id = {case.id: case for case in cases}
    repeats: Counter[tuple[str, str]] = Counter()
    runs = []
    for (case_id, variant, _, _), answers in rounds.items():
        in_order = [answers[position] for position in sorted(answers)]
        if layout.answers and not in_order[-1].error and _is_empty(in_order[-1]):
            in_order[-1].error = NO_ANSWER
        runs.append(SheetRun(by_id[case_id], variant, repeats[case_id, variant], in_order))
        repeats[case_id, variant] += 1
    variants = list(dict.fromkeys(run.variant for run in runs))
    scorers = list(dict.fromkeys(name for run in runs for a in run.answers for name in a.scores))
    _check_variants(table, variants)
    return SheetResults(runs, variants, scorers, notes + _notes(layout, variants, repeats))


def _check_layout(table: Table, layout: Layout) -> None:
    found = f"Its columns are {listed(table.columns)}."
    if not (layout.case or layout.question or layout.wide):
        raise TableError(
            f'{table.name} has no "case" or "question" column to pair on. {found} '
            "Choose one (--case-column NAME)."
        )
    if not (layout.scores or layout.answers):
        raise TableError(f'{table.name} has no "score" or "answer" column. {found}')
    for column, uses in Counter(layout.columns).items():
        if column not in table.columns:
            raise TableError(f"{table.name} has no column {quoted(column)}. {found}")
        if uses > 1:
            raise TableError(f"The column {quoted(column)} is chosen for two things.")
    for columns in (layout.scores, layout.answers) if layout.wide else ():
        named = Counter(variant_of(table.repeated_names.get(each, each)) for each in columns)
        if twice := next((name for name, uses in named.items() if uses > 1), None):
            raise TableError(f"{table.name} has two columns for {quoted(twice)}. Rename one.")


def _check_variants(table: Table, variants: list[str]) -> None:
    if len(variants) > MOST_VARIANTS:
        raise TableError(
            f"{table.name} has {len(variants):,} variants, and the limit is {MOST_VARIANTS}. "
            "Check which column names the variant."
        )
    if long := next((name for name in variants if len(name) > LONGEST_NAME), None):
        raise TableError(
            f"The variant {quoted(long)} needs a name of {LONGEST_NAME} letters or less."
        )


def _read_cases(table: Table, layout: Layout, notes: list[str]) -> list[Case]:
    """Each row's case. Its text may be written once, on any of its rows."""
    key = layout.case or layout.question
    given = {"input": layout.question, "expected": layout.expected, "context": layout.context}
    named = {name: column for name, column in given.items() if column}
    columns = [*named.values(), *layout.groups]
    labels: list[str] = []
    first: dict[str, dict[str, str]] = defaultdict(dict)
    for row in table:
        if key and not row[key]:
            raise TableError(f"{table.where(row, key)} is blank. Every row needs its case.")
        labels.append(row[key] if key else f"{table.name}, row {row.number}")
        for column in columns:
            if row[column]:
                first[labels[-1]].setdefault(column, row[column])
    contents = [
        (label, *(row[column] or first[label].get(column, "") for column in columns))
        for row, label in zip(table, labels, strict=True)
    ]
    distinct = dict.fromkeys(contents)
    # Results pair on content, so the id becomes part of it where nothing else tells cases apart.
    needs_id = not layout.question or len({each[1:] for each in distinct}) < len(distinct)

    cases: dict[tuple[str, ...], Case] = {}
    taken, clashes = set(labels), Counter[str]()
    for content in distinct:
        label, cells = content[0], dict(zip(columns, content[1:], strict=True))
        clashes[label] += 1
        case_id = label
        while clashes[label] > 1 and case_id in taken:
            case_id = f"{case_id} ({clashes[label]})"
        taken.add(case_id)
        variables = {column: cells[column] for column in layout.groups}
        cases[content] = Case.model_validate(
            {name: cells[column] for name, column in named.items() if cells[column]}
            | {"vars": {"case": label} | variables if needs_id else variables}
            | {"id": case_id if layout.case or not layout.question else ""}
        )
    if changed := [label for label, uses in clashes.items() if uses > 1]:
        notes.append(
            f"The rows of {count(len(changed), 'case')}, such as {quoted(changed[0])}, differ in "
            f"{' or '.join(map(quoted, columns))}. Only rows that agree are paired."
        )
    return [cases[content] for content in contents]


def _numbers(table: Table, column: str) -> list[float | None]:
    values = table.numbers(column)
    for row, value in zip(table, values, strict=True):
        if value is not None and abs(value) > LARGEST_VALUE:
            raise TableError(f"{table.where(row, column)}: {quoted(row[column])} is too large.")
    return values


def _answers(
    table: Table, layout: Layout, row: Row, numbers: dict[str, float | None]
) -> Iterator[tuple[str, SheetAnswer]]:
    if layout.wide:
        answers: dict[str, SheetAnswer] = defaultdict(SheetAnswer)
        for column in layout.answers:
            answers[variant_of(column)].text = row[column]
        for column in layout.scores:
            answers[variant_of(column)].scores[WIDE_SCORER] = numbers[column]
        yield from answers.items()
        return

    for needed in filter(None, (layout.variant, layout.scorer)):
        if not row[needed]:
            raise TableError(f"{table.where(row, needed)} is blank. Every row needs one.")
    scores = {_scorer_name(layout, row, column): numbers[column] for column in layout.scores}
    error = row[layout.error] if layout.error else ""
    yield (
        row[layout.variant] if layout.variant else PurePath(table.name).stem,
        SheetAnswer(
            text=row[layout.answers[0]] if layout.answers else "",
            scores=scores,
            reasons=dict.fromkeys(scores, row[layout.reason]) if layout.reason else {},
            error="" if error.casefold() in _NO_ERROR else error,
            cost=numbers[layout.cost] if layout.cost else None,
            seconds=numbers[layout.seconds] if layout.seconds else None,
        ),
    )


def _scorer_name(layout: Layout, row: Row, column: str) -> str:
    if not layout.scorer:
        return column
    return row[layout.scorer] if len(layout.scores) == 1 else f"{row[layout.scorer]} {column}"


def _merge(kept: SheetAnswer, more: SheetAnswer) -> None:
    """Rows that give one answer's scores a scorer at a time."""
    if kept is not more:
        kept.scores |= more.scores
        kept.reasons |= more.reasons
        kept.text, kept.error = kept.text or more.text, kept.error or more.error


def _is_empty(answer: SheetAnswer) -> bool:
    return not answer.text and all(score is None for score in answer.scores.values())


def _notes(layout: Layout, variants: list[str], repeats: Counter[tuple[str, str]]) -> list[str]:
    notes = []
    if not (layout.case or layout.question):
        notes.append("No column names the case, so each row is taken to be one.")
    if layout.round:
        notes.append(
            f"{quoted(layout.round)} is read as the order of a run's answers, and the last as the "
            'delivered one. If it counts repeats, call it "repeat".'
        )
    twice = [pair for pair, rows in repeats.items() if rows > 1]
    if twice and not layout.repeat:
        case, variant = map(quoted, twice[0])
        notes.append(f"{variant} has case {case} more than once. Such rows are read as repeats.")
    spellings = defaultdict(list)
    for name in variants:
        spellings[column_key(name)].append(name)
    notes += [
        f"{listed(alike)} are spelt differently, and so are different variants."
        for alike in spellings.values()
        if len(alike) > 1
    ]
    return notes
