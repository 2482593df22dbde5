"""Compare: new and past evals. Which variant is better, and did the critique help?"""

import streamlit as st

from parts.compare.importing import show_import
from parts.compare.listing import show_list
from parts.compare.result import show_result_page
from parts.compare.setup.form import show_form
from parts.shared.navigation import back_link, page_header, page_link, scroll_to_top
from parts.shared.session import current_project
from redraft.evals.queries.definition import count_evals

project, query = current_project(), st.query_params
earlier = count_evals(project)
names_a_comparison = earlier and "new" not in query and query.keys() & {"baseline", "measure"}
scroll_to_top([query.get("eval"), "new" in query])

if "import" in query:
    page_header("Import results", "Answers or scores made elsewhere.", "compare#import-results")
    back_link("compare", "All evals")
    show_import(project)
elif "eval" in query or names_a_comparison:
    show_result_page(project, query.get("eval", "last"))
elif earlier and "new" not in query:
    page_header("Compare", "Which variant is better, and did the critique help?", "compare")
    show_list(project, earlier)
else:
    page_header(
        "Compare",
        "Try prompts on a sheet of questions, and see which is better.",
        "compare#run-an-eval",
    )
    with st.container(horizontal=True, gap="medium"):
        if earlier:
            back_link("compare", "All evals")
        page_link("compare", "Import results made elsewhere", **{"import": 1})
    show_form(project)
