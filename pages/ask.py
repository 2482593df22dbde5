"""Ask: put a question to the agent, and watch it draft, critique and revise."""

import streamlit as st

from parts.ask.conversation import begin, current_run_id, show_conversation, start_afresh
from parts.ask.form import ask_form
from parts.shared.navigation import page_header, page_link, run_link
from redraft.core.project import Project

run_id = current_run_id()

with st.container(horizontal=True, vertical_alignment="center"):
    page_header("Ask", "An author drafts an answer, a critic reviews it, and the author revises.")
    if run_id:
        run_link(run_id, "Open in the log")
        st.button("New question", icon=":material/add:", on_click=start_afresh)

project = Project.default()
if run_id:
    show_conversation(project, run_id)
elif asked := ask_form(project):
    begin(project, *asked)

if not run_id:
    st.space("small")
    with st.container(border=True, gap="xxsmall"):
        st.subheader("Have a sheet of questions?", anchor=False)
        st.caption("One answer proves little. A few dozen show whether a difference is real.")
        with st.container(horizontal=True, gap="medium"):
            page_link("evals", "Find out which prompt is better", new=1)
            page_link("evals", "Find out whether a critic helps", variant=["direct", "reflect"])
