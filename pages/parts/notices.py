"""What was done about damage in the data folder, shown until someone dismisses it."""

import streamlit as st

from parts.text import escape
from redraft.history.notices import dismiss_notice, notices
from redraft.settings import home


def show_notices() -> None:
    for name, text in notices(home()).items():
        with st.container(horizontal=True, vertical_alignment="center"):
            st.warning(escape(text), icon=":material/warning:")
            st.button("Dismiss", f"notice-{name}", on_click=dismiss_notice, args=(home(), name))
