"""Settings: endpoints, the model for each role, tools, prices and limits."""

import streamlit as st

from parts.settings.endpoints import show_endpoints
from parts.settings.limits import show_embedded, show_limits, show_prices
from parts.settings.roles import show_roles, show_summary
from parts.settings.tools import show_allowed_hosts, show_tools
from parts.shared.navigation import page_header
from parts.shared.text import escape, show_error
from redraft.core.errors import RedraftError
from redraft.core.settings import home

page_header("Settings", "Connect your models and tools.")

try:
    show_summary()
    endpoints, roles, tools, prices, advanced = st.tabs(
        ["Endpoints", "Models", "Tools", "Prices", "Advanced"], key="settings_tab"
    )
    with endpoints:
        show_endpoints()
    with roles:
        show_roles()
    with tools:
        show_tools()
        show_allowed_hosts()
    with prices:
        show_prices()
    with advanced:
        show_limits()
        show_embedded()
        st.caption(f"Settings, saved keys and history are in {escape(home())}")
except RedraftError as error:
    show_error(error)
