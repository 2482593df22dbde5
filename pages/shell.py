"""The frame around every screen: the navigation, the style and plain error messages."""

import streamlit as st

from parts.navigation import PAGES, SCREENS, SECTIONS, Screen
from parts.text import show_error
from redraft.records import RedraftError

LOOK = PAGES / "parts" / "look"


def _page(screen: Screen) -> st.Page:
    url_path = "home" if screen.name == "ask" else screen.name
    icon = f":material/{screen.icon}:"
    return st.Page(screen.path, title=screen.title, icon=icon, url_path=url_path)


st.set_page_config(page_icon=str(LOOK / "icon.svg"), layout="wide", initial_sidebar_state=220)
st.logo(str(LOOK / "logo.svg"), icon_image=str(LOOK / "icon.svg"), size="large")
st.html(LOOK / "style.css")

sections = {
    section: [_page(screen) for screen in screens if screen.path.exists()]
    for section, screens in SECTIONS.items()
}
# Streamlit serves the first screen at / only, so /ask needs an entry of its own.
sections["Try"].append(st.Page(SCREENS["ask"].path, title="Ask", visibility="hidden"))
page = st.navigation(sections, expanded=True)
st.set_page_config(page_title=f"{page.title} · Redraft")

try:
    page.run()
except RedraftError as error:
    show_error(error)
