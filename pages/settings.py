"""Settings: endpoints, models, tools, prices, projects and data."""

import streamlit as st

from parts.settings.data import show_data
from parts.settings.endpoints import show_endpoints
from parts.settings.limits import show_cluster, show_embedded, show_limits, show_prices
from parts.settings.own_tools import show_own_tools
from parts.settings.projects import show_projects
from parts.settings.roles import show_roles, show_summary
from parts.settings.tools import show_allowed_hosts, show_tools
from parts.settings.webhook import show_webhook
from parts.shared.address import tabs
from parts.shared.navigation import page_header
from parts.shared.session import current_project
from parts.shared.text import escape
from redraft.core.settings import home

project = current_project()
titles = {
    "endpoints": "Endpoints",
    "models": "Models",
    "tools": "Tools",
    "alerts": "Alerts",
    "prices": "Prices",
    "projects": "Projects",
    "data": "Data",
    "advanced": "Advanced",
}
manuals = {"tools": "tools", "projects": "settings#projects", "data": "data"}
manuals |= {"alerts": "experiments#alerts", "advanced": "settings"}
manual = manuals.get(st.query_params.get("tab", ""), "models")
page_header("Settings", "Your models, tools, projects and data.", manual)

name, tab = tabs(titles, clears=["run"])
with tab:
    if name == "endpoints":
        show_summary()
        show_endpoints(project)
    elif name == "models":
        show_summary()
        show_roles()
    elif name == "tools":
        show_own_tools()
        show_tools()
        show_allowed_hosts()
    elif name == "alerts":
        show_webhook(project)
    elif name == "prices":
        show_prices()
    elif name == "projects":
        show_projects(project)
    elif name == "data":
        show_data(project)
    else:
        show_limits()
        show_embedded()
        show_cluster()
        st.caption(f"Settings, saved keys and history are in {escape(home())}")
