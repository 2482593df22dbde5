"""Judge trust: one version of a judge, held against people's labels."""

import streamlit as st

from parts.judges.labelling import pick
from parts.judges.trust.evidence import (
    show_corrected,
    show_disagreements,
    show_figures,
    show_peoples_choices,
    show_verdict,
)
from parts.judges.trust.versions import judge_names, pick_version, show_change, show_rescoring
from parts.shared.navigation import empty_state, page_header
from redraft.core.project import Project
from redraft.review.calibration import calibrate_judge

page_header("Judge trust", "Does the judge agree with people, and what would they have scored?")

project = Project.default()
names = judge_names(project)
judge = None
if names:
    name_column, version_column = st.columns([2, 3])
    with name_column:
        name = pick("Judge", "judge", {each: each for each in names}, names[0])
    with version_column:
        judge = pick_version(project, name)
else:
    empty_state(
        "No judge has scored anything yet",
        "Run an eval with a judge, then label some of its answers in Review.",
        "evals",
        "Run an eval",
    )

offer = st.container()
if judge:
    found = calibrate_judge(project, judge)
    show_verdict(found)
    show_change(project, found)
    if found.counted:
        show_figures(found)
    show_corrected(project, judge)
    show_disagreements(project, found)
show_peoples_choices(project, judge)

# Outside the read, because finding the judge's model may ask its endpoint.
if names:
    with offer:
        show_rescoring(project, name)
