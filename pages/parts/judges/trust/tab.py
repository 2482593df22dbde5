"""The Trust tab: one version of a judge, held against people's labels."""

import streamlit as st

from parts.judges.trust.evidence import (
    show_corrected,
    show_disagreements,
    show_figures,
    show_peoples_choices,
    show_verdict,
)
from parts.judges.trust.versions import judge_names, pick_version, show_change, show_rescoring
from parts.shared.address import pick
from parts.shared.findings import worked_out
from parts.shared.navigation import empty_state
from redraft.core.project import Project
from redraft.library.queries.judges import is_outdated
from redraft.review.calibration import calibrate_judge


def show_trust(project: Project) -> None:
    if not (names := judge_names(project)):
        text = "Run an eval with a judge, then label some of its answers in Review."
        empty_state("No judge has scored anything yet", text, "compare", "Run an eval", new=1)
        show_peoples_choices(project, None)
        return
    name_column, version_column = st.columns([2, 3])
    with name_column:
        name = pick("Judge", "judge", names, clears=["version", "against"])
    with version_column:
        judge = pick_version(project, name)
    show_rescoring(project, name)
    if judge:
        found = worked_out(project, calibrate_judge, project, judge)
        if is_outdated(project, judge):
            st.caption("This is an earlier rubric, so what follows says nothing of today's.")
        show_verdict(found)
        show_change(project, found)
        if found.counted:
            show_figures(found)
        show_corrected(project, judge)
        show_disagreements(project, found)
    show_peoples_choices(project, judge)
