"""Suites: the cases that variants are tested on."""

import streamlit as st

from parts.shared.navigation import page_header, scroll_to_top
from parts.shared.session import current_project
from parts.shared.text import show_error
from parts.suites.add import show_add_suite
from parts.suites.view import show_suite, show_suite_list
from redraft.library.suites import available_suites

project = current_project()
page_header("Suites", "The questions that you test variants on.", "suites")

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
