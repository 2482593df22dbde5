"""Ask: put a question to the agent, and watch it draft, critique and revise."""

import streamlit as st

from parts.ask.conversation import current_run_id, show_conversation, start_afresh
from parts.ask.form import show_ask_form
from parts.shared.navigation import page_header, page_link, run_link
from parts.shared.session import current_project

project = current_project()
run_id = current_run_id()

with st.container(horizontal=True, vertical_alignment="center"):
    purpose = "An author drafts an answer, a critic reviews it, and the author revises."
    page_header("Ask", purpose, "ask#asking")
    if run_id:
        run_link(run_id, "Open in the log")
        st.button("New question", icon=":material/add:", on_click=start_afresh)

if run_id:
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
