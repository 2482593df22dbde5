"""Judges: their rubrics, people's labels, and whether the two agree."""

import streamlit as st

from parts.judges.review.tab import show_review
from parts.judges.trust.tab import show_trust
from parts.judges.view import show_rubrics
from parts.shared.address import tabs
from parts.shared.navigation import page_header
from parts.shared.session import current_project

project = current_project()
manual = {"review": "judges#review", "trust": "judges#trust"}.get(
    st.query_params.get("tab", ""), "judges"
)
page_header(
    "Judges", "A judge is a model with a rubric. It scores each answer from 1 to 5.", manual
)

titles = {"rubrics": "Rubrics", "review": "Review", "trust": "Trust"}
name, tab = tabs(titles, clears=["new", "version", "against"])
with tab:
    {"rubrics": show_rubrics, "review": show_review, "trust": show_trust}[name](project)
