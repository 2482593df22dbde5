"""Ask: put a question to the agent and watch it work, or try prompts side by side."""

import streamlit as st

from parts.ask.conversation import current_id, show_conversation, start_afresh
from parts.ask.form import show_ask_form
from parts.ask.side_by_side.form import show_side_by_side
from parts.shared.address import pick_view
from parts.shared.navigation import page_header, page_link, run_link
from parts.shared.session import current_project

project = current_project()
heading = st.container(horizontal=True, vertical_alignment="center")
with heading:
    if st.query_params.get("view") == "side":
        page_header("Ask", "Try prompts and models on a few questions.", "ask#side-by-side")
    else:
        purpose = "An author drafts an answer, a critic reviews it, and the author revises."
        page_header("Ask", purpose, "ask#asking")
    views = {"one": "One answer", "side": "Side by side"}
    side_by_side = pick_view("View", "view", views, clears=["run", "grid", "variant"]) == "side"

if side_by_side:
    if grid_id := current_id("grid"):
        heading.button("New grid", icon=":material/add:", on_click=start_afresh, args=["grid"])
    show_side_by_side(project, grid_id)
elif run_id := current_id("run"):
    with heading:
        run_link(run_id, "Open in the log")
        st.button("New question", icon=":material/add:", on_click=start_afresh, args=["run"])
    show_conversation(project, run_id)
else:
    show_ask_form(project)
    st.space("small")
    with st.container(border=True, gap="xxsmall"):
        st.subheader("Have a sheet of questions?", anchor=False)
        st.caption("One answer proves little. A few dozen show whether a difference is real.")
        with st.container(horizontal=True, gap="medium"):
            page_link("compare", "Find out which prompt is better", new=1)
            both = ["direct", "reflect"]
            page_link("compare", "Find out whether a critic helps", new=1, variant=both)
