"""Reflection log: every run, a link to each, and the inbox of those that went wrong."""

import streamlit as st

from parts.log.filters import show_filters
from parts.log.importing import show_import
from parts.log.inbox import show_inbox
from parts.log.listing import show_list, show_one_run
from parts.shared.address import pick_view
from parts.shared.navigation import empty_state, icon_link, page_header
from parts.shared.session import current_project
from redraft.runs.queries.log import has_runs

project, show = current_project(), st.query_params.get("show")
if run_id := st.query_params.get("run"):
    show_one_run(project, run_id)
elif show == "import":
    show_import(project)
else:
    purpose = "Every run: what was asked, what the critic said and what changed."
    with st.container(horizontal=True, vertical_alignment="center"):
        page_header(
            "Reflection log", purpose, "log#the-regression-inbox" if show == "inbox" else "log"
        )
        icon_link("log", "Import runs", "upload", show="import")
    if not has_runs(project):
        text = "Your questions, the cases of evals and the runs that you import are all kept here."
        empty_state("No runs yet", text, "ask", "Ask a question")
    elif pick_view("Show", "show", {"all": "All runs", "inbox": "Regression inbox"}) == "inbox":
        show_inbox(project, show_filters(project))
    else:
        show_list(project, show_filters(project))
