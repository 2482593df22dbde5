"""A judge's versions: choosing one, making the next, and whether it got better."""

from typing import Any

import streamlit as st

from parts.shared.address import pick
from parts.shared.form import Form
from parts.shared.limits import choose_limits
from parts.shared.progress import show_judging, watch_job
from parts.shared.session import kept
from parts.shared.text import count, escape
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.jobs.background import Job, state_of
from redraft.library.queries.judges import judge_versions
from redraft.models.destinations import sent_to
from redraft.review import rescoring
from redraft.review.calibration import Calibration, calibrate_judge, find_version
from redraft.review.queries.labels import count_labels
from redraft.scorers.judges.rubric import Judge

_ICONS = {
    "better": ":green[:material/trending_up:]",
    "worse": ":red[:material/trending_down:]",
    "inconclusive": ":gray[:material/trending_flat:]",
}


def judge_names(project: Project) -> list[str]:
    """Judges with labels, then those that have only given scores."""
    scoring = (each.name for each in judge_versions(project))
    return list(dict.fromkeys([*count_labels(project), *scoring]))


def pick_version(project: Project, name: str) -> Judge | None:
    versions = {each.version: each for each in judge_versions(project, name)}
    if not versions:
        st.caption("This judge has labels but has not scored anything yet.")
        return None
    names = {version: _describe(each) for version, each in versions.items()}
    usual = find_version(project, name)
    return versions[pick("Version", "version", names, usual.version if usual else None)]


def show_change(project: Project, found: Calibration) -> None:
    judge = found.judge
    others = {
        e.version: e for e in judge_versions(project, judge.name) if e.version != judge.version
    }
    previous = rescoring.previous_version(project, judge)
    if previous is None or not found.counted:
        return
    with st.container(border=True):
        names = {version: _describe(each) for version, each in others.items()}
        other = others[
            pick("Against another version", "against", names, previous.version, width=480)
        ]
        change = rescoring.compare_versions(calibrate_judge(project, other), found)
        st.markdown(f"{_ICONS[change.comparison.verdict]} {escape(change.sentence)}")
        st.caption(
            "A rubric edited to fit these very answers will look better on them than it is. "
            "Label some new ones to confirm it."
        )


def show_rescoring(project: Project, name: str) -> None:
    """Offer to score the labelled answers, if today's rubric has not scored them all."""
    key = rescoring.job_key(name)
    state = state_of(project, key)
    if state and state.status == "running":
        kept()[f"{key}-awaited"] = state.order.get("version")
        watch_job(project, key)
        return
    awaited = kept().pop(f"{key}-awaited", None)
    if awaited in [each.version for each in judge_versions(project, name)]:
        st.query_params["version"] = awaited
        st.query_params.pop("against", None)
        st.rerun()
    if name not in count_labels(project):
        return
    try:
        judge = rescoring.current_judge(project, name)
    except RedraftError as error:
        # What was measured stands, so this is no error of the screen's.
        with st.expander("The labelled answers can't be scored again"):
            st.caption(escape(str(error)))
        return
    waiting = sum(map(len, rescoring.unscored_rounds(project, judge).values()))
    if not waiting:
        return

    memory = kept()

    def job(limits: dict[str, Any]) -> Job:
        memory[f"{key}-awaited"] = judge.version
        return rescoring.rescoring_job(project, judge, limits)

    destination = escape(sent_to([("judge", judge.choice)]))
    if state and state.order["version"] == judge.version:
        show_judging(project, key, state, job)
        st.caption(destination)
        return
    with st.container(border=True):
        st.markdown(f"Today's rubric has not scored {count(waiting, 'labelled answer')}.")
        st.caption(
            f"Scoring takes one call each to {escape(judge.choice.name)}. Your labels carry over, "
            "evals keep their scores, and a paired test says whether the judge got better. "
            + destination
        )
        with st.expander("Speed and spend cap", type="compact"):
            limits = choose_limits(form := Form(key))
        label = "Score the labelled answers"
        form.action(label, lambda: job(limits).start(), on=judge.version, type="primary")


def _describe(judge: Judge) -> str:
    return f"Rubric edit {judge.edit or 1} · {judge.version}"
