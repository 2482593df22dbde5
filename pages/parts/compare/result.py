"""One eval's page: its verdict, its answers, and whether reflection helped."""

import streamlit as st

from parts.compare.answers.results import show_answers
from parts.compare.choices import choose, show_report_button
from parts.compare.listing import describe, status_badge
from parts.compare.reflection.tab import show_reflection
from parts.compare.status import show_problems, show_unfinished
from parts.compare.verdicts import show_verdicts
from parts.shared.address import tabs
from parts.shared.navigation import back_link, page_header, page_link
from parts.shared.progress import watch_job
from parts.shared.session import kept, remembered
from parts.shared.text import escape
from redraft.comparisons.side_by_side.queries import load_definition
from redraft.core.project import Project
from redraft.evals.queries.definition import load_eval
from redraft.evals.results import current_status, load_results
from redraft.evals.runner import job_key
from redraft.projects.queries.version import history_version

_TABS = {"verdict": "Verdict", "answers": "Answers", "reflection": "Reflection"}


def show_result_page(project: Project, eval_id: str) -> None:
    back_link("compare", "All evals")
    record = load_eval(project, eval_id)
    if eval_id != record.eval_id:
        st.query_params["eval"] = record.eval_id
    status = current_status(project, record)
    heading, buttons = st.columns([3, 2], vertical_alignment="center")
    with heading:
        about = f"{status_badge(record, status)} &nbsp; {escape(describe(record))}."
        about += f" From {record.commit_label}." * bool(record.git_commit)
        page_header(escape(record.name), about, "compare")
    if status == "running":
        watch_job(project, job_key(record.eval_id))
        return
    signature = record, history_version(project)
    results = remembered("results", signature, lambda: load_results(project, record.eval_id))
    if results.status == "running":
        kept().pop("results")
        st.rerun()
    show_unfinished(results)
    if not any(variant.runs for variant in results.variants):
        return
    show_problems(results)
    view = choose(project, record)
    with buttons.container(
        horizontal=True, horizontal_alignment="right", vertical_alignment="center"
    ):
        if load_definition(project, record.eval_id):
            page_link("ask", "Open side by side", view="side", grid=record.eval_id)
        if record.suite_version:
            page_link("compare", "Change and run again", new=1, again=record.eval_id)
        show_report_button(project, view)
    name, tab = tabs(_TABS, view.first_tab)
    with tab:
        if name == "verdict":
            show_verdicts(project, view)
        elif name == "answers":
            show_answers(view, results)
        else:
            show_reflection(project, view)
