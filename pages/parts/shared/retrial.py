"""Trying another critic on the first drafts of stored runs."""

import streamlit as st

from parts.shared.form import Form
from parts.shared.limits import choose_limits
from parts.shared.models import model_picker
from parts.shared.navigation import go_to, page_link
from parts.shared.scorers import choose_scorers, judges_in_use
from parts.shared.text import count, escape
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.evals.estimate import estimate
from redraft.evals.retrial import Retrial
from redraft.evals.runner import Sitting, eval_job
from redraft.jobs.pacing import Limits
from redraft.jobs.progress import Progress
from redraft.library.queries.variants import offered_critics
from redraft.library.variants import critic_fields, with_critic_of
from redraft.runs.selection import Selection

_SUGGESTED = "critic-verify-first"


def show_retrial(project: Project, wanted: Selection) -> None:
    trial = Retrial.of(project, wanted)
    if trial is None:
        st.caption("These runs have no first draft for a critic to review.")
        return
    form, base = Form("another critic", wanted), trial.line_up({}, None)[0]
    critics = {
        name: each
        for name, each in offered_critics(project).items()
        if critic_fields(with_critic_of(base, each)) != critic_fields(base)
    }
    with st.container(border=True):
        st.markdown(
            f"**Try another critic** on {count(len(trial.drafts), 'stored draft')} of "
            + f"{escape(trial.own.name)}, beside "
            + ("its own." if base == trial.own else "the built-in one.")
            + " The author model from Settings makes the revisions." * (not trial.by_own_model)
        )
        first = [_SUGGESTED] if _SUGGESTED in critics else list(critics)[:1]
        names = form.several("Critics", critics, first, placeholder="None: change only the model")
        for name in filter(lambda name: critics[name].description, names):
            st.caption(f"**{escape(name)}**: {escape(critics[name].description)}")
        with st.expander("Model, speed and spend cap", type="compact"):
            model = model_picker(form, "The new critics' model", placeholder="The same")
            limits = Limits(**choose_limits(form))
        scorers = trial.scorers
        if not trial.has_scorers:
            st.caption("Choose how to score the drafts and their revisions.")
            chosen = choose_scorers(
                project, form, [] if wanted.eval else judges_in_use(project, wanted)
            )
            if not (chosen and (scorers := chosen.scorers)):
                return
        try:
            variants = trial.line_up({name: critics[name] for name in names}, model)
            setup = trial.plan(variants, scorers, limits)
        except RedraftError as error:
            st.caption(escape(f"It can't be tried on these. {error}"))
            return

        def start() -> str:
            if len(variants) < 2:
                raise RedraftError("Choose a critic, or a model, that differs from its own.")
            eval_id = trial.save(variants, scorers, limits)
            eval_job(project, Sitting(eval_id)).start()
            return eval_id

        st.caption(escape(estimate(setup).sentence))
        with st.container(horizontal=True, vertical_alignment="center"):
            form.action(
                "Try another critic",
                start,
                on=[len(trial.drafts), *(each.content_hash for each in variants)],
                then=lambda eval_id: go_to("compare", eval=eval_id, tab="reflection"),
                progress=Progress("Starting"),
                type="primary",
            )
            page_link("variants", "Write a critic of your own", new=1, variant=_SUGGESTED)
