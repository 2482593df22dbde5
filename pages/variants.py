"""Variants: the editor, versions and lessons of each, and ways to improve it."""

import streamlit as st

from parts.shared.navigation import back_link, page_header, scroll_to_top
from parts.shared.session import current_project
from parts.shared.text import escape, show_error
from parts.variants.improve.job import show_job
from parts.variants.lessons import show_lessons
from parts.variants.listing import show_variant_list
from parts.variants.view import show_new_variant, show_variant
from redraft.library.queries.lessons import lesson_counts
from redraft.library.queries.variants import all_variants
from redraft.tuning.control import follow_detached
from redraft.tuning.jobs import load_job

project, query = current_project(), st.query_params
purpose = "A variant is one way of answering: its prompts, strategy, models and tools."
page_header("Variants", purpose, "variants")

follow_detached(project)
variants = {variant.name: variant for variant in all_variants(project)}
name = query.get("variant", "")
scroll_to_top([name, query.get("new"), query.get("job")])

if job_id := query.get("job"):
    show_job(load_job(project, job_id))
elif query.get("new"):
    show_new_variant(project, variants, copy_of=variants.get(name))
elif name in variants:
    show_variant(project, variants[name])
elif name and (name in lesson_counts(project) or query.get("tab") == "lessons"):
    back_link("variants", "All variants")
    st.subheader(escape(f"The lessons of {name}"), anchor=False)
    show_lessons(project, name, None)
else:
    if name:
        show_error(f'There is no variant called "{name}".')
    show_variant_list(project, variants)
