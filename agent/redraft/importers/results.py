"""Results made elsewhere: compared straight from their sheet, or stored as an eval."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from redraft.comparisons.metric import Metric
from redraft.comparisons.study import IMPORTED, IMPORTED_LOWER_IS_BETTER
from redraft.comparisons.verdicts import Findings, compare_results, require_variant
from redraft.core.records import Call, RedraftError, Round, Run, Score, Variant
from redraft.evals.queries.definition import save_imported_eval
from redraft.importers.direction import lower_is_better_for
from redraft.importers.layout import HINTS, Layout, guess_layout, variant_of
from redraft.importers.sheet import NO_ANSWER, SheetResults, SheetRun, read_results
from redraft.tables import Table, TableError
from redraft.tables.choices import AUTOMATIC, SheetChoices
from redraft.tables.errors import listed, quoted

_PROGRESS_EVERY = 500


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


def import_results(
    name: str,
    results: SheetResults,
    *,
    lower_is_better: Collection[str] = (),
    on_progress: Callable[[float], object] = lambda fraction: None,
) -> str:
    """Store results as a finished eval, and return its id. `lower_is_better` names scorers."""
    if not name.strip():
        raise RedraftError("Give these results a name.")
    metrics = {
        each: Metric.of_values(each, _every_score(results, each), each in lower_is_better)
        for each in results.scorers
    }
    variants = {each: Variant(name=each, strategy="direct") for each in results.variants}
    priced = any(answer.cost is not None for run in results.runs for answer in run.answers)

    def runs() -> Iterator[Run]:
        for done, each in enumerate(results.runs):
            if done % _PROGRESS_EVERY == 0:
                on_progress(done / len(results.runs))
            yield _as_run(each, variants[each.variant], metrics, priced)

    return save_imported_eval(name.strip(), runs())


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


def _every_score(results: SheetResults, scorer: str) -> pd.Series:
    finished = (run for run in results.runs if not run.error)
    return pd.Series([a.scores.get(scorer) for run in finished for a in run.answers], dtype=float)


def _as_run(given: SheetRun, variant: Variant, metrics: dict[str, Metric], priced: bool) -> Run:
    run = Run(source="import", case=given.case, variant=variant, repeat=given.repeat)
    times = [answer.seconds for answer in given.answers]
    run.seconds = None if None in times else sum(each or 0 for each in times)
    if given.error:
        run.stop_reason, run.stop_detail = "error", given.error
        return run
    for at, answer in enumerate(given.answers):
        kind = {"kind": "revision", "parent": at - 1} if at else {}
        same = next((r.round for r in run.rounds if answer.text and r.answer == answer.text), None)
        details = {} if same is None else {"same_as": same}
        run.rounds.append(Round(round=at, answer=answer.text, details=details, **kind))  # type: ignore[arg-type]
        if priced:
            # Cached, because it is the variant's cost but no money went out from here.
            call = Call(round=at, role="author", model=IMPORTED, cost=answer.cost, cached=True)
            run.calls.append(call)
        for name, value in answer.scores.items():
            run.scores.append(_score(at, metrics[name], value, answer.reasons.get(name, "")))
    run.stop_reason, run.delivered_round = "done", len(run.rounds) - 1
    return run


def _score(round: int, metric: Metric, value: float | None, reason: str) -> Score:
    has_pass_mark = metric.unit == "rate" and value is not None
    return Score(
        round=round,
        scorer=metric.name,
        scorer_version=IMPORTED_LOWER_IS_BETTER if metric.lower_is_better else IMPORTED,
        value=value,
        passed=bool(value) != metric.lower_is_better if has_pass_mark else None,
        reason=reason or ("The sheet has no score here." if value is None else ""),
    )
