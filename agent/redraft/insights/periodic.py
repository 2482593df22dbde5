"""The periodic review: any dates, gathered once for the screen and for the report."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

from redraft import store
from redraft.comparisons.report import TONES
from redraft.core.project import Project
from redraft.core.records import now
from redraft.core.wording import category_label, count, shorten
from redraft.insights.charts import Chart, outcomes_chart, runs_chart, score_charts
from redraft.insights.drift import Drift, drift_summary, drift_table, find_drift
from redraft.insights.overview import Overview, load_overview, real_use
from redraft.insights.queries import periodic as stored
from redraft.insights.queries import trends
from redraft.insights.queries.drift import describe_failures, newly_failing
from redraft.insights.queries.regressions import load_inbox
from redraft.insights.themes.figures import (
    evidence_sentence,
    fault_sentence,
    rest_sentence,
    topic_table,
)
from redraft.insights.trends import Timeline, headline_figures, load_timeline
from redraft.render.report import Report
from redraft.runs.queries.outcomes import OUTCOMES
from redraft.runs.selection import Selection

_ROWS = 10
INBOX_REASONS = {
    "thumbs_down": "Thumbs-down",
    "bad_outcome": "Poor outcome",
    "broke_rule": "Broke a rule",
    "failed_scorer": "Failed a scorer",
    "error": "Error",
}


@dataclass(frozen=True)
class Section:
    """A sentence and a table. Each row's `run_id` is an example to open, not a column to print."""

    title: str
    summary: str
    rows: list[dict[str, str]]


@dataclass(frozen=True)
class PeriodicReview:
    """`figures` are for its `days`, and `earlier_figures` for as many before."""

    wanted: Selection
    days: int
    overview: Overview
    figures: dict[str, str]
    earlier_figures: dict[str, str]
    drift: list[Drift]
    charts: list[Chart]
    timeline: Timeline | None
    sections: list[Section]

    @property
    def scope(self) -> str:
        wanted = self.wanted
        days = " to ".join(f"{day.day} {day:%B %Y}" for day in (wanted.since, wanted.until) if day)
        narrowed = [
            f"{name} {value}"
            for name in ("variant", "model", "source")
            if (value := getattr(wanted, name))
        ]
        return ", ".join([f"{days} (UTC)", *narrowed])


def periodic_review(project: Project, wanted: Selection | None = None) -> PeriodicReview:
    """With no dates of its own, from the first run until today."""
    wanted = wanted or Selection()
    until = wanted.until or now().date()
    since = wanted.since or (trends.first_and_last_day(project, wanted) or [until])[0]
    days = max((until - since).days + 1, 1)
    period = replace(wanted, since=since, until=until)
    earlier = (date.fromordinal(max(since.toordinal() - each, 1)) for each in (days, 1))
    before = replace(period, since=next(earlier), until=next(earlier))
    with store.read(project):
        totals, timeline = trends.totals(project, period), load_timeline(project, period)
        return PeriodicReview(
            period,
            days,
            load_overview(project, real_use(project, period)),
            headline_figures(totals),
            headline_figures(trends.totals(project, before)),
            find_drift(project, period),
            _charts(project, timeline) if timeline else [],
            timeline,
            [
                _failures(project, period),
                _errors(project, period, totals["errors"]),
                _outcomes(project, period),
                _thumbs_down(project, period, totals["down"]),
                _issues(project, period, before),
                _inbox(project),
            ],
        )


def periodic_report(project: Project, review: PeriodicReview) -> str:
    """One HTML file that opens offline."""
    report = Report("Periodic review", review.scope)
    _add_findings(report, review.overview)
    report.heading("Suites and totals")
    falls = [each for each in review.drift if each.fell]
    for each in falls:
        report.callout(each.sentence, "bad", each.details)
    if not falls:
        report.callout(drift_summary(review.drift))
    report.figures(review.figures.items())
    earlier = ", ".join(f"{name.lower()} {value}" for name, value in review.earlier_figures.items())
    report.paragraph(f"In the {count(review.days, 'day')} before: {earlier}.", muted=True)

    report.heading("Trend")
    for chart in review.charts:
        report.chart(chart.figure, chart.title, chart.caption)
    if changes := review.timeline and list_changes(review.timeline):
        report.paragraph(f"Dotted lines mark changes. {' '.join(changes)}", muted=True)
    _add_table(report, drift_table(review.drift))
    for each in falls:
        run_ids = [row["failing_run_id"] for row in newly_failing(project, each.pair)]
        report.heading(f"Newly failing: {each.name}", 3)
        _add_table(report, failing_cases(project, run_ids[: 5 * _ROWS]))
        if len(run_ids) > 5 * _ROWS:
            report.paragraph(f"And {len(run_ids) - 5 * _ROWS:,} more.", muted=True)
    for section in review.sections:
        report.heading(section.title)
        report.paragraph(section.summary)
        _add_table(report, section.rows)

    report.heading("Method")
    report.paragraph(
        "A fault's counts are of runs whose judges, critics or users described it. "
        "A fall is a paired test on the cases and scorer versions that two evals of a suite share, "
        "with repeats averaged and Holm's correction across all suites and variants. Errors and "
        "unscored answers are left out of every rate. Spend is money that went out, judges "
        "included."
    )
    return report.html()


