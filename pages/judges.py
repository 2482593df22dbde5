import streamlit as st

from parts.judges.form import show_form
from parts.judges.view import show_judge, show_judge_list
from parts.shared.navigation import back_link, page_header, scroll_to_top
from parts.shared.text import show_error
from redraft.core.project import Project
from redraft.library.queries.judges import list_judges

page_header("Judges", "A judge is a model with a rubric. It scores each answer from 1 to 5.")

project = Project.default()
judges = {judge.name: judge for judge in list_judges(project)}
name = st.query_params.get("judge")
scroll_to_top(name)

if "new" in st.query_params:
    back_link("judges", "All judges")
    show_form(project, None, judges)
elif name in judges:
    back_link("judges", "All judges")
    show_judge(project, judges[name], judges)
else:
    if name:
        show_error(f'There is no judge called "{name}".')
    show_judge_list(project, judges)
