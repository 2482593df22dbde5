"""The experiments, and what each live name serves."""

from collections.abc import Sequence

import streamlit as st

from parts.experiments.controls import experiment_badge, show_live_names
from parts.shared.address import pager
from parts.shared.navigation import empty_state, page_button, page_link
from parts.shared.text import escape, format_when
from redraft.core.project import Project
from redraft.core.records import fingerprint
from redraft.experiments.definition import Experiment

_LISTED = 20


def show_list(project: Project, experiments: Sequence[Experiment]) -> None:
    if not experiments:
        empty_state(
            "No experiments yet",
            "Your application sends its traffic to Redraft, which gives each user one of your "
            "variants. You can look as often as you like: the answer stays sound.",
            page="experiments",
            label="Create an experiment",
            new=1,
        )
        return
    page_button("experiments", "New experiment", "add", new=1)
    show_live_names(project)
    rows = st.container(gap=None)
    offset = pager(len(experiments), _LISTED)
    for each in experiments[offset : offset + _LISTED]:
        key = f"rd-row-{fingerprint(each.name)}"
        with rows.container(key=key, horizontal=True, vertical_alignment="center"):
            with st.container(gap=None):
                page_link("experiments", f"**{escape(each.name)}**", experiment=each.name)
                arms = ", ".join(arm.name for arm in each.arms)
                st.caption(
                    escape(f"{format_when(each.created_at)} · {each.primary.title} · {arms}")
                )
            st.markdown(experiment_badge(each), width="content")
