"""The frame around every screen: the project, the navigation, the style and plain errors."""

import streamlit as st

from parts.settings.projects import show_switcher
from parts.shared.actions import finish_actions, report_actions
from parts.shared.example import offer_example, show_example_note
from parts.shared.identity import show_sign_out
from parts.shared.navigation import PAGES, SCREENS, page_link
from parts.shared.notices import show_notices
from parts.shared.session import enter_project
from parts.shared.text import escape, show_error
from redraft.core.address import project_query
from redraft.core.errors import RedraftError
from redraft.core.project import Project, UnknownProject

LOOK = PAGES / "parts" / "look"

st.set_page_config(page_icon=str(LOOK / "icon.svg"), layout="wide", initial_sidebar_state=220)
st.logo(str(LOOK / "logo.svg"), icon_image=str(LOOK / "icon.svg"), size="large")
st.html(LOOK / "style.css")
guards = (LOOK / "guards.js").read_text(encoding="utf-8")
st.html(f'<script class="rd-guards">{guards}</script>', unsafe_allow_javascript=True)

pages = [st.Page(each.path, title=each.title, url_path=each.name) for each in SCREENS.values()]
# Streamlit serves its default screen at / only, so that is an entry apart from /ask.
front = st.Page(
    SCREENS["ask"].path, title="Ask", icon=":material/chat_bubble:", url_path="home", default=True
)
page = st.navigation([*pages, front], position="hidden")
st.set_page_config(page_title=f"{page.title} · Redraft")
screen = st.session_state["screen"] = page.url_path or "ask"

try:
    project = enter_project()
    with st.sidebar:
        show_switcher(project, screen)
        # Streamlit's own menu keeps the query, so from one run it would not lead to the whole log.
        with st.container(gap=None, key="rd-navigation"):
            for name in SCREENS:
                if name == "ask" and not page.url_path:  # So that it is marked as open.
                    st.page_link(front, query_params=project_query(project))
                else:
                    page_link(name)
    show_sign_out()
    finish_actions()
    show_notices(project)
    with st.container():  # Always there, so that the screen keeps its place when a note goes.
        show_example_note(project)
    page.run()
    if screen != "settings":
        offer_example(project)
except UnknownProject as error:
    show_error(error)
    for each in Project.every():
        page_link("ask", f"Open {escape(each.name)}", project=each.name)
except RedraftError as error:
    show_error(error)
report_actions()
