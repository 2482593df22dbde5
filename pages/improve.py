"""Improve: turn what history has taught into a better prompt, or a fine-tuned model."""

import streamlit as st

from parts.shared.navigation import page_header, scroll_to_top
from parts.variants.improve.job import show_job, show_jobs
from parts.variants.improve.prompt import show_search_form
from parts.variants.improve.sets import show_training_set
from parts.variants.improve.train import show_training_form
from redraft.core.project import Project
from redraft.tuning.control import follow_detached
from redraft.tuning.jobs import load_job

PROMPT, FINE_TUNE = "1. Suggest a better prompt", "2. Fine-tune"

page_header("Improve", "Pay for reflection once, instead of on every question.")
project = Project.default()
follow_detached(project)

scroll_to_top(job_id := st.query_params.get("job"))
if job_id:
    show_job(load_job(project, job_id))
    st.stop()

st.markdown(
    "**Try a better prompt first.** It takes minutes and a few dozen cases. Fine-tuning needs "
    "hundreds of good answers, and ties you to one model."
)
first = FINE_TUNE if st.query_params.get("path") == "fine-tune" else PROMPT
prompt, fine_tune = st.tabs([PROMPT, FINE_TUNE], default=first, key="improve", on_change="rerun")
if prompt.open:
    with prompt:
        show_jobs(project, ["prompt"], "Searches")
        show_search_form(project)
if fine_tune.open:
    with fine_tune:
        show_jobs(project, ["local", "hosted"], "Fine-tunes")
        if training_set := show_training_set(project):
            show_training_form(training_set)
