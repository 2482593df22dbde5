"""The constitution's audit trail: for one run, and over all the runs of its variant."""

from pathlib import Path

import plotly.graph_objects as go
import streamlit as st

from parts.shared.charts import ACCENT, BAD, GOOD, NEUTRAL, chart_label, show_chart
from parts.shared.download import download_button
from parts.shared.text import shorten, show_plain
from redraft.core.project import Project
from redraft.core.records import Run
from redraft.core.wording import round_label
from redraft.insights.queries.principles import (
    AUDIT_COLUMNS,
    PrincipleStatus,
    Status,
    StatusCount,
    audit_counts,
    audit_trail,
    run_audit,
)
from redraft.tables import write_csv

_CHART_COLOURS: dict[Status, str] = {
    "passed": GOOD,
    "fixed": ACCENT,
    "still violated": BAD,
    "unchecked": NEUTRAL,
}
_BADGE_COLOURS = {"passed": "green", "fixed": "blue", "still violated": "red", "unchecked": "gray"}


def show_audit(project: Project, run: Run, key: str) -> bool:
    audit = run_audit(project, run.run_id)
    if not audit:
        return False
    st.subheader("Principles", anchor=False)
    with st.container(border=True):
        for row in audit:
            _show_principle(run, row)
    name = run.variant.name
    _download(project, "Download this audit trail", name, run.run_id, key=f"audit-run-{key}")
    # A toggle, since an expander's content would be worked out even while it is shut.
    if st.toggle("Show all runs of this variant", key=f"audit-all-{key}"):
        figure = _audit_chart(audit_counts(project, name))
        height = 100 + 34 * len(figure.layout.yaxis.tickvals)
        show_chart(figure, key=f"audit-chart-{key}", height=height, alt="Status by principle")
        _download(project, "Download the trail of all runs", name, None, key=f"audit-variant-{key}")
    return True


def _show_principle(run: Run, row: PrincipleStatus) -> None:
    status, text = st.columns((1, 6))
    status.badge(row["status"].capitalize(), color=_BADGE_COLOURS[row["status"]])  # type: ignore[arg-type]
    trail = [
        f"{round_label(run, each)}: {each.details['principles'][row['position'] - 1]['result']}"
        for each in run.rounds
        if "principles" in each.details
    ]
    with text.container(gap="xxsmall"):
        show_plain(row["principle"])
        broken = " :orange-badge[A revision broke it]" if row["broken_by_revision"] else ""
        st.caption(" · ".join(trail) + broken)
        if row["status"] in ("still violated", "unchecked") and row["reason"]:
            show_plain(row["reason"], muted=True)


def _download(project: Project, label: str, variant: str, run_id: str | None, *, key: str) -> None:
    def write(path: Path) -> None:
        write_csv(path, AUDIT_COLUMNS, audit_trail(project, variant, run_id))

    download_button(project, label, write, "principles.csv", key=key)


def _audit_chart(counts: list[StatusCount]) -> go.Figure:
    principles = list(dict.fromkeys(row["principle"] for row in counts))
    runs = {(row["principle"], row["status"]): row["runs"] for row in counts}
    positions = list(range(len(principles)))
    figure = go.Figure(layout={"barmode": "stack", "legend_traceorder": "normal"})
    for status, colour in _CHART_COLOURS.items():
        if any(values := [runs.get((principle, status)) for principle in principles]):
            figure.add_bar(
                x=values,
                y=positions,
                text=values,
                name=status.capitalize(),
                orientation="h",
                marker_color=colour,
                hoverinfo="x+name",
            )
    labels = [chart_label(shorten(principle, 55)) for principle in principles]
    figure.update_xaxes(title="Runs", showticklabels=False)
    return figure.update_yaxes(tickvals=positions, ticktext=labels, autorange="reversed")
