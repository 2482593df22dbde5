"""Scoring a stored run, and finding scorers by name."""

import asyncio
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any, cast
from weakref import WeakKeyDictionary

from redraft import store
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Call, Case, Round, Run, Score, Variant
from redraft.library.queries.judges import judge_version_rows, resolve_judge
from redraft.models import Gateway
from redraft.models.choice import Team
from redraft.scorers.checks import parse_check
from redraft.scorers.checks.function import FunctionCheck
from redraft.scorers.failures import call_failed
from redraft.scorers.judges.rubric import Judge
from redraft.scorers.scoring import Scorer, score_answers
from redraft.store.runs import call_rows, score_rows, spend_rows

CheckLike = str | Scorer | Callable[..., Any]
JudgeLike = str | Path | Judge


def resolve_scorers(
    project: Project,
    checks: Iterable[CheckLike] | Mapping[str, Callable[..., Any]] = (),
    judges: Iterable[JudgeLike] = (),
    judge_model: str | None = None,
) -> list[Scorer]:
    """Checks as typed or as functions, and judges by name or file. `pin_judges` fixes models."""
    named = checks.items() if isinstance(checks, Mapping) else ((None, each) for each in checks)
    found = [_check(each, name) for name, each in named]
    for each in judges:
        judge = resolve_judge(project, each)
        found.append(judge.changed(model=judge_model) if judge_model else judge)
    by_name: dict[str, Scorer] = {}
    for scorer in found:
        first = by_name.setdefault(scorer.name, scorer)
        if first is not scorer and first.version != scorer.version:
            raise RedraftError(f"Two different scorers are called '{scorer.name}'. Rename one.")
    return list(by_name.values())


def _check(given: object, name: object) -> Scorer:
    if callable(given):
        return FunctionCheck.of(given, None if name is None else str(name))
    if name is None and isinstance(given, str):
        return parse_check(given)
    if name is None and hasattr(given, "applies_to"):
        return cast(Scorer, given)
    raise RedraftError(
        f"A check is a function, or text such as 'max_words:150', not {type(given).__name__}."
        if name is None
        else f"Only functions can be given names, and '{name}' is none."
    )


def pin_judges(scorers: Iterable[Scorer], team: Team | None = None) -> list[Scorer]:
    """Each judge with its model fixed, for the answers that `team` writes."""
    return [each.pin(team=team) for each in scorers]


async def score_run(
    project: Project,
    run: Run,
    scorers: Sequence[Scorer],
    gateway: Gateway,
    *,
    rounds: Collection[int] | None = None,
    known: Iterable[Score] = (),
    fresh: bool = False,
    save: bool = True,
) -> list[Score]:
    """Score a stored run's whole answers, or those in `rounds`, and return the new scores.

    Scores in `known` are not made again, and `fresh` goes past the reply cache. A judge's calls
    are always stored and added to `run.calls`, since they are spend; the scores only with `save`.
    """
    scores: list[Score] = []
    writes: list[Future[None]] = []
    pinned = pin_judges(scorers)

    def on_call(call: Call) -> None:
        run.calls.append(call)
        writes.append(store.submit(project, call_rows(run, [call])))

    try:
        await score_answers(
            run,
            pinned,
            gateway,
            on_score=scores.append,
            on_call=on_call,
            rounds=rounds,
            known=known,
            fresh=fresh,
        )
    finally:
        # Whatever was paid for before a cancel or a fatal error is kept.
        rows = [_unrecorded_versions(pinned, gateway)]
        if save:
            new = {(s.round, s.scorer, s.scorer_version): s for s in [*run.scores, *scores]}
            run.scores = list(new.values())
            rows.append(score_rows(run.run_id, scores))
        writes.append(store.submit(project, store.merge(*rows)))
    for write in reversed(writes):
        if not write.done():
            await asyncio.wrap_future(write)
        write.result()
    return scores


async def score_ends(
    project: Project, run: Run, scorers: Sequence[Scorer], gateway: Gateway
) -> list[Score]:
    """Its first draft and its delivered answer, which say whether reflection helped."""
    rounds = {run.answers[0].round, run.delivered_round or 0}
    known = [each for each in run.scores if not call_failed(each)]
    return await score_run(project, run, scorers, gateway, rounds=rounds, known=known)


async def try_judge(project: Project, judge: Judge, case: Case, answer: str) -> Score:
    """Score an answer that belongs to no run. Only the calls are stored, as they are spend."""
    run = Run(case=case, variant=Variant(name="trial"), rounds=[Round(round=0, answer=answer)])
    scores: list[Score] = []
    calls: list[Call] = []
    # Under its own name, the judge of expected behaviour would pass over a case that has none.
    trial = judge.changed(name=f"{judge.name[:90]} (trial)").pin()
    try:
        async with Gateway() as gateway:
            await score_answers(run, [trial], gateway, on_score=scores.append, on_call=calls.append)
    finally:
        store.append(project, spend_rows(calls))
    return scores[0]


_recorded: WeakKeyDictionary[Gateway, set[tuple[str, str]]] = WeakKeyDictionary()


def _unrecorded_versions(scorers: Sequence[Scorer], gateway: Gateway) -> store.Rows:
    """A judge's definition is written once for each gateway, instead of once for each run."""
    seen = _recorded.setdefault(gateway, set())
    new = [scorer for scorer in scorers if (scorer.name, scorer.version) not in seen]
    seen.update((scorer.name, scorer.version) for scorer in new)
    return judge_version_rows(new)
