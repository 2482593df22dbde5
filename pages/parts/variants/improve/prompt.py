"""Setting up a search for a better prompt."""

from typing import Any

import streamlit as st

from parts.shared.models import model_picker
from parts.shared.navigation import page_link
from parts.shared.text import shorten, show_plain
from parts.variants.improve.choices import (
    choose_scoring,
    choose_suite,
    choose_variant,
    offer_to_start,
)
from redraft.core.project import Project
from redraft.library.suites import starters
from redraft.tuning.search.plan import HELD_OUT_SHARE, plan_search


def show_search_form(project: Project) -> None:
    with st.container(border=True):
        st.subheader("What to improve", anchor=False)
        st.caption(
            "A model reads failed checks, judges' reasons and the critic's recurring issues, and "
            "rewrites the system prompt. The best rewrite is then tested on cases it never saw."
        )
        left, right = st.columns(2, gap="medium")
        with left:
            suite = choose_suite(project, "Suite", "improve-suite", st.query_params.get("suite"))
            page_link("suites", "Upload a sheet of your own cases", new=1)
        if suite is None:
            return
        starter = starters().get(suite.name)
        usual = starter.variants[0] if starter else None
        with right:
            default = st.query_params.get("variant", usual)
            variant = choose_variant(project, "Variant", f"improve-variant:{default}", default)
            if variant is None:
                return
            show_plain(shorten(variant.system, 240) or "It has no system prompt yet.", muted=True)
    with st.container(border=True):
        st.subheader("What counts as better", anchor=False)
        scoring = choose_scoring(project, suite, "improve-search")
    with st.container(border=True):
        st.subheader("Budget", anchor=False)
        options = _choose_budget()
        if scoring:
            offer_to_start(
                lambda: plan_search(project, variant, suite, scoring, **options), "Start the search"
            )


def _choose_budget() -> dict[str, Any]:
    left, middle, right = st.columns(3)
    covers = "The search's answers, critiques, judges and rewrites are covered."
    options: dict[str, Any] = {
        "max_calls": left.number_input(
            "Most model calls", 1, value=None, step=50, placeholder="About ten tries", help=covers
        ),
        "max_spend": middle.number_input(
            "Spend cap ($)",
            0.01,
            value=None,
            placeholder="No cap",
            help=f"{covers} So is the comparison.",
        ),
    }
    with right:
        label = "The model that rewrites"
        options["model"] = model_picker(label, key="improve-rewriter", placeholder="The critic's")
    with st.expander("How the cases are split", type="compact"):
        left, right = st.columns(2)
        share = left.slider("Held out", 10, 90, round(HELD_OUT_SHARE * 100), 5, format="%d%%")
        seed = right.number_input("Seed", 0, help="Cases used by any search are never held out.")
    return options | {"held_out": share / 100, "seed": seed}
