"""A judge's scores and people's labels from a sheet."""

from dataclasses import dataclass, replace

from redraft.core.wording import count
from redraft.stats.paired import LARGEST_VALUE
from redraft.stats.ppi import MIN_LABELS, Corrected, Judged, corrected_mean
from redraft.stats.trust import Trust, assess_judge
from redraft.tables import Table, TableError
from redraft.tables.errors import quoted
from redraft.tables.grid.totals import without_totals

JUDGE_COLUMNS = ("judge", "judge_score")
HUMAN_COLUMNS = ("human", "human_score", "human_label")
CASE_COLUMNS = ("case", "case_id")
_BEYOND_CHANCE = 1e-4
HINTS = [*JUDGE_COLUMNS, *HUMAN_COLUMNS, *CASE_COLUMNS]


@dataclass(frozen=True)
class SheetCalibration:
    trust: Trust
    corrected: Corrected
    notes: list[str]


def calibrate_sheet(
    table: Table, *, pass_mark: float | None = None, random_sample: bool = False
) -> SheetCalibration:
    """Rows that share a value in the optional `case` column count as one case.

    A sheet can't show how its labelled rows were picked, so that takes the person's word.
    """
    columns = [table.require_role(*JUDGE_COLUMNS), table.require_role(*HUMAN_COLUMNS)]
    if columns[0] == columns[1]:
        raise TableError(f"The column {quoted(columns[0])} is chosen for two things.")
    case_column = table.role(*CASE_COLUMNS)
    rows, totals = without_totals(table, case_column)
    data = replace(table, read_rows=lambda: iter(rows))
    answers, unscored = [], 0
    for row, score, label in zip(rows, *map(data.numbers, columns), strict=True):
        if max(abs(score or 0), abs(label or 0)) > LARGEST_VALUE:
            raise TableError(f"{table.where(row)}: that number is too large to be a score.")
        if score is None:
            unscored += 1
        else:
            answers.append(Judged((case_column and row[case_column]) or row.number, score, label))
    if not answers:
        raise TableError(f"{table.name} has no scores in its column {quoted(columns[0])}.")

    labelled = [answer for answer in answers if answer.human is not None]
    scores = [answer.judge for answer in answers]
    labels = [answer.human for answer in answers if answer.human is not None]
    scale = _scale([*scores, *labels])
    if pass_mark is None and scale:
        pass_mark = 4 if scale == (1, 5) else 0.5
    trust = assess_judge(
        [answer.judge for answer in labelled],
        labels,
        pass_mark=pass_mark,
        cases=[answer.case for answer in labelled],
    )
    corrected = corrected_mean(answers, scale=scale)

    notes = [*table.notes, *totals]
    if doubt := _why_not_random(answers, random_sample):
        trust = trust.withhold(doubt)
        corrected = replace(corrected, estimate=None, ci_low=None, ci_high=None, labelled=0)
        notes.append(f"No corrected mean: {doubt}")
    if unscored:
        notes.append(f"Left out: {count(unscored, 'row')} with no judge's score.")
    if corrected.cases < len(answers):
        notes.append(f"Rows that share a case count once: there are {corrected.cases:,} cases.")
    if 0 < corrected.labelled < MIN_LABELS:
        notes.append(
            f"With under {MIN_LABELS} labelled cases the corrected mean is the labels' own, "
            "and is rough."
        )
    if pass_mark is None and labels:
        notes.append("Give --pass-mark to count false passes and false fails on this scale.")
    return SheetCalibration(trust, corrected, notes)


def _why_not_random(answers: list[Judged], said_to_be: bool) -> str | None:
    picked = [each.judge for each in answers if each.human is not None]
    rest = [each.judge for each in answers if each.human is None]
    if not picked or not rest:
        return None
    if not said_to_be:
        return (
            f"only {len(picked):,} of {len(answers):,} rows are labelled, and nothing shows how "
            "they were picked. If they were drawn at random and none was skipped, add "
            "--random-sample."
        )
    from scipy.stats import mannwhitneyu

    independent = len({each.case for each in answers}) == len(answers)
    if independent and mannwhitneyu(picked, rest).pvalue < _BEYOND_CHANCE:
        return "the judge scored the labelled rows too unlike the others for a random draw."
    return None


def _scale(values: list[float]) -> tuple[float, float] | None:
    """0 to 1 or 1 to 5, where the values leave little doubt."""
    seen = set(values)
    if seen <= {0, 1}:
        return 0, 1
    return (1, 5) if min(seen) >= 1 and 3 < max(seen) <= 5 else None
