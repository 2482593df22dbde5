"""What was done about damage in the data folder, shown until someone dismisses it."""

import streamlit as st

from parts.shared.text import escape
from redraft.core.notices import dismiss_notice, notices
from redraft.core.project import Project


def show_notices(project: Project) -> None:
    for name, text in notices(project.folder).items():
        wide, narrow = st.columns([7, 1], vertical_alignment="center")
        wide.warning(escape(text), icon=":material/warning:")
        narrow.button(
            "Dismiss", f"notice-{name}", on_click=dismiss_notice, args=(project.folder, name)
        )
