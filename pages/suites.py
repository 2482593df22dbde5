import streamlit as st

from parts.shared.navigation import page_header, scroll_to_top
from parts.shared.text import escape, show_error
from parts.suites.add import show_add_suite
from parts.suites.view import show_suite, show_suite_list
from redraft.core.project import Project
from redraft.library.suites import available_suites

page_header("Suites", "The questions that you test variants on.")

if message := st.session_state.pop("suite-saved", None):
    st.toast(escape(message), icon=":material/check:")

project = Project.default()
suites = {suite.name: suite for suite in available_suites(project)}
name = st.query_params.get("suite")
scroll_to_top(name or "")

if name in suites:
    show_suite(project, suites[name])
else:
    if name:
        show_error(f'There is no suite called "{name}". It may have been deleted.')
    show_add_suite(project, suites)
    show_suite_list(list(suites.values()))
