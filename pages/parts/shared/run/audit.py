"""What became of each of a constitution's principles in one run."""

from pathlib import Path

import streamlit as st

from parts.shared.download import download_button
from parts.shared.navigation import page_link
from parts.shared.text import show_plain
from redraft.core.project import Project
from redraft.core.records import Run
from redraft.core.wording import round_label
from redraft.insights.audit import STATUSES
from redraft.insights.queries.principles import (
    AUDIT_COLUMNS,
    PrincipleStatus,
    audit_trail,
    run_audit,
)
from redraft.tables import write_csv

_BADGE_COLOURS = {"passed": "green", "fixed": "blue", "still violated": "red", "unchecked": "gray"}


def show_audit(project: Project, run: Run, key: str) -> bool:
    audit = run_audit(project, run.run_id)
    if not audit:
        return False
    st.subheader("Principles", anchor=False)
    with st.container(border=True):
        for row in audit:
            _show_principle(run, row)

    def write(path: Path) -> None:
        write_csv(path, AUDIT_COLUMNS, audit_trail(project, run.run_id))

    with st.container(horizontal=True, vertical_alignment="center"):
        label = "Download this audit trail"
        download_button(project, label, write, "principles.csv", key=f"audit-run-{key}")
        page_link("insights", "Audit its live runs", tab="audit", variant=run.variant.name)
    return True


def _show_principle(run: Run, row: PrincipleStatus) -> None:
    status, text = st.columns((1, 6))
    status.badge(STATUSES[row["status"]], color=_BADGE_COLOURS[row["status"]])  # type: ignore[arg-type]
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
