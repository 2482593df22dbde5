import streamlit as st

from parts.compare.answers.results import show_eval
from parts.compare.listing import show_list
from parts.compare.setup.form import show_form
from parts.shared.navigation import back_link, page_header, scroll_to_top
from redraft.core.project import Project
from redraft.evals.queries.definition import count_evals

page_header("Evals", "Try prompts on a sheet of questions, and score every answer.")

project = Project.default()
earlier = count_evals(project)
wants_form = any(name in st.query_params for name in ("new", "suite", "variant", "judge"))
scroll_to_top([st.query_params.get("eval"), wants_form])

if eval_id := st.query_params.get("eval"):
    back_link("evals", "All evals")
    show_eval(project, eval_id)
elif earlier and not wants_form:
    show_list(project, earlier)
else:
    if earlier:
        back_link("evals", "All evals")
    show_form(project)