def _add_findings(report: Report, found: Overview) -> None:
    for question, sentence, basis, verdict in found.answers:
        report.callout(f"{question} {sentence}", TONES[verdict], filter(None, [basis]))
    if found.faults:
        report.heading("Faults")
        rows = [[each.name, fault_sentence(each), evidence_sentence(each)] for each in found.faults]
        report.table(["Fault", "Runs", "Evidence"], rows)
        report.paragraph(
            rest_sentence(found.other_faults, "with a complaint that fits none"), muted=True
        )
    if found.topics:
        report.heading("Topics")
        report.table(*topic_table(found.topics, found.unit))


def _outcomes(project: Project, period: Selection) -> Section:
    totals: Counter[str] = Counter()
    for row in trends.outcomes_over_time(project, period, "month"):
        totals[row["outcome"]] += row["runs"]
    said = [
        f"{title}: {count(totals[name], 'run')}."
        for name, (title, _) in OUTCOMES.items()
        if totals[name]
    ]
    return Section(
        "Outcomes", " ".join(said) or "No run has a CSAT, an escalation or a resolution.", []
    )


def failing_cases(project: Project, run_ids: Sequence[str]) -> list[dict[str, str]]:
    found = describe_failures(project, run_ids)
    return [
        {
            "Case": row["case_id"],
            "Question": shorten(row["question"], 160),
            "Why it fails": shorten(row["reason"], 240),
            "run_id": run_id,
        }
        for run_id in run_ids
        if (row := found.get(run_id))
    ]


def list_changes(timeline: Timeline) -> list[str]:
    return [f"{day.day} {day:%b %Y}: {'; '.join(what)}." for day, what in timeline.changes.items()]


def _charts(project: Project, timeline: Timeline) -> list[Chart]:
    charts = [runs_chart(project, timeline)]
    for scorer in trends.scorers_used(project, timeline.wanted)[:3]:
        rates, _ = score_charts(project, timeline, scorer)
        charts.append(replace(rates, title=f"Pass rate: {scorer}"))
    charts.append(outcomes_chart(project, timeline))
    return [each for each in charts if each.figure]


def _failures(project: Project, period: Selection) -> Section:
    rows = [
        {
            "Scorer": row["scorer"],
            "Version": row["scorer_version"],
            "Failed": f"{row['failed']:,} of {row['scored']:,}",
            "Unscored": f"{row['unscored']:,}",
            "Latest reason": shorten(row["reason"], 200),
            "run_id": row["run_id"],
        }
        for row in stored.failures_by_scorer(project, period, _ROWS)
    ]
    summary = "The scorers that failed most answers." if rows else "No scorer failed an answer."
    return Section("Failures", summary, rows)


def _errors(project: Project, period: Selection, total: int) -> Section:
    rows = [
        {"Runs": f"{row['runs']:,}", "Error": shorten(row["error"], 240), "run_id": row["run_id"]}
        for row in stored.common_errors(project, period, _ROWS)
    ]
    return Section(
        "Errors", f"{count(total, 'run') if total else 'No run'} ended in an error.", rows
    )


def _thumbs_down(project: Project, period: Selection, total: int) -> Section:
    found = stored.thumbs_down(project, period, _ROWS)
    about = describe_failures(project, [row["run_id"] for row in found])
    rows = [
        {
            "Question": shorten(about[row["run_id"]]["question"], 160),
            "Variant": row["variant"],
            "Comment": shorten(row["comment"], 240),
            "run_id": row["run_id"],
        }
        for row in found
    ]
    summary = f"{count(total, 'answer') if total else 'No answer'} got a thumbs-down."
    return Section("Thumbs-down", summary + _showing(rows, total), rows)


def _issues(project: Project, period: Selection, before: Selection) -> Section:
    earlier = {row["category"]: row["runs"] for row in trends.issue_categories(project, before)}
    rows = [
        {
            "Kind": category_label(row["category"]),
            "Runs": f"{row['runs']:,}",
            "In the period before": f"{earlier.get(row['category'], 0):,}",
            "Latest example": shorten(
                stored.example_problem(project, row["latest_run_id"], row["category"]), 200
            ),
            "run_id": row["latest_run_id"],
        }
        for row in trends.issue_categories(project, period)
        if row["runs"] > 1
    ]
    summary = (
        "What the critic found in more than one run." if rows else "No kind of issue recurred."
    )
    return Section("Recurring issues", summary, rows)


def _inbox(project: Project) -> Section:
    inbox = load_inbox(project, limit=_ROWS)
    items, total = inbox.items, sum(inbox.counts.values())
    about = describe_failures(project, [item.run_id for item in items])
    rows = [
        {
            "Question": shorten(about[item.run_id]["question"], 160),
            "Why": INBOX_REASONS[item.reason],
            "Runs": f"{item.runs:,}",
            "run_id": item.run_id,
        }
        for item in items
    ]
    waiting = f"{count(total, 'question')} waiting to become cases, from any date or variant."
    summary = waiting + _showing(rows, total) if total else "The inbox is empty."
    return Section("Regression inbox", summary, rows)


def _showing(rows: Sequence[object], total: int) -> str:
    return f" Here are {len(rows)}." if len(rows) < total else ""


def _add_table(report: Report, rows: Sequence[dict[str, str]]) -> None:
    if rows:
        columns = [name for name in rows[0] if name != "run_id"]
        report.table(columns, [[row[name] for name in columns] for row in rows])
