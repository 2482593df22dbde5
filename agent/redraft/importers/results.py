"""Results made elsewhere: stored as an eval."""

from collections.abc import Callable, Collection, Iterator

import pandas as pd

from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Call, Round, Run, Score, Variant
from redraft.evals.queries.definition import save_imported_eval
from redraft.importers.sheet import SheetResults, SheetRun
from redraft.stats.metric import Metric

IMPORTED = "imported"
IMPORTED_LOWER_IS_BETTER = "imported, lower is better"
"""An imported score's version, which is all that is known of how it was made."""
IMPORTED_EITHER_WAY = "imported, direction unknown"
_PROGRESS_EVERY = 500


def import_results(
    project: Project,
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

    return save_imported_eval(project, name.strip(), runs())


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
