"""Giving scores to the answers of a run."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Literal

from redraft.core.records import UNFINISHED, Call, Case, Round, Run, Score, new_id
from redraft.models import Gateway, ModelError, UnreadableReply
from redraft.scorers.checks import RULES, Check, CheckResult, apply_checks
from redraft.scorers.judges.prompt import Judgement, ShortJudgement, judge_messages
from redraft.scorers.judges.rubric import CASE_CHECKS, EXPECTED_BEHAVIOUR, Judge

JUDGE_FAILED = "The judge's call failed: "
"""How the reason starts when a score is missing for a cause that may pass."""

NOT_FOR_SCORING = ("The case has no expected", "The expected ", "There is no source")
"""How it starts when the case is the cause, so that the answer has nothing to do with it."""


@dataclass(frozen=True)
class CaseChecks:
    """Each case's own checks as one scorer, which passes when they all do."""

    name: str = CASE_CHECKS
    version: str = RULES


Scorer = Check | CaseChecks | Judge
Scope = Literal["all", "checks", "behaviour"]


def scope(scorer: Scorer) -> Scope:
    """The cases that a scorer is for: all, or those with checks or an expected behaviour."""
    if isinstance(scorer, CaseChecks):
        return "checks"
    return "behaviour" if scorer.name == EXPECTED_BEHAVIOUR else "all"


def scopes(case: Case) -> list[Scope]:
    found: list[Scope] = ["all"]
    if case.checks:
        found.append("checks")
    if (case.expected_behaviour or "").strip():
        found.append("behaviour")
    return found


async def score_answers(
    run: Run,
    scorers: Iterable[Scorer],
    gateway: Gateway,
    *,
    on_score: Callable[[Score], None],
    on_call: Callable[[Call], None],
    rounds: Collection[int] | None = None,
    known: Iterable[Score] = (),
    fresh: bool = False,
) -> None:
    """Score every whole answer, or those in `rounds`. A judge sees each distinct text once.

    Scores in `known` are not made again. `fresh` goes past the reply cache. Only a fatal
    ModelError is raised; any other failure is an unscored result.
    """
    if run.stop_reason in UNFINISHED:
        return
    answers = [each for each in run.answers if rounds is None or each.round in rounds]
    have = {(score.scorer, score.scorer_version, score.round): score for score in known}
    salt = new_id() if fresh else str(run.repeat)
    for scorer in scorers:
        if scope(scorer) not in scopes(run.case):
            continue
        key = scorer.name, scorer.version
        judged = {r.answer: have[*key, r.round] for r in run.answers if (*key, r.round) in have}
        for each in answers:
            if (*key, each.round) in have:
                continue
            if _has_nothing_to_read(scorer, run, each):
                score = Score(round=each.round, scorer=scorer.name, scorer_version=scorer.version)
                score.reason = "The imported sheet has scores here, but no answer to read."
            elif not isinstance(scorer, Judge):
                score = await _check(scorer, run, each)
            elif each.answer in judged:
                score = judged[each.answer].model_copy(update={"round": each.round})
            else:
                score = await _judge(scorer, run, each, gateway, on_call, salt)
                judged[each.answer] = score
            on_score(score)


def _has_nothing_to_read(scorer: Scorer, run: Run, answer: Round) -> bool:
    """An imported score may come without its answer, which is not the same as an empty answer."""
    reads_text = not (isinstance(scorer, Check) and scorer.about_run)
    return reads_text and run.source == "import" and not answer.answer


async def _judge(
    judge: Judge,
    run: Run,
    answer: Round,
    gateway: Gateway,
    on_call: Callable[[Call], None],
    salt: str,
) -> Score:
    score = Score(round=answer.round, scorer=judge.name, scorer_version=judge.version)
    if missing := judge.lacks(run):
        score.reason = missing
        return score

    def note(call: Call) -> None:
        call.round, call.scorer = answer.round, judge.name
        on_call(call)

    try:
        judgement = await gateway.structured(
            judge.choice,
            judge_messages(judge, run, answer.answer),
            ShortJudgement if judge.choice.small else Judgement,
            role="judge",
            on_call=note,
            salt=salt,
        )
    except UnreadableReply as error:
        score.reason = f"The judge gave no readable score from 1 to 5. {error}"
        score.raw_reply = error.raw
    except ModelError as error:
        if error.fatal:
            raise
        score.reason = f"{JUDGE_FAILED}{error}"
    else:
        score.value, score.reason = float(judgement.score), judgement.reasoning
        score.passed = judgement.score >= judge.pass_mark
    return score


async def _check(scorer: Check | CaseChecks, run: Run, answer: Round) -> Score:
    specs = [scorer.spec] if isinstance(scorer, Check) else run.case.checks
    results = await apply_checks(specs, answer.answer, _as_it_was(run, answer))
    passed, reason = results[scorer.spec] if isinstance(scorer, Check) else _together(results)
    return Score(
        round=answer.round,
        scorer=scorer.name,
        scorer_version=scorer.version,
        value=None if passed is None else float(passed),
        passed=passed,
        reason=reason,
    )


def _together(results: dict[str, CheckResult]) -> CheckResult:
    outcomes = {result.passed for result in results.values()}
    # Unscored comes first: to keep such a case's failures and no pass would skew the rate.
    worst = next(outcome for outcome in (None, False, True) if outcome in outcomes)
    reasons = [f"{spec[:80]}: {r.reason}" for spec, r in results.items() if r.passed is worst]
    return CheckResult(worst, "\n".join(reasons))


def _as_it_was(run: Run, answer: Round) -> Run:
    """An earlier answer is held to the tools, cost and time that had gone into it by then."""
    if answer.round == run.delivered_round:
        return run
    calls = [
        call
        for call in run.calls
        if (call.round or 0) < answer.round
        or ((call.round or 0) == answer.round and call.role != "critic")
    ]
    return run.model_copy(update={"calls": calls, "seconds": None})
