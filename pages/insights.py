"""Insights: is quality drifting, and where do the time and money go?"""

from parts.insights.filters import show_filters
from parts.insights.sql import show_console
from parts.insights.trends import show_monthly_review, show_trends
from parts.shared.address import tabs
from parts.shared.navigation import empty_state, page_header
from parts.shared.session import current_project
from redraft.runs.queries.log import has_runs

project = current_project()
page_header("Insights", "Is quality drifting, and where do the time and money go?", "insights")

name, tab = tabs({"trends": "Trends", "monthly": "Monthly review", "sql": "SQL"})
with tab:
    if name == "sql":
        show_console(project)
    elif not has_runs(project):
        text = "Ask a question or run an eval. Quality, cost and speed are then charted here."
        empty_state("No runs yet", text, "ask", "Ask a question")
    elif name == "trends":
        show_trends(project, show_filters(project, with_dates=True))
    else:
        show_monthly_review(project, show_filters(project, with_dates=False))
