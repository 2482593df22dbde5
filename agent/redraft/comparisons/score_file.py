"""Comparing the scores in a sheet, without storing anything."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from redraft.comparisons.verdicts import Findings, compare_results, require_variant
from redraft.importers.direction import lower_is_better_for
from redraft.importers.layout import HINTS, Layout, guess_layout, variant_of
from redraft.importers.sheet import NO_ANSWER, SheetResults, SheetRun, read_results
from redraft.stats.metric import Metric
from redraft.tables import Table, TableError
from redraft.tables.choices import AUTOMATIC, SheetChoices
from redraft.tables.errors import listed, quoted


def compare_file(
    file: str | Path,
    baseline: str,
    variants: Sequence[str] | None = None,
    *,
    scorer: str | None = None,
    lower_is_better: bool | None = None,
    reading: SheetChoices = AUTOMATIC,
) -> Findings:
    """Compare the scores in a sheet, without storing anything.

    It has the columns `case`, `variant` and `score`, or a column of scores for each variant.
    `scorer` names another column of scores, or a value of a `scorer` column. Its name gives its
    direction, unless `lower_is_better` does.
    """
    table = reading.read(file, (*HINTS, baseline))
    results = read_results(table, _score_layout(table, baseline, variants, scorer))
    for name in (baseline, *(variants or ())):
        require_variant(name, results.variants)
    scorer = _choose_scorer(table, results.scorers, scorer)
    if lower_is_better is None and (lower_is_better := lower_is_better_for(scorer)) is None:
        raise TableError(
            f"The name {quoted(scorer)} doesn't say which way is better. "
            "Add --lower-is-better or --higher-is-better."
        )
    frame = _frame(results, scorer)
    metric = Metric.of_values(scorer, frame["value"].mask(frame["error"]), lower_is_better)
    return compare_results(frame, metric, baseline, variants, results.notes)


def _score_layout(
    table: Table, baseline: str, variants: Sequence[str] | None, scorer: str | None
) -> Layout:
    named = {variant_of(column): column for column in table.columns}
    wide = not table.role("variant") and baseline in named
    layout = replace(guess_layout(table, wide), groups=())
    if wide:
        wanted = dict.fromkeys([baseline, *(variants or map(variant_of, layout.scores))])
        columns = named | {variant_of(column): column for column in layout.scores}
        for name in wanted:
            require_variant(name, list(columns))
        repeated = [c for c, first in table.repeated_names.items() if variant_of(first) in wanted]
        scores = (*(columns[name] for name in wanted), *repeated)
        answers = tuple(c for c in layout.answers if c not in scores and variant_of(c) in wanted)
        return replace(layout, scores=tuple(dict.fromkeys(scores)), answers=answers)
    if not layout.variant:
        raise TableError(
            f'{table.name} needs the columns "case", "variant" and "score", or a column of scores '
            f"for each variant, {quoted(baseline)} among them. It has {listed(table.columns)}. "
            "Name them with --case-column, --variant-column and --score-column."
        )
    if not scorer and (main := table.role("score")) in layout.scores:
        layout = replace(layout, scores=(str(main),))
    if scorer and not layout.scorer:
        column = table.require(scorer)
        freed = {r: None for r in ("cost", "seconds", "error") if getattr(layout, r) == column}
        layout = replace(layout, scores=(column,), **freed)  # type: ignore[arg-type]
    if not layout.scores:
        raise TableError(
            f'{table.name} has no "score" column. It has {listed(table.columns)}. '
            "Choose one with --score-column NAME."
        )
    return layout


def _choose_scorer(table: Table, scorers: list[str], wanted: str | None) -> str:
    if wanted in scorers:
        return wanted
    if len(scorers) == 1 and (wanted is None or table.matching(wanted) == scorers):
        return scorers[0]
    raise TableError(f"{table.name} has the scores {listed(scorers)}. Choose one with --scorer.")


def _frame(results: SheetResults, scorer: str) -> pd.DataFrame:
    def row(run: SheetRun) -> tuple[object, ...]:
        last, costs = run.answers[-1], [answer.cost for answer in run.answers]
        cost = None if None in costs else sum(each or 0 for each in costs)
        words = len(last.text.split()) or None
        failure = bool(run.error), run.error == NO_ANSWER
        return run.variant, run.case.id, *failure, last.scores.get(scorer), cost, words

    columns = ["variant", "case", "error", "outage", "value", "cost", "words"]
    frame = pd.DataFrame(map(row, results.runs), columns=columns)
    return frame.astype(dict.fromkeys(["value", "cost", "words"], float))
