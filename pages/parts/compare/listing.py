"""The evals that have been run, newest first."""

import streamlit as st

from parts.compare.setup.form import eval_form
from parts.shared.address import pager
from parts.shared.navigation import page_button, page_link
from parts.shared.text import count, escape, format_when, shorten
from redraft.core.project import Project
from redraft.evals.queries.definition import Eval, list_evals
from redraft.evals.results import current_status

LISTED = 15
_COLOURS = {"running": "blue", "finished": "green", "cancelled": "gray"}


def show_list(project: Project, total: int) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        label = "Carry on with your new eval" if eval_form().edited else "New eval"
        page_button("compare", label, "add", new=1)
        page_link("compare", "Import results", **{"import": 1})
    rows = st.container(gap=None)
    offset = pager(total, LISTED)
    for record in list_evals(project, LISTED, offset):
        key = f"rd-row-{record.eval_id}"
        with rows.container(key=key, horizontal=True, vertical_alignment="center"):
            with st.container(gap=None):
                page_link("compare", f"**{escape(record.name)}**", eval=record.eval_id)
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
