"""History: is quality drifting, and where do the time and money go?"""

import streamlit as st

from parts.insights.filters import show_filters
from parts.insights.trends import show_monthly_review, show_trends
from parts.shared.navigation import empty_state, page_header
from redraft.core.project import Project
from redraft.runs.queries.log import has_runs

VIEWS = {"trends": "Trends", "monthly": "Monthly review"}

page_header("History", "Is quality drifting? Click any point or bar to open the runs behind it.")

project = Project.default()
if has_runs(project):
    view = st.segmented_control(
        "View",
        list(VIEWS),
        format_func=VIEWS.__getitem__,
        default="monthly" if st.query_params.get("view") == "monthly" else "trends",
        required=True,
        label_visibility="collapsed",
        key="history_view",
    )
    wanted = show_filters(project, with_dates=view == "trends")
    if view == "trends":
        show_trends(project, wanted)
    else:
        show_monthly_review(project, wanted)
else:
    empty_state(
        "No runs yet",
        "Ask a question or run an eval. Quality, cost and speed are then charted here.",
        "ask",
        "Ask a question",
    )
