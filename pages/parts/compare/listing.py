"""The evals that have been run, newest first."""

import streamlit as st

from parts.shared.navigation import go_to, page_link, pager
from parts.shared.text import count, escape, format_when, shorten
from redraft.core.project import Project
from redraft.evals.queries.definition import Eval, list_evals
from redraft.evals.results import current_status

LISTED = 15
_COLOURS = {"running": "blue", "finished": "green", "cancelled": "gray"}


def show_list(project: Project, total: int) -> None:
    if st.button("New eval", type="primary", icon=":material/add:"):
        go_to("evals", new=1)
    rows = st.container(gap=None)
    offset = pager(total, key="evals-page", page_size=LISTED)
    for record in list_evals(project, LISTED, offset):
        key = f"rd-row-{record.eval_id}"
        with rows.container(key=key, horizontal=True, vertical_alignment="center"):
            with st.container(gap=None):
                page_link("evals", f"**{escape(record.name)}**", eval=record.eval_id)
                variants = shorten(", ".join(record.variants), 90)
                st.caption(escape(f"{describe(record)} · {variants}"))
            st.markdown(status_badge(record, current_status(project, record)), width="content")


def describe(record: Eval) -> str:
    version = f", version {record.suite_version}" if record.suite_version else ""
    source = f" from {record.suite}{version}" if record.suite else ""
    repeats = f", {record.repeats} times each" if record.repeats > 1 else ""
    return f"{format_when(record.created_at)} · {count(record.cases, 'case')}{source}{repeats}"


def status_badge(record: Eval, status: str) -> str:
    label = "Imported" if record.imported and status == "finished" else status.capitalize()
    return f":{_COLOURS.get(status, 'orange')}-badge[{label}]"
