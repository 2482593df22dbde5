"""Faults and topics: finding them, listing them, and correcting one."""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from parts.insights.trends import show_grid
from parts.shared.actions import confirm
from parts.shared.address import page_offset, pager
from parts.shared.form import Form
from parts.shared.limits import choose_limits
from parts.shared.models import model_picker
from parts.shared.navigation import (
    back_link,
    icon_link,
    log_query,
    page_link,
    run_link,
    set_address,
    whole_query,
)
from parts.shared.progress import show_ending, watch_job
from parts.shared.run.bulk import show_bulk_actions
from parts.shared.text import count, distinct, escape, shorten, show_error, show_plain
from parts.shared.verdicts import show_table
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.insights.charts import runs_chart
from redraft.insights.overview import Overview
from redraft.insights.themes import queries as stored
from redraft.insights.themes.figures import (
    evidence_sentence,
    fault_sentence,
    rest_sentence,
    topic_table,
)
from redraft.insights.themes.finding import JOB_KEY, describe_work, naming_model, themes_job
from redraft.insights.themes.queries import Kind, Theme
from redraft.insights.trends import load_timeline
from redraft.jobs.background import state_of
from redraft.runs.selection import Selection

_RUNS_A_PAGE = 10
_FAULTS_SHOWN = 8
_TOPICS_SHOWN = 15
_KINDS: dict[str, Kind] = {"other-faults": "fault", "other-topics": "topic"}


def show_finder(project: Project, found: Overview) -> None:
    state = state_of(project, JOB_KEY)
    if state and state.status == "running":
        watch_job(project, JOB_KEY)
        return
    waiting = max(found.other_faults.unsorted, found.other_topics.unsorted)
    if not waiting:
        return
    form, known = Form("find themes"), found.faults or found.topics
    with st.container(border=True, gap="xsmall"):
        st.markdown(
            f"**{count(waiting, 'run')} not yet sorted into themes.** Faults are drawn from "
            "judges' reasons, critics' issues and people's comments, and topics from the questions."
        )
        if state and state.status != "finished":
            show_ending("The sorting", state.status, state.detail)
        with st.expander("Model, speed and spend cap", type="compact"):
            named, limits = (
                model_picker(form, "The model that names them", role="utility"),
                choose_limits(form),
            )
        try:
            model = naming_model(project, found.wanted, named)
        except RedraftError as error:
            show_error(error)
            return
        st.caption(escape(describe_work(project, found.wanted, model)))
        form.action(
            "Sort them" if known else "Find themes",
            lambda: themes_job(project, found.wanted, model, limits).start(),
            keep=True,
            on=found.wanted,
            type="primary",
        )


def show_faults(found: Overview) -> None:
    st.subheader("Faults", anchor=False)
    first = st.container(gap=None)
    rest = st.expander("Rarer faults", type="compact") if found.faults[_FAULTS_SHOWN:] else first
    for at, fault in enumerate(found.faults):
        with (first if at < _FAULTS_SHOWN else rest).container(
            gap=None, key=f"rd-row-{fault.theme_id}"
        ):
            with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
                _open(fault.name, fault.theme_id)
                st.markdown(fault_sentence(fault))
            st.caption(escape(f"{fault.description} {evidence_sentence(fault)}"))
    _show_rest(
        rest_sentence(found.other_faults, "with a complaint that fits none"),
        "other-faults",
        found.other_faults.fit_none,
    )


def show_topics(found: Overview) -> None:
    st.subheader("Topics", anchor=False)
    show_table(topic_table(found.topics[:_TOPICS_SHOWN], found.unit))
    if rarer := found.topics[_TOPICS_SHOWN:]:
        with st.expander("Rarer topics", type="compact"):
            show_table(topic_table(rarer, found.unit))
    if found.reflection and found.reflection.revised:
        st.caption(
            f"The verdicts on reflection allow for there being {count(len(found.topics), 'topic')}."
        )
    names = distinct({each.theme_id: each.name for each in found.topics})
    if chosen := st.selectbox("Open a topic", names, None, names.__getitem__, width=420):
        set_address(**whole_query() | {"theme": chosen})
        st.rerun()
    _show_rest(
        rest_sentence(found.other_topics, "in no topic"),
        "other-topics",
        found.other_topics.fit_none,
    )


