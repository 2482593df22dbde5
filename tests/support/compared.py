"""Stored evals for tests of comparisons, written as lists of scores."""

from redraft.core.records import Case, Critique, Round, Run, Score, Variant
from support.labelled import JUDGE, store_eval
from support.sample_runs import model_call

ERROR = "error"


def graded_run(case, variant, scores, *, judge=JUDGE, critic=None, price=0.01, words=3, **fields):
    """`scores` is the judge's score of one answer, a list with one for each round, or ERROR.

    The critic sends back all but the last round, unless `critic` gives its scores (4 accepts).
    """
    rounds = scores if isinstance(scores, list) else [scores]
    if isinstance(case, int):
        topic = ("billing", "delivery")[case % 2]
        case = Case(id=f"c{case}", input=f"Question {case}?", vars={"topic": topic})
    if isinstance(variant, str):
        variant = Variant(name=variant, strategy="reflect" if rounds is scores else "direct")
    run = Run(case=case, variant=variant, model="author-model", seconds=1.0, **fields)
    if scores == ERROR:
        run.stop_reason = "error"
        return run

    critic = critic or [2] * (len(rounds) - 1) + [5]
    for at, score in enumerate(rounds):
        text = f"{variant.name} wrote round {at} for {case.id}" + " more" * (words - 3)
        answer = Round(round=at, answer=text, kind="revision" if at else "draft")
        answer.parent = at - 1 if at else None
        run.calls.append(model_call("author", at, cost=price))
        if rounds is scores:
            verdict = "accept" if critic[at] >= 4 else "revise"
            answer.critique = Critique(summary="A critique.", score=critic[at], verdict=verdict)
            run.calls.append(model_call("critic", at, cost=price))
        run.rounds.append(answer)
        run.calls.append(model_call("judge", at, cost=price and price / 10, scorer=judge.name))
        run.scores.append(
            Score(
                round=at,
                scorer=judge.name,
                scorer_version=judge.version,
                value=score,
                passed=None if score is None else score >= judge.pass_mark,
                reason=f"It earns {score}.",
            )
        )
    run.stop_reason = "done" if rounds is not scores else "accepted"
    run.delivered_round = run.best_round()
    return run


def graded_eval(project, scores, *, judge=JUDGE, name="support", **options):
    """From {variant: [what `graded_run` takes, for each case]}. Returns the eval's id."""
    runs = [
        graded_run(case, variant, each, judge=judge, **options)
        for variant, own in scores.items()
        for case, each in enumerate(own)
    ]
    return store_eval(project, runs, [judge], suite=name)
