"""The Improve tab of a variant: a better prompt, or a fine-tuned model."""

import streamlit as st

from parts.shared.address import pick_view
from parts.shared.navigation import manual_link
from parts.variants.improve.job import show_jobs
from parts.variants.improve.prompt import show_search_form
from parts.variants.improve.sets import show_training_set
from parts.variants.improve.train import show_training_form
from redraft.core.project import Project
from redraft.core.records import Variant


def show_improve(project: Project, variant: Variant) -> None:
    st.caption(
        "Pay for reflection once, instead of on every question. Try a better prompt first: it "
        "takes minutes and a few dozen cases. Fine-tuning needs hundreds of good answers, and ties "
        f"you to one model. {manual_link('tuning')}"
    )
    ways = {"prompt": "A better prompt", "fine-tune": "Advanced: fine-tune"}
    if pick_view("Way", "way", ways) == "prompt":
        show_jobs(project, ["prompt"], "Searches", variant.name)
        show_search_form(project, variant)
        return
    show_jobs(project, ["local", "hosted"], "Fine-tunes", variant.name)
    if training_set := show_training_set(project):
        show_training_form(training_set, variant)
