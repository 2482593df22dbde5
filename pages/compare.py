"""Compare: which variant is better, and did the critique help?"""

from functools import partial

import streamlit as st

from parts.compare.answers.side_by_side import show_side_by_side
from parts.compare.choices import choose, show_report_button
from parts.compare.importing import show_import
from parts.compare.reflection import show_reflection
from parts.compare.verdicts import show_verdicts
from parts.shared.navigation import empty_state, page_header, page_link
from redraft.core.project import Project
from redraft.evals.queries.definition import count_evals

project = Project.default()
if "import" in st.query_params:
    page_header("Import results", "Bring answers or scores that were made elsewhere.")
    show_import(project)
    st.stop()

heading, actions = st.columns([2, 3], vertical_alignment="center")
with heading:
    page_header("Compare", "Which variant is better, and did the critique help?")
actions = actions.container(
    horizontal=True, horizontal_alignment="right", vertical_alignment="center"
)
answers = actions.container(width="content")
if actions.button("Import results", icon=":material/upload:"):
    st.query_params["import"] = "1"
    st.rerun()

if not count_evals(project):
    empty_state(
        "Nothing to compare yet",
        "Run an eval with two variants, or with one that reflects. "
        "Or import answers and scores that you made elsewhere.",
        "evals",
        "Run an eval",
    )
    st.stop()

view = choose(project)

with answers:
    page_link("evals", "See every answer", eval=view.study.evals[0].eval_id)
with actions:
    show_report_button(project, view)
if not any(measure.scorers for measure in view.study.measures):
    st.info(
        "There are no scores yet, so nothing here says which answers are better.",
        icon=":material/info:",
    )
    page_link(
        "evals", "Score the answers with a check or a judge", eval=view.study.evals[0].eval_id
    )

sections = {
    "Which is better?": partial(show_verdicts, project),
    "Side by side": partial(show_side_by_side, project),
    "Did reflection help?": partial(show_reflection, project),
}
tabs = st.tabs(list(sections), default=view.first_tab, key=view.key("tab"), on_change="rerun")
for tab, show in zip(tabs, sections.values(), strict=True):
    if tab.open:
        with tab:
            show(view)
