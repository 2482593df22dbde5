"""An eval while it runs, and how to carry on when it has not finished cleanly."""

from functools import partial

import streamlit as st

from parts.shared.actions import action
from parts.shared.progress import offer_to_resume, show_ending
from parts.shared.text import count, escape, show_error
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.evals.pending import Mode, count_retryable
from redraft.evals.queries.definition import Eval, load_options
from redraft.evals.results import EvalResults, describe_gaps, job_key
from redraft.evals.runner import Sitting, eval_job
from redraft.evals.setup import stored_destinations
from redraft.jobs.background import find_job
from redraft.jobs.pacing import Limits


def begin(project: Project, sitting: Sitting) -> None:
    eval_job(project, sitting).start()


def show_unfinished(results: EvalResults) -> None:
    project, record, key = results.project, results.eval, job_key(results.eval_id)
    job = find_job(project, key)
    if job and job.error and job.error != record.status_detail:
        show_error(job.error)
    if results.status == "finished":
        return
    done = sum(variant.runs for variant in results.variants)
    covers = f"The figures cover {done:,} of {count(record.planned_runs, 'run')}."
    state = covers if results.not_run and done else "Some answers are not scored yet." * bool(done)
    show_ending("This eval", results.status, f"{record.status_detail} {state}")
    offer_to_resume(
        key,
        Limits(**load_options(project, record.eval_id)),
        lambda limits: eval_job(project, Sitting(record.eval_id, limits=limits)),
        stopped=results.status == "stopped",
    )
    _show_destinations(project, record, "missing")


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
        if retryable:
            retry = partial(begin, results.project, Sitting(results.eval_id, "errors"))
            label = f"Retry {count(retryable, 'run')}"
            action(label, retry, on=results.eval_id, icon=":material/refresh:")
            _show_destinations(results.project, results.eval, "errors")


def _show_destinations(project: Project, record: Eval, mode: Mode) -> None:
    try:
        st.caption(escape(stored_destinations(project, record, mode)))
    except RedraftError as error:
        st.caption(escape(str(error)))
