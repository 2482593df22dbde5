"""Stored runs that went wrong, for tests of the regression inbox."""

from redraft.core.records import Case, Round, Run, Score, Variant
from redraft.runs.queries.feedback import give_feedback
from support.sample_runs import save_run


def stored_run(project, question, *, thumb=None, comment="", error=None, passed=None, **fields):
    """`question` is a text or a Case. `passed` is a scorer's word on the answer."""
    score = Score(round=0, scorer="tone", value=1, passed=passed, reason="It is curt.")
    run = Run(
        **{
            "case": question if isinstance(question, Case) else Case(input=question),
            "variant": Variant(name="direct", strategy="direct"),
            "source": "ask",
            "rounds": [] if error else [Round(round=0, answer="No.")],
            "delivered_round": None if error else 0,
            "stop_reason": "error" if error else "done",
            "stop_detail": error or "",
            "scores": [] if passed is None else [score],
        }
        | fields
    )
    save_run(project, run)
    if thumb:
        give_feedback(project, run.run_id, thumb, comment)
    return run
