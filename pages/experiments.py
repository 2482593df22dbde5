import streamlit as st

from parts.experiments.controls import show_controls, show_live_names, show_record
from parts.experiments.form import show_form
from parts.experiments.results import show_judging, show_results, show_sending
from parts.shared.navigation import empty_state, go_to, page_header
from parts.shared.text import escape
from redraft.core.project import Project
from redraft.experiments.definition import list_experiments
from redraft.experiments.live_report import report_on

page_header("Experiments", "Split real users between variants, and learn when it is safe to ship.")

query = st.query_params
project = Project.default()
experiments = {each.name: each for each in list_experiments(project)}

if query.keys() & {"new", "baseline", "variant", "edit"}:
    show_form(project, experiments.get(query.get("edit", "")))
    st.stop()

if not experiments:
    empty_state(
        "No experiments yet",
        "Your application sends its traffic to Redraft, which gives each user one of your "
        "variants. You can look as often as you like: the answer stays sound.",
        page="experiments",
        label="Create an experiment",
        new=1,
    )
    st.stop()

if (wanted := query.get("experiment")) and wanted not in experiments:
    st.warning(f"There is no experiment called {escape(wanted)}.")
shown = wanted if wanted in experiments else next(iter(experiments))

with st.container(horizontal=True, vertical_alignment="bottom"):
    name = st.selectbox("Experiment", experiments, list(experiments).index(shown), width=360)
    st.button("Refresh", icon=":material/refresh:", type="tertiary")
    st.space("stretch")
    if st.button("New experiment", icon=":material/add:"):
        go_to("experiments", new=1)
if name != shown:
    go_to("experiments", experiment=name)

experiment = experiments[shown]
report = report_on(project, experiment)
show_controls(project, experiment, report)
show_live_names(project, experiment)

show_results(project, experiment, report)
show_judging(project, experiment)
show_sending(experiment, report)
show_record(project, experiment)
