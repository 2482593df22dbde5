from redraft.insights.periodic import periodic_review
from redraft.insights.regressions import what_went_wrong
from support.sample_runs import direct_run, saved

TIMED_OUT = {"stop_reason": "budget", "stop_detail": "It reached its time limit of 5 seconds."}


def test_a_run_that_reaches_a_limit_with_no_answer_counts_as_an_error(project):
    silent = saved(project, direct_run("Silent?", rounds=[], delivered_round=None, **TIMED_OUT))
    answered = saved(project, direct_run("Answered?", **TIMED_OUT))
    review = periodic_review(project)
    rows = {each.title: [row["run_id"] for row in each.rows] for each in review.sections}
    assert review.figures["Errors"] == "1"
    assert rows["Errors"] == rows["Regression inbox"] == [silent.run_id]
    assert (what_went_wrong(project, silent), what_went_wrong(project, answered)) == (
        silent.stop_detail,
        "",
    )
