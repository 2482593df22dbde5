"""A search or a fine-tune: its progress, then its verdict and what it made."""

from collections.abc import Sequence
from functools import partial

import plotly.graph_objects as go
import streamlit as st

from parts.shared.actions import action, confirm
from parts.shared.address import pager
from parts.shared.charts import ACCENT, WARNING, show_chart
from parts.shared.diff import show_diff
from parts.shared.judge_trust import show_judge_trust
from parts.shared.navigation import back_link, page_link
from parts.shared.progress import watch_job
from parts.shared.text import count, escape, format_when, shorten, show_error
from parts.shared.verdicts import verdict_card
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.experiments.switches import switch_of_adopting
from redraft.library.queries.variants import current_variant, save_variant
from redraft.tuning import control
from redraft.tuning.adoption import to_adopt
from redraft.tuning.comparison import Outcome, outcome
from redraft.tuning.jobs import Kind, Status, Training, TuningJob, current, list_jobs, load_job

_BADGES: dict[Status, str] = {
    "running": ":blue-badge[Running]",
    "detached": ":blue-badge[At the provider]",
    "unreachable": ":orange-badge[May still be training]",
    "interrupted": ":orange-badge[Interrupted]",
    "finished": ":gray-badge[Finished]",
    "failed": ":red-badge[Failed]",
    "cancelled": ":gray-badge[Cancelled]",
}
_ON_A_PAGE = 4


def show_jobs(project: Project, kinds: Sequence[Kind], title: str, variant: str = "") -> None:
    found = [job for job in list_jobs(project, kinds) if variant in ("", job.variant.name)]
    if not found:
        return
    with st.container(border=True, gap="xsmall"):
        st.subheader(title, anchor=False)
        rows = st.container(gap="xxsmall")
        offset = pager(len(found), _ON_A_PAGE, "jobs-page")
        for job, status in map(current, found[offset : offset + _ON_A_PAGE]):
            with rows.container(horizontal=True, vertical_alignment="center"):
                page_link("variants", escape(shorten(job.title, 70)), job=job.job_id)
                st.markdown(_BADGES[status], width="content")
                st.caption(format_when(job.created_at), width="content")


def show_job(stored: TuningJob) -> None:
    job, status = current(stored)
    if current_variant(job.project, name := job.variant.name):
        way = "fine-tune" if job.training else None
        back_link("variants", f"Back to {escape(name)}", variant=name, tab="improve", way=way)
    else:
        back_link("variants", "All variants")
    st.header(escape(job.title), anchor=False)
    st.caption(f"{_BADGES[status]} Started {format_when(job.created_at)}")
    if status == "running":
        watch_job(job.project, job.key, lambda: control.cancel(load_job(job.project, job.job_id)))
        if job.training:
            _follow_losses(job)
        return
    _show_ending(job, status)
    try:
        found = outcome(job)
    except RedraftError as error:
        found = None
        show_error(error)
    if found:
        _show_verdict(job, found)
    if job.search:
        if job.result:
            _show_prompt(job)
        st.caption(escape(job.search.sentence))
    elif job.training:
        _show_model(job, job.training)
    for warning in job.warnings if found else []:
        st.caption(escape(warning))


@st.fragment(run_every=3)
def _follow_losses(job: TuningJob) -> None:
    if training := load_job(job.project, job.job_id).training:
        _show_losses(training)


def _show_ending(job: TuningJob, status: Status) -> None:
    text = control.describe(job, status)
    if status == "failed":
        show_error(text)
    elif status == "unreachable":
        st.warning(escape(text), icon=":material/warning:")
    elif text:
        st.info(escape(text), icon=":material/info:")
    with st.container(horizontal=True):
        if control.can_resume(job):
            action("Carry on", partial(control.resume, job), on=job.job_id, type="primary")
        if job.unsettled:
            confirm(
                "Cancel at the provider",
                "Cancel the training",
                partial(control.cancel, job),
                question="The training can't be resumed, and the provider may bill for its work.",
                on=job.job_id,
                icon=":material/stop:",
            )


def _show_verdict(job: TuningJob, found: Outcome) -> None:
    contrast = found.contrast
    basis = f"{found.findings.metric.name}. {contrast.basis}"
    with verdict_card(contrast.comparison.verdict, contrast.sentence, basis, contrast.warnings):
        for note in found.trust:
            show_judge_trust(note)
        (st.success if found.recommended else st.info)(escape(found.advice))
        with st.container(horizontal=True):
            page_link(
                "experiments",
                "Start an experiment",
                baseline=control.reference(job.variant),
                variant=control.reference(job.result),
            )
            page_link(
                "compare",
                "Read the answers side by side",
                eval=job.eval_id,
                tab="answers",
                view="pairs",
            )


def _show_prompt(job: TuningJob) -> None:
    assert job.result
    with st.container(border=True):
        st.subheader("The suggested prompt", anchor=False)
        show_diff(job.variant.system, job.result.system)
        _offer_adoption(job, [job.variant.name])


def _offer_adoption(job: TuningJob, names: Sequence[str]) -> None:
    assert job.result
    saved = f"Kept as version {job.result.version} of {escape(job.result.name)}"
    page_link("variants", saved, variant=job.result.name)
    for name in names:
        try:
            switch = switch_of_adopting(job.project, variant := to_adopt(job, name))
        except RedraftError as error:
            st.caption(escape(error))
            continue
        if switch is None:
            st.caption(escape(f"It is what the name {name} means."))
            continue
        with st.container(horizontal=True, vertical_alignment="center"):
            adopt = partial(save_variant, job.project, variant)
            action(f"Adopt as {escape(name)}", adopt, on=[job.job_id, switch.sentence])
            st.caption(escape(switch.sentence))


def _show_model(job: TuningJob, training: Training) -> None:
    with st.container(border=True):
        st.subheader("Training", anchor=False)
        place = training.endpoint.url if training.endpoint else training.device
        size = f"{count(training.examples, 'example')}, {count(training.epochs, 'epoch')}"
        remote = f" The provider's job is {training.remote_id}." if training.remote_id else ""
        st.caption(escape(f"{size}{f', on {place}' if place else ''}.{remote}"))
        if job.result:
            st.markdown(f"The tuned model is **{escape(job.result.model)}**.")
            _offer_adoption(job, [job.result.name, job.variant.name])
        _show_losses(training)


def _show_losses(training: Training) -> None:
    if not training.losses:
        return
    figure = go.Figure(layout={"xaxis_title": "Step", "yaxis_title": "Loss", "showlegend": True})
    for part, name, colour in (
        ("train", "Training", ACCENT),
        ("validation", "Validation", WARNING),
    ):
        points = [each for each in training.losses if getattr(each, part) is not None]
        figure.add_scatter(
            x=[each.step for each in points],
            y=[getattr(each, part) for each in points],
            name=name,
            mode="lines+markers" if len(points) < 30 else "lines",
            line_color=colour,
        )
    show_chart(figure, key="improve-loss", height=280, alt="Loss by training step")
    st.caption(
        "Lower is better. If validation loss climbs while training loss falls, use fewer epochs."
    )
