"""Review: label answers one at a time, blind to the variant and to the judge's score."""

import streamlit as st

from parts.judges.labelling import ask_for_name, pick_judge, show_labeller
from parts.judges.review.choices import show_choices
from parts.judges.review.labels import show_own_labels, show_sheet_tools
from parts.judges.review.scoring import show_scoring
from parts.shared.navigation import empty_state, page_header
from redraft.core.project import Project
from redraft.review.queries.queues import review_pools

page_header("Review", "Label answers blind. Your labels show whether the judge can be trusted.")

project = Project.default()
pools = review_pools(project)
if not pools:
    empty_state(
        "Nothing to review yet",
        "Run an eval with a judge. Then label a random sample of its answers here.",
        "evals",
        "Run an eval",
    )
elif labeller := ask_for_name(project):
    with st.container(horizontal=True, horizontal_alignment="distribute"):
        task = st.segmented_control(
            "Task",
            ["Score answers", "A or B", "Your labels", "Import and export"],
            default="Score answers",
            required=True,
            label_visibility="collapsed",
            key="review_task",
        )
        show_labeller(labeller)
    if task == "Score answers":
        show_scoring(project, labeller, pools)
    elif task == "A or B":
        show_choices(project, labeller, pools)
    elif task == "Your labels":
        show_own_labels(project, labeller, pick_judge(project, pools))
    else:
        show_sheet_tools(project, labeller, pick_judge(project, pools))
