"""Experiments: live tests, and what each live name serves."""

import streamlit as st

from parts.experiments.controls import show_controls, show_live_names, show_record
from parts.experiments.form import show_form
from parts.experiments.listing import show_list
from parts.experiments.results import show_judging, show_results, show_sending
from parts.shared.findings import worked_out
from parts.shared.navigation import back_link, page_header, scroll_to_top
from parts.shared.session import current_project
from parts.shared.text import escape
from redraft.experiments.definition import list_experiments
from redraft.experiments.live_report import report_on

project, query = current_project(), st.query_params
purpose = "Split real users between variants, and learn when it is safe to ship."
page_header("Experiments", purpose, "experiments")

experiments = {each.name: each for each in list_experiments(project)}
name = query.get("experiment")
scroll_to_top([name, "new" in query])

if query.keys() & {"new", "baseline", "variant", "edit"}:
    show_form(project, experiments.get(query.get("edit", "")))
elif name in experiments:
    experiment = experiments[name]
    back_link("experiments", "All experiments")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(escape(name), anchor=False, width="stretch")
        st.button("Refresh", icon=":material/refresh:", type="tertiary")
    report = worked_out(project, report_on, project, experiment)
    show_controls(project, experiment, report)
    show_live_names(project, experiment)
    show_results(project, experiment, report)
    show_judging(project, experiment)
    show_sending(project, experiment, report)
    show_record(project, experiment)
else:
    if name:
        st.warning(f"There is no experiment called {escape(name)}.")
    show_list(project, list(experiments.values()))
