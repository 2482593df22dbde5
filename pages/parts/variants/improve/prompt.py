"""Setting up a search for a better prompt."""

from functools import partial
from typing import Any

import streamlit as st

from parts.shared.form import Form
from parts.shared.models import model_picker
from parts.shared.navigation import page_link
from parts.variants.improve.choices import choose_scoring, choose_suite, offer_to_start
from redraft.core.project import Project
from redraft.core.records import Variant
from redraft.library.suites import starters
from redraft.tuning.search.plan import HELD_OUT_SHARE, plan_search


def show_search_form(project: Project, variant: Variant) -> None:
    form = Form("search", variant.name)
    with st.container(border=True):
        st.subheader("Suggest a better prompt", anchor=False)
        st.caption(
            "A model reads failed checks, judges' reasons and the critic's recurring issues, and "
            "rewrites the system prompt. The best rewrite is then tested on cases it never saw."
        )
        own = (name for name, starter in starters().items() if variant.name in starter.variants)
        suite = choose_suite(project, form, "Suite", st.query_params.get("suite", next(own, None)))
        page_link("suites", "Upload a sheet of your own cases")
    if suite is None:
        return
    with st.container(border=True):
        st.subheader("What counts as better", anchor=False)
        scoring = choose_scoring(project, form, suite)
    with st.container(border=True):
        st.subheader("Budget", anchor=False)
        options = _choose_budget(form)
        if scoring:
            plan = partial(plan_search, project, variant, suite, scoring, **options)
            offer_to_start(form, plan, "Start the search", [variant.version, suite.suite_id])


def _choose_budget(form: Form) -> dict[str, Any]:
    left, middle, right = st.columns(3)
    covers = "The search's answers, critiques, judges and rewrites are covered."
    with left:
        calls = form.optional_number(
            "Most model calls", step=50, least=1, placeholder="About ten tries", help=covers
        )
    with middle:
        why = f"{covers} So is the comparison."
        cap = form.optional_number("Spend cap ($)", above=0, placeholder="No cap", help=why)
    with right:
        model = model_picker(form, "The model that rewrites", placeholder="The critic's")
    with st.expander("How the cases are split", type="compact"), st.container(horizontal=True):
        share = form.number("Held out (%)", round(HELD_OUT_SHARE * 100), step=5, least=10, most=90)
        why = "Cases used by any search are never held out."
        seed = form.number("Seed", 0, least=0, help=why)
    limits = {"max_calls": calls, "max_spend": cap}
    return limits | {"model": model, "held_out": share / 100, "seed": seed}
