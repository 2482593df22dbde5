import json
from datetime import UTC, date, datetime, timedelta
from typing import get_args

import pytest

from redraft import store as history
from redraft.core.records import Score, Variant, now
from redraft.insights import charts
from redraft.insights.periodic import INBOX_REASONS, periodic_report, periodic_review
from redraft.insights.queries import trends
from redraft.insights.queries.regressions import Reason
from redraft.insights.trends import headline_figures, load_timeline, period_end, runs_behind
from redraft.runs.queries.feedback import feedback_rows
from redraft.runs.queries.log import find_runs
from redraft.runs.selection import Selection
from redraft.stats.intervals import wilson_interval
from redraft.store.runs import run_rows, score_rows
from support.labelled import JUDGE, judged_eval, judged_run, pinned_judge, store_eval
from support.sample_runs import direct_run, model_call, reflected_run

MONDAY = datetime(2026, 3, 2, 23, 59, tzinfo=UTC)


def on(day, run):
    run.started_at = MONDAY + timedelta(day)
    for call in run.calls:
        call.started_at = run.started_at
    return run


def store(project, runs, *more):
    history.append(project, history.merge(*map(run_rows, runs), *more))


def points(chart):
    """Each point's size, and what a click on it sends."""
    for trace in chart.figure.data:
        sizes = trace.x if trace.orientation == "h" else trace.y
        for size, [point] in zip(sizes, trace.customdata, strict=True):
            yield size, json.loads(point)


@pytest.mark.parametrize(("gap", "step"), [(1, "day"), (60, "week"), (400, "month")])
def test_a_click_opens_exactly_the_runs_that_were_counted(project, gap, step):
    runs = [on(day * gap, make()) for day in range(4) for make in (reflected_run, direct_run)]
    runs += [on(gap - 1, direct_run()), on(gap, direct_run(source="live"))]
    runs[2].calls[0].error = "Timed out"
    store(project, runs, feedback_rows(runs[2].run_id, "down"), feedback_rows(runs[3].run_id, "up"))

    with history.read(project):
        timeline = load_timeline(
            project, Selection(since=MONDAY.date() + timedelta(gap), model=None)
        )
        assert timeline.step == step
        for chart in (
            charts.runs_chart(project, timeline),
            charts.stop_reason_chart(project, timeline),
            charts.category_chart(project, timeline),
            charts.thumbs_chart(project, timeline),
        ):
            found = [(size, runs_behind(project, timeline, point)) for size, point in points(chart)]
            assert found
            assert all(
                find_runs(project, each.wanted, limit=1).total == size for size, each in found
            )
        (worked, _), (failed, point) = points(charts.tool_chart(project, timeline))
        assert (worked, failed, runs_behind(project, timeline, point).run_ids) == (
            2,
            1,
            [runs[2].run_id],
        )


def test_a_month_ends_on_its_last_day():
    assert period_end(date(2028, 2, 1), "month") == date(2028, 2, 29)
    assert period_end(date(2026, 12, 1), "month") == date(2026, 12, 31)


def test_rates_count_cases_and_keep_versions_apart(project):
    runs = [judged_run(c, "a", 5 if c < 6 else 1, repeat=r) for c in range(8) for r in range(5)]
    store_eval(project, [*runs, judged_run(8, "a", None)])
    judged_eval(project, {"a": [1, 1]}, pinned_judge(version="two"))
    tried_later = Score(round=0, scorer=JUDGE.name, scorer_version="two", value=5, passed=True)
    history.append(project, score_rows(runs[0].run_id, [tried_later]))

    rates, means = charts.score_charts(project, load_timeline(project, Selection()), JUDGE.name)

    first, second = rates.figure.data
    assert (first.y, second.y) == ((0.75,), (0,))
    assert 0.75 - first.error_y.arrayminus[0] == pytest.approx(wilson_interval(6, 8).low)
    assert "1 unscored answer" in rates.caption
    assert [trace.y for trace in means.figure.data] == [(4,), (1,)]


def test_spend_leaves_out_cached_calls_and_owns_up_to_unknown_prices(project):
    calls = [
        model_call("author", 0, cost=1.0),
        model_call("author", 0, cost=5.0, cached=True),
        model_call("judge", 0, cost=0.5, scorer="helpfulness"),
        model_call("critic", 0, cost=None),
    ]
    runs = [direct_run(calls=[], seconds=seconds) for seconds in range(100)]
    store(
        project,
        [*runs, direct_run(calls=calls, seconds=100), direct_run(calls=[], stop_reason="error")],
    )
    timeline, totals = load_timeline(project, Selection()), trends.totals(project, Selection())

    spend = charts.spend_chart(project, timeline, totals["unpriced"])

    assert {trace.name: trace.y for trace in spend.figure.data} == {"Author": (1,), "Judge": (0.5,)}
    assert headline_figures(totals)["Spend"] == "over $1.50"
    latency, _, revisions = charts.effort_charts(project, timeline)
    assert [trace.y for trace in latency.figure.data] == [(50,), (95,)]
    assert revisions.figure is None


def test_changes_of_version_and_model_are_marked_once(project):
    one, two = Variant(name="a", version=1), Variant(name="a", version=2, system="New")
    used = [(0, one, "m"), (1, one, "m"), (1, two, "m"), (2, one, "m"), (2, two, "m")]
    used += [(3, two, "n"), (4, one, "n")]
    store(
        project, [on(day, direct_run(variant=variant, model=model)) for day, variant, model in used]
    )

    timeline = load_timeline(project, Selection(since=date(2026, 3, 3)))

    assert timeline.changes == {
        date(2026, 3, 3): ["a: version 2"],
        date(2026, 3, 5): ["a: model n"],
        date(2026, 3, 6): ["a: version 1"],
    }


def test_the_periodic_review_has_words_for_every_reason_of_the_inbox():
    assert set(INBOX_REASONS) == set(get_args(Reason))


def test_the_periodic_report_gathers_thirty_days_and_keeps_text_as_text(project):
    judged_eval(project, {"<b>v</b>": [5] * 20}, days_ago=10)
    judged_eval(project, {"<b>v</b>": [1] * 10 + [5] * 10})
    recent = [reflected_run(f"Recent {at}", started_at=now() - timedelta(29)) for at in range(2)]
    old = reflected_run("Old", started_at=now() - timedelta(30))
    errored = direct_run(stop_reason="error", stop_detail="The endpoint timed out.")
    comment = feedback_rows(recent[0].run_id, "down", "<img src=x onerror=alert(1)>")
    store(project, [*recent, old, errored], comment, feedback_rows(old.run_id, "down", "Long ago"))

    review = periodic_review(project, Selection(since=now().date() - timedelta(29)))
    page = periodic_report(project, review)

    assert (review.figures["Runs"], review.earlier_figures["Runs"]) == ("43", "1")
    sections = {each.title: each.rows for each in review.sections}
    assert sections["Failures"][0]["Failed"] == "10 of 40"
    assert [row["Question"] for row in sections["Thumbs-down"]] == ["Recent 0"]
    assert sections["Recurring issues"][0]["Latest example"] == "The policy says 30 days."
    assert len(sections["Regression inbox"]) == 3
    for words in ("fell from 100.0%", "Newly failing", "The endpoint timed out.", "&lt;img src=x"):
        assert words in page
    assert "<img src=x" not in page
    assert "<b>v</b>" not in page
    assert "Long ago" not in page
