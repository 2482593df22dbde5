"""A search or a fine-tune: its progress, then its verdict and what it made."""

from collections.abc import Sequence

import plotly.graph_objects as go
import streamlit as st

from parts.shared.charts import ACCENT, WARNING, show_chart
from parts.shared.diff import show_diff
from parts.shared.judge_trust import show_judge_trust
from parts.shared.navigation import back_link, page_link, pager
from parts.shared.progress import watch_job
from parts.shared.text import count, escape, format_when, shorten, show_error
from parts.shared.verdicts import verdict_card
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.experiments.switches import switch_of_adopting
from redraft.library.queries.variants import save_variant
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


def show_jobs(project: Project, kinds: Sequence[Kind], title: str) -> None:
    if not (found := list_jobs(project, kinds)):
        return
    with st.container(border=True, gap="xsmall"):
        st.subheader(title, anchor=False)
        rows = st.container(gap="xxsmall")
        offset = pager(len(found), key=f"improve-jobs:{title}", page_size=_ON_A_PAGE)
        for job, status in map(current, found[offset : offset + _ON_A_PAGE]):
            with rows.container(horizontal=True, vertical_alignment="center"):
                page_link("improve", escape(shorten(job.title, 70)), job=job.job_id)
                st.markdown(_BADGES[status], width="content")
                st.caption(format_when(job.created_at), width="content")


def show_job(stored: TuningJob) -> None:
    job, status = current(stored)
    back_link("improve", "Back to Improve", path="fine-tune" if job.training else None)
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
        if control.can_resume(job) and st.button("Carry on", type="primary"):
            control.resume(job)
            st.rerun()
        if job.unsettled and st.button("Cancel at the provider", icon=":material/stop:"):
            control.cancel(job)
            st.rerun()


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
            page_link("compare", "Read the answers side by side", eval=job.eval_id)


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
            # The key holds what was said, so a press counts for nothing once that is out of date.
            if st.button(f"Adopt as {escape(name)}", key=f"adopt:{switch.sentence}"):
                save_variant(job.project, variant)
                st.rerun()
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
