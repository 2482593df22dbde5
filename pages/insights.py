"""Insights: is quality moving, does reflection pay, and what goes wrong most?"""

import streamlit as st

from parts.insights.audit import show_audit
from parts.insights.filters import show_filters
from parts.insights.overview import show_overview, show_reflection
from parts.insights.sql import show_console
from parts.insights.themes import show_theme
from parts.insights.trends import show_periodic_review, show_trends
from parts.shared.address import tabs
from parts.shared.navigation import empty_state, page_header
from parts.shared.session import current_project
from redraft.insights.overview import real_use
from redraft.runs.queries.log import has_runs

project = current_project()
page_header(
    "Insights", "Is quality moving, does reflection pay, and what goes wrong most?", "insights"
)

titles = {
    "overview": "Overview",
    "reflection": "Reflection",
    "trends": "Trends",
    "review": "Periodic review",
    "audit": "Audit",
    "sql": "SQL",
}
name, tab = tabs(titles, clears=["theme", "do"])
with tab:
    if name == "sql":
        show_console(project)
    elif not has_runs(project):
        text = "Import a log of real traffic, or ask a question. What it shows is then said here."
        empty_state("No runs yet", text, "log", "Import runs", show="import")
    elif name == "audit":
        show_audit(project, show_filters(project, any_source=False))
    elif name in ("trends", "review"):
        (show_trends if name == "trends" else show_periodic_review)(project, show_filters(project))
    else:
        wanted = real_use(project, show_filters(project))
        if name == "reflection":
            show_reflection(project, wanted)
        elif theme := st.query_params.get("theme"):
            show_theme(project, wanted, theme)
        else:
            show_overview(project, wanted)
