"""Finished runs for tests that need history but no model."""

import asyncio

from redraft.core.records import Call, Case, Critique, Issue, Round, Run, Score, Variant
from redraft.scorers.checks.base import CheckResult
from support.sample_runs import save_run


def sample_run(question="Why is the sky blue?", answer="Air scatters blue light.", **fields):
    issue = Issue(
        quote="Because", category="depth", severity="major", problem="No cause.", fix="Say."
    )
    rounds = [
        Round(
            round=0, answer="Because.", critique=Critique(issues=[issue], score=2, verdict="revise")
        ),
        Round(
            round=1,
            kind="revision",
            parent=0,
            answer=answer,
            note="Gave the cause.",
            critique=Critique(summary="Good.", resolved=["No cause."], score=5, verdict="accept"),
        ),
    ]
    messages = [{"role": "user", "content": question}]
    usual = {
        "case": Case(input=question),
        "variant": Variant(name="sample"),
        "rounds": rounds,
        "calls": [
            Call(round=1, role="author", model="m", messages=messages, reply=answer, cost=0.25)
        ],
        "scores": [Score(round=1, scorer="max_words:9", value=1, passed=True)],
        "stop_reason": "accepted",
        "delivered_round": 1,
    }
    return Run(**usual | fields)


def saved_run(project, *args, **fields):
    run = sample_run(*args, **fields)
    save_run(project, run)
    return run


def applied(check, answer, run):
    score = asyncio.run(check.score(answer, run, None))
    return CheckResult(score.passed, score.reason)
