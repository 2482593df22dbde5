"""The frame around every screen: the navigation, the style and plain error messages."""

from itertools import chain

import streamlit as st

from parts.shared.identity import show_sign_out
from parts.shared.navigation import PAGES, SCREENS, SECTIONS, Screen
from parts.shared.notices import show_notices
from parts.shared.saving import announce_save
from parts.shared.text import show_error
from redraft.core.errors import RedraftError
from redraft.core.project import Project

LOOK = PAGES / "parts" / "look"


def _page(screen: Screen) -> st.Page:
    url_path = "home" if screen.name == "ask" else screen.name
    icon = f":material/{screen.icon}:"
    return st.Page(screen.path, title=screen.title, icon=icon, url_path=url_path)


st.set_page_config(page_icon=str(LOOK / "icon.svg"), layout="wide", initial_sidebar_state=220)
st.logo(str(LOOK / "logo.svg"), icon_image=str(LOOK / "icon.svg"), size="large")
st.html(LOOK / "style.css")

sections = {section: [_page(screen) for screen in screens] for section, screens in SECTIONS.items()}
# Streamlit serves the first screen at / only, so /ask needs an entry of its own.
ask_by_name = st.Page(SCREENS["ask"].path, title="Ask")
page = st.navigation([*chain(*sections.values()), ask_by_name], position="hidden")

# Streamlit's own menu keeps the query, so from one run it would not lead back to the whole log.
with st.sidebar.container(gap=None, key="rd-navigation"):
    for section, pages in sections.items():
        st.html(f'<div class="rd-section">{section}</div>')
        for each in pages:
            st.page_link(each, width="stretch")

show_sign_out()
st.set_page_config(page_title=f"{page.title} · Redraft")

announce_save()

project = Project.default()
try:
    show_notices(project)
    page.run()
except RedraftError as error:
    show_error(error)
