"""Reflection log: every run, and a link to each."""

import streamlit as st

from parts.log.filters import show_filters
from parts.log.listing import show_list
from parts.shared.navigation import empty_state, page_header, page_link, scroll_to_top
from parts.shared.run.view import show_run
from redraft.core.project import Project
from redraft.runs.queries.log import has_runs
from redraft.runs.queries.records import load_run

project = Project.default()
if run_id := st.query_params.get("run"):
    scroll_to_top(run_id)
    filters = {name: value for name, value in st.query_params.items() if name != "run"}
    with st.container(horizontal=True):
        st.page_link(
            "log.py", label="Back to the log", icon=":material/arrow_back:", query_params=filters
        )
        run = load_run(project, run_id)
        st.space("stretch")
        if run.follows:
            page_link("log", "The turn before", run=run.follows)
        if run.eval_id:
            page_link("evals", "Its eval", eval=run.eval_id)
        if run.source == "ask":
            page_link("ask", "Continue in Ask", run=run_id)
        page_link("data", "Delete", run=run_id)
    show_run(project, run)
    st.stop()

page_header("Reflection log", "Every run: what was asked, what the critic said and what changed.")

if has_runs(project):
    show_list(project, show_filters(project))
else:
    empty_state(
        "No runs yet",
        "Each question that you ask, and each case of an eval, is kept here.",
        "ask",
        "Ask a question",
    )
