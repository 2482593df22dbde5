"""Reflection log: every run, a link to each, and the inbox of those that went wrong."""

import streamlit as st

from parts.log.filters import show_filters
from parts.log.inbox import show_inbox
from parts.log.listing import show_list, show_one_run
from parts.shared.address import pick_view
from parts.shared.navigation import empty_state, page_header
from parts.shared.session import current_project
from redraft.runs.queries.log import has_runs

project = current_project()
if run_id := st.query_params.get("run"):
    show_one_run(project, run_id)
else:
    purpose = "Every run: what was asked, what the critic said and what changed."
    manual = "regressions" if st.query_params.get("show") == "inbox" else "ask#the-log"
    page_header("Reflection log", purpose, manual)
    if not has_runs(project):
        text = "Each question that you ask, and each case of an eval, is kept here."
        empty_state("No runs yet", text, "ask", "Ask a question")
    elif pick_view("Show", "show", {"all": "All runs", "inbox": "Regression inbox"}) == "inbox":
        show_inbox(project, show_filters(project))
    else:
        show_list(project, show_filters(project))
