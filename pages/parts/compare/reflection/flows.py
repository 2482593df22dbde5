"""Which first drafts were fixed and which broken, by what kind of issue, and how much is noise."""

from contextlib import suppress
from functools import partial

import streamlit as st

from parts.compare.choices import View
from parts.shared.address import pager, pick_group
from parts.shared.form import Form
from parts.shared.limits import choose_limits
from parts.shared.navigation import open_runs, run_link, set_address, whole_query
from parts.shared.progress import show_judging
from parts.shared.run.view import show_rounds
from parts.shared.text import count, escape, shorten
from parts.shared.verdicts import chart, show_table
from redraft.comparisons import tables
from redraft.comparisons.queries import EvalScorer
from redraft.comparisons.reflection import charts
from redraft.comparisons.reflection.analysis import (
    Reflection,
    flow_labels,
)
from redraft.comparisons.reflection.causes import causes_sentence
from redraft.comparisons.reflection.noise import job_key, next_sample, noise_floor, noise_job
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.jobs.background import state_of
from redraft.library.queries.judges import load_judge_version
from redraft.models.destinations import sent_to
from redraft.runs.queries.records import load_runs

_PAGE_SIZE = 2


def show_flows(project: Project, view: View, reflection: Reflection) -> None:
    labels = flow_labels(reflection.has_pass_mark)
    key = view.key("flow", reflection.variant, view.measure.metric.name)
    clicked = chart(
        charts.flow_chart(reflection),
        "What happened to each first draft",
        key=f"{key}-chart",
        clickable=True,
    )
    flow = next((point["customdata"][0] for point in clicked if point.get("customdata")), None)
    # The chart keeps its selection, so only a new click may overrule the buttons.
    if flow != st.session_state.get(f"{key}-clicked"):
        st.session_state[f"{key}-clicked"] = flow
        if flow:
            set_address(**whole_query() | {"flow": flow, "page": None})
    titles: dict[str, str] = {
        each: f"{label} ({len(reflection.flows[each]):,})" for each, label in labels.items()
    }
    picked = pick_group("Click a group to read its runs", "flow", titles)
    if chosen := next((each for each in labels if each == picked), None):
        _show_runs(
            project,
            reflection.flows[chosen],
            f"{labels[chosen]}: {reflection.variant}",
            key + chosen,
        )
    if reflection.causes:
        _show_causes(reflection)
    for judge in view.measure.judges if reflection.revised else ():
        _show_noise(project, view, reflection, judge)


def _show_causes(reflection: Reflection) -> None:
    st.subheader("Which critiques help, and which harm?", anchor=False)
    if sentence := causes_sentence(reflection.causes, reflection.has_pass_mark):
        st.markdown(f"**{escape(sentence)}**")
    show_table(tables.causes_table(reflection))
    st.caption(tables.CAUSES_NOTE)
    labels = flow_labels(reflection.has_pass_mark)
    groups = {
        f"{labels[flow]} after “{each.name}” ({len(run_ids):,})": run_ids
        for each in reflection.causes
        for flow in ("broken", "fixed")
        if (run_ids := getattr(each, flow))
    }
    if groups and (title := st.selectbox("List the runs", groups, None, width=420)):
        open_runs(groups[title], title)


def _show_runs(project: Project, run_ids: list[str], title: str, key: str) -> None:
    if not run_ids:
        st.caption("There are no such runs.")
        return
    holder = st.container()
    with st.container(horizontal=True, vertical_alignment="center"):
        offset = pager(len(run_ids), _PAGE_SIZE)
        if st.button("List them in the log", key=f"{key}-log", icon=":material/list:"):
            open_runs(run_ids, title)
    for run in load_runs(project, run_ids[offset : offset + _PAGE_SIZE]):
        with holder.container(border=True, gap="xsmall"):
            st.markdown(f"**{escape(shorten(run.question, 400))}**")
            if run.case.expected:
                st.caption(escape(f"Expected: {shorten(run.case.expected, 400)}"))
            show_rounds(run, key)
            run_link(run.run_id)


def _show_noise(project: Project, view: View, reflection: Reflection, judge: EvalScorer) -> None:
    side = view.study.sides[reflection.variant]
    key = job_key(side, judge)
    with st.container(border=True, gap="xsmall"):
        st.markdown(f"**How much of this is noise from the judge {escape(judge.name)}?**")
        if state := state_of(project, key):
            job = partial(noise_job, project, side, judge)
            show_judging(project, key, state, lambda limits: job(state.order["sample"], limits))
            if state.status == "running":
                return
        if floor := noise_floor(project, side, view.measure, judge, reflection):
            st.markdown(escape(floor.sentence))
            st.caption(
                "Noise swells both groups alike, and the net change's interval allows for it. This "
                "is a floor: a judge can waver more when an answer is reworded."
            )
        elif not state:
            st.caption(
                "A judge that wavers makes answers look fixed and broken when nothing has changed. "
                "Have it grade a sample again to see how often. Your scores stay as they are."
            )
        if not (sample := next_sample(project, side, judge, reflection)):
            return
        if not state:
            with st.expander("Speed and spend cap", type="compact"):
                limits = choose_limits(form := Form(key))
            label = f"Judge {count(len(sample), 'more answer' if floor else 'answer')} again"
            form.action(
                label,
                lambda: noise_job(project, side, judge, sample, limits).start(),
                on=sample,
                icon=":material/replay:",
            )
        with suppress(RedraftError):  # The button says what is wrong.
            choice = load_judge_version(project, judge.name, judge.version).choice
            st.caption(escape(sent_to([("judge", choice)])))
