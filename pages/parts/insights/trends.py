"""The charts of Insights, and the periodic review."""

import json
from collections.abc import Sequence
from datetime import date

import streamlit as st

from parts.insights.answers import show_answers
from parts.shared.address import pager, pick, pick_view
from parts.shared.charts import show_chart
from parts.shared.download import download_button
from parts.shared.false_alarms import show_false_alarms
from parts.shared.findings import worked_out
from parts.shared.navigation import empty_state, go_to, log_query, open_runs, page_link, run_url
from parts.shared.text import count, escape
from redraft.core.project import Project
from redraft.core.records import fingerprint, now
from redraft.insights import charts
from redraft.insights.charts import Chart
from redraft.insights.drift import Drift, drift_summary, drift_table, find_drift
from redraft.insights.periodic import (
    PeriodicReview,
    failing_cases,
    list_changes,
    periodic_report,
    periodic_review,
)
from redraft.insights.queries import trends
from redraft.insights.queries.drift import newly_failing
from redraft.insights.trends import Timeline, headline_figures, load_timeline, runs_behind
from redraft.runs.selection import Selection

_CASES_A_PAGE = 5
_GROUPS = {"quality": "Quality", "use": "Use, cost and speed", "critic": "How runs went"}


def show_trends(project: Project, wanted: Selection) -> None:
    timeline = worked_out(project, load_timeline, project, wanted)
    if timeline is None:
        empty_state("No runs match", "Choose a longer time, or clear a filter.")
        return
    _show_drift(project, worked_out(project, find_drift, project, wanted))
    totals = worked_out(project, trends.totals, project, wanted)
    for column, figure in zip(st.columns(5), headline_figures(totals).items(), strict=True):
        column.metric(figure[0], escape(figure[1]))
    _show_changes(list_changes(timeline))

    # A browser takes a tenth of a second over each chart, so only one group is drawn.
    group = pick_view("Charts", "charts", _GROUPS)
    st.caption("Click any point or bar to open the runs behind it.")
    scorer = None
    if group == "quality":
        if scorers := worked_out(project, trends.scorers_used, project, wanted):
            scorer = pick("Scorer", "scorer", scorers, width=360)
        else:
            st.caption("None of these runs was scored. Score them from the log, or run an eval.")
    show_grid(project, timeline, worked_out(project, _charts, project, wanted, group, scorer))
    if group == "critic":
        show_false_alarms(project, wanted)


def _charts(project: Project, wanted: Selection, group: str, scorer: str | None) -> list[Chart]:
    timeline = worked_out(project, load_timeline, project, wanted)
    assert timeline
    if group == "quality":
        return [
            *(charts.score_charts(project, timeline, scorer) if scorer else ()),
            charts.thumbs_chart(project, timeline),
            charts.outcomes_chart(project, timeline),
        ]
    latency, length, revisions = charts.effort_charts(project, timeline)
    if group == "use":
        unpriced = worked_out(project, trends.totals, project, wanted)["unpriced"]
        spend = charts.spend_chart(project, timeline, unpriced)
        return [charts.runs_chart(project, timeline), spend, latency, length]
    return [
        charts.category_chart(project, timeline),
        charts.stop_reason_chart(project, timeline),
        revisions,
        charts.tool_chart(project, timeline),
    ]


def show_periodic_review(project: Project, wanted: Selection) -> None:
    review = worked_out(project, _review, project, wanted, now().date())
    with st.container(
        horizontal=True, horizontal_alignment="distribute", vertical_alignment="center"
    ):
        st.subheader(escape(review.scope), anchor=False, width="content")
        download_button(
            project,
            "Download the report",
            lambda path: path.write_bytes(periodic_report(project, review).encode()),
            f"redraft-periodic-review-{review.wanted.until}.html",
            type="primary",
        )
    show_answers(review.overview)
    _show_drift(project, review.drift)
    for column, (name, value) in zip(st.columns(5), review.figures.items(), strict=True):
        with column.container(gap=None):
            st.metric(name, escape(value))
            st.caption(
                escape(f"{review.earlier_figures[name]} in the {count(review.days, 'day')} before")
            )
    if review.timeline:
        _show_changes(list_changes(review.timeline))
        show_grid(project, review.timeline, review.charts)
    for section in review.sections:
        st.subheader(section.title, anchor=False)
        st.caption(section.summary)
        _show_table(section.rows)
    page_link("log", "Work through the inbox", show="inbox")


def _review(project: Project, wanted: Selection, _today: date) -> PeriodicReview:
    """With no last day chosen, it depends on the date."""
    return periodic_review(project, wanted)


def _show_drift(project: Project, findings: list[Drift]) -> None:
    falls = [each for each in findings if each.fell]
    for each in falls:
        with st.container(border=True):
            st.markdown(f":red[:material/trending_down:] {escape(each.sentence)}")
            if each.details:
                st.caption(escape(" ".join(each.details)))
            _show_newly_failing(project, each, opened=len(falls) == 1)
    if not falls:
        st.markdown(f":gray[:material/trending_flat:] {escape(drift_summary(findings))}")
    if findings:
        with st.expander("Every suite that was run more than once"):
            st.dataframe(drift_table(findings), hide_index=True)
            st.caption(
                "The latest eval against an earlier one, on the cases and scorer versions that "
                "they share. Replays from the cache and a provider's errors are left out."
            )


def _show_newly_failing(project: Project, drift: Drift, *, opened: bool) -> None:
    key = "_".join(drift.pair)
    title = f"Cases that newly fail ({drift.comparison.losses:,})"
    cases = st.expander(title, expanded=opened, key=f"failing_{key}", on_change="rerun")
    if not cases.open:
        return
    with cases:
        run_ids = [row["failing_run_id"] for row in newly_failing(project, drift.pair)]
        table = st.container()
        offset = pager(len(run_ids), _CASES_A_PAGE, f"{fingerprint(key)[:6]}-page")
        with table:
            _show_table(failing_cases(project, run_ids[offset : offset + _CASES_A_PAGE]))
        if st.button("Open them all in the log", key=f"open_{key}"):
            open_runs(run_ids, f"cases that newly fail for {drift.name}")


def _show_changes(changes: Sequence[str]) -> None:
    if changes:
        with st.expander("Dotted lines ▼ mark where a variant or its model changed"):
            st.caption(escape("\n".join(reversed(changes))))


def _show_table(rows: Sequence[dict[str, str]]) -> None:
    if rows:
        link = st.column_config.LinkColumn("Run", display_text="Open", width=60, pinned=True)
        linked = [row | {"run_id": run_url(row["run_id"])} for row in rows]
        st.dataframe(linked, hide_index=True, column_config={"run_id": link})


def show_grid(project: Project, timeline: Timeline, shown: Sequence[Chart]) -> None:
    for start in range(0, len(shown), 2):
        for column, chart in zip(
            st.columns(2, gap="medium"), shown[start : start + 2], strict=False
        ):
            with column.container(gap="xsmall"):
                st.markdown(f"**{escape(chart.title)}**")
                if chart.figure:
                    key = f"history_{chart.title}"
                    points = show_chart(
                        chart.figure, key=key, height=270, clickable=True, alt=chart.title
                    )
                    if points:
                        _open(project, timeline, points[0]["customdata"][0])
                if chart.caption:
                    st.caption(chart.caption)


def _open(project: Project, timeline: Timeline, point: str) -> None:
    behind = runs_behind(project, timeline, json.loads(point))
    if behind.run_ids is not None:
        open_runs(behind.run_ids, behind.title)
    go_to("log", **log_query(behind.wanted))
