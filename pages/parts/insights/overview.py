"""What Insights opens with: the answers, then the faults and topics behind them."""

import streamlit as st

from parts.compare.choices import View
from parts.compare.reflection.tab import show_reflection_of
from parts.insights.answers import show_answers
from parts.insights.themes import show_faults, show_finder, show_topics
from parts.shared.address import pick
from parts.shared.findings import worked_out
from parts.shared.navigation import empty_state, log_query, page_link, whole_query
from parts.shared.run.bulk import show_saving
from parts.shared.text import count
from parts.shared.verdicts import show_table
from redraft.comparisons.traffic.study import THESE_RUNS, traffic_study, usable_scorers
from redraft.core.project import Project
from redraft.insights.overview import NO_WINNER, load_overview
from redraft.render.chart_style import ACCENT
from redraft.runs.selection import Selection


def show_overview(project: Project, wanted: Selection) -> None:
    found = worked_out(project, load_overview, project, wanted, _pick_scorer(project, wanted))
    if not found.runs:
        empty_state("No runs match", "Choose a longer time, or clear a filter.")
        return
    show_answers(found)
    with st.container(horizontal=True, vertical_alignment="center"):
        page_link(
            "log",
            count(found.runs, "run") + " outside evals" * (wanted.in_evals is False),
            **log_query(wanted),
        )
        page_link("log", "Score these runs", do="score", **log_query(wanted))
        if found.reflection and found.reflection.revised:
            page_link(
                "insights",
                "What reflection fixed and broke",
                **whole_query() | {"tab": "reflection"},
            )
    show_finder(project, found)
    if found.faults:
        show_faults(found)
    if leading := found.leading_faults:
        which = "fault" if len(leading) == 1 else f"{len(leading)} faults"
        with st.expander(f"Save the runs of the commonest {which} as a suite", expanded=True):
            show_saving(project, found.fault_runs(leading))
    if found.topics:
        show_topics(found)
    if len(found.variants[1]) > 1:
        st.subheader("By variant", anchor=False)
        show_table(found.variants)
        st.caption(NO_WINNER)


def show_reflection(project: Project, wanted: Selection) -> None:
    study = worked_out(project, traffic_study, project, wanted, _pick_scorer(project, wanted))
    if study is None:
        text = "Score their first and delivered answers, to see what reflection fixed and broke."
        empty_state(
            "These runs have no scores",
            text,
            "log",
            "Score these runs",
            do="score",
            **log_query(wanted),
        )
        return
    measure = study.measures[0]
    view = View(
        study,
        measure,
        worked_out(project, study.compare, measure, THESE_RUNS),
        {THESE_RUNS: ACCENT},
    )
    show_reflection_of(project, view, THESE_RUNS)


def _pick_scorer(project: Project, wanted: Selection) -> str | None:
    scorers = list(worked_out(project, usable_scorers, project, wanted))
    return pick("Scorer", "scorer", scorers, width=360) if len(scorers) > 1 else None
