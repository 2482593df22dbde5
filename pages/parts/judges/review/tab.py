"""The Review tab: label answers one at a time, blind to the variant and the judge's score."""

import streamlit as st

from parts.judges.labelling import ask_for_name, pick_judge, show_labeller
from parts.judges.review.choices import show_choices
from parts.judges.review.labels import show_own_labels, show_sheet_tools
from parts.judges.review.scoring import show_scoring
from parts.shared.address import pick_view
from parts.shared.navigation import empty_state
from redraft.core.project import Project
from redraft.review.queries.queues import review_pools

_TASKS = {
    "score": "Score answers",
    "choose": "A or B",
    "own": "Your labels",
    "sheets": "Import and export",
}


def show_review(project: Project) -> None:
    if not (pools := review_pools(project)):
        text = "Run an eval with a judge. Then label a random sample of its answers here."
        empty_state("Nothing to review yet", text, "compare", "Run an eval", new=1)
        return
    if not (labeller := ask_for_name(project)):
        return
    with st.container(horizontal=True, horizontal_alignment="distribute"):
        task = pick_view("Task", "task", _TASKS)
        show_labeller(labeller)
    if task == "score":
        show_scoring(project, labeller, pools)
    elif task == "choose":
        show_choices(project, labeller, pools)
    elif task == "own":
        show_own_labels(project, labeller, pick_judge(project, pools))
    else:
        show_sheet_tools(project, labeller, pick_judge(project, pools))
