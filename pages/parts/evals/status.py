"""An eval while it runs, and how to carry on when it has not finished cleanly."""

from functools import partial

import streamlit as st

from parts.shared.navigation import go_to, page_link
from parts.shared.text import count, escape, show_error
from redraft.core.project import Project
from redraft.core.records import RedraftError
from redraft.evals.pending import Mode, count_retryable, stored_progress
from redraft.evals.queries.definition import Eval, load_options
from redraft.evals.results import EvalResults, describe_gaps, job_key
from redraft.evals.runner import Sitting, start_eval
from redraft.evals.setup import stored_destinations
from redraft.jobs import background as jobs

_WHY = {
    "cancelled": "This eval was cancelled.",
    "interrupted": "Redraft was closed while this eval was running.",
    "stopped": "This eval stopped early.",
}


def wait_for_verdict(eval_id: str) -> None:
    st.session_state["eval-awaited"] = eval_id


def go_to_verdict(results: EvalResults) -> None:
    """Take whoever pressed Run on to Compare, once, unless something here needs them first."""
    if st.session_state.get("eval-awaited") != results.eval_id:
        return
    del st.session_state["eval-awaited"]
    comparable = len(results.variants) > 1 and results.eval.scorers
    if comparable and results.status == "finished" and not describe_gaps(results):
        go_to("compare", eval=results.eval_id)


def show_progress(project: Project, record: Eval) -> None:
    key = job_key(record.eval_id)
    job = jobs.find(project, key)
    local = job if job and not job.done else None

    # Another process's progress has to be read from history, which is slower.
    @st.fragment(run_every=1 if local else 4)
    def watch() -> None:
        if not jobs.is_running(project, key):
            st.rerun()
        progress = local.progress if local else stored_progress(project, record)
        with st.container(border=True):
            if progress and progress.total:
                st.progress(min(progress.done / progress.total, 1.0), escape(progress.sentence))
            else:
                st.progress(0.0, "Starting")
            with st.container(horizontal=True, vertical_alignment="center"):
                st.button(
                    "Cancel",
                    icon=":material/stop:",
                    on_click=partial(jobs.cancel, project),
                    args=[key],
                )
                st.caption("It carries on if you close this tab. A cancelled eval can be resumed.")

    watch()


def begin(project: Project, sitting: Sitting) -> None:
    start_eval(project, sitting)
    st.rerun()


def show_unfinished(results: EvalResults) -> None:
    record = results.eval
    job = jobs.find(results.project, job_key(record.eval_id))
    if job and job.error and job.error != record.status_detail:
        show_error(job.error)
    if results.status == "finished":
        return
    done = sum(variant.runs for variant in results.variants)
    covers = f"The figures cover {done:,} of {count(record.planned_runs, 'run')}."
    state = covers if results.not_run and done else "Some answers are not scored yet." * bool(done)
    st.warning(
        escape(f"{_WHY[results.status]} {record.status_detail} {state}"), icon=":material/pause:"
    )
    limits = {}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if (cap := load_options(results.project, record.eval_id).get("max_spend")) is not None:
            limits["max_spend"] = st.number_input(
                "Spend cap for the whole eval ($)", min(cap, 0.01), value=float(cap), width=240
            )
        if st.button("Resume", type="primary", icon=":material/play_arrow:"):
            begin(results.project, Sitting(record.eval_id, limits=limits))
        if results.status == "stopped":
            page_link("settings", "Keys, models and prices are in Settings")
    _show_destinations(results.project, record, "missing")


def show_problems(results: EvalResults) -> None:
    if not (lines := describe_gaps(results)):
        return
    retryable = (
        count_retryable(results.project, results.eval) if results.status == "finished" else 0
    )
    with st.container(border=True, gap="xsmall"):
        st.markdown(
            ":orange[:material/warning:] **Errors and unscored runs don't count as passes.**"
        )
        st.caption(escape("\n".join(lines)))
        if retryable and st.button(f"Retry {count(retryable, 'run')}", icon=":material/refresh:"):
            begin(results.project, Sitting(results.eval_id, "errors"))
        if retryable:
            _show_destinations(results.project, results.eval, "errors")


def _show_destinations(project: Project, record: Eval, mode: Mode) -> None:
    try:
        st.caption(escape(stored_destinations(project, record, mode)))
    except RedraftError as error:
        st.caption(escape(str(error)))