def show_theme(project: Project, wanted: Selection, key: str) -> None:
    """One theme, or under a key of `_KINDS` the runs that fit none."""
    back_link("insights", "All themes", **_without_theme())
    known = {each.theme_id: each for each in stored.load_themes(project)}
    theme = known.get(key) and known[known[key].merged_into or key]
    if not theme and key not in _KINDS:
        raise RedraftError("There is no such theme. The themes may have been found afresh.")
    kind = theme.kind if theme else _KINDS[key]
    peers = {t.theme_id: t.name for t in known.values() if t.kind == kind and not t.merged_into}
    st.subheader(escape(theme.name) if theme else f"Runs that fit no {kind}", anchor=False)
    if theme:
        runs = replace(wanted, themes=[theme.theme_id])
        _show_counts(project, theme, runs)
        if timeline := load_timeline(project, runs):
            show_grid(project, timeline, [runs_chart(project, timeline)])
        show_bulk_actions(project, runs)
        _show_editor(project, theme, {k: name for k, name in peers.items() if k != theme.theme_id})
    _show_members(project, kind, theme, wanted, peers)


def _open(label: str, key: str) -> None:
    icon_link("insights", escape(label), "chevron_right", **whole_query() | {"theme": key})


def _show_rest(sentence: str, key: str, fit_none: int) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(sentence, width="content")
        if fit_none:
            _open("Read those that fit none", key)


def _without_theme() -> dict[str, Any]:
    return whole_query() | dict.fromkeys(("theme", "do", "page"))


def _show_counts(project: Project, theme: Theme, runs: Selection) -> None:
    if theme.kind == "topic":
        page_link("log", "List its runs", **log_query(runs))
        return
    faults = stored.fault_counts(project, replace(runs, themes=None))[0]
    if fault := next((each for each in faults if each.theme_id == theme.theme_id), None):
        st.caption(escape(f"{theme.description} {evidence_sentence(fault)}"))
        with st.container(horizontal=True):
            for state, words in (
                ("delivered", "delivered"),
                ("introduced", "introduced by a revision"),
                ("mended", "mended"),
            ):
                page_link(
                    "log",
                    f"{getattr(fault, state):,} {words}",
                    **log_query(runs) | {"fault": state},
                )


def _show_editor(project: Project, theme: Theme, others: dict[str, str]) -> None:
    form = Form("theme", theme.theme_id, saved=True)
    with st.expander("Rename or merge"):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            name = form.text("Name", theme.name, max_chars=200)
            form.action("Rename", lambda: stored.rename_theme(project, theme, name), on=theme.name)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            titles = distinct(others)
            if into := Form("merge", theme.theme_id).optional_choice(
                "Merge it into", titles, format_func=titles.get
            ):
                confirm(
                    "Merge",
                    "Merge them",
                    partial(stored.merge_themes, project, theme.theme_id, into),
                    question=f"Make “{theme.name}” part of “{others[into]}”? "
                    "They can't be parted again.",
                    on=[theme.theme_id, into],
                )
        confirm(
            f"Find all {theme.kind}s afresh",
            "Forget them",
            partial(stored.forget_themes, project, theme.kind),
            question=f"Forget all {count(len(others) + 1, theme.kind)}, with people's names and "
            "corrections? The runs stay.",
            then=lambda _: set_address(**_without_theme()),
            type="tertiary",
        )


def _show_members(
    project: Project, kind: Kind, theme: Theme | None, wanted: Selection, peers: dict[str, str]
) -> None:
    own = theme and theme.theme_id
    listed = partial(stored.members, project, kind, own, wanted, _RUNS_A_PAGE)
    found = listed(page_offset(_RUNS_A_PAGE)) or listed(0)
    places = distinct({key: name for key, name in peers.items() if key != own}) | (
        {"none": f"No {kind}"} if own else {}
    )
    for run_id, question, texts, _ in found:
        with st.container(key=f"rd-row-{run_id}"):
            said, move = st.columns([3, 2], vertical_alignment="center")
        with said.container(gap=None):
            run_link(run_id, escape(shorten(question, 140)))
            for text in texts if kind == "fault" else ():
                show_plain(shorten(text, 400), style="preview")
        with move.container(horizontal=True, vertical_alignment="center"):
            form = Form("move", own, run_id)
            look: dict[str, Any] = {"placeholder": "It belongs in", "label_visibility": "collapsed"}
            if into := form.optional_choice("Move it to", places, format_func=places.get, **look):
                form.action(
                    "Move",
                    partial(
                        stored.move_run,
                        project,
                        kind,
                        run_id,
                        own,
                        None if into == "none" else into,
                    ),
                )
    pager(found[0].total if found else 0, _RUNS_A_PAGE)
