"""How good the critic is, how it does against others, and trying another on the same drafts."""

import streamlit as st

from parts.compare.choices import View
from parts.shared.form import Form
from parts.shared.limits import choose_limits
from parts.shared.models import model_picker
from parts.shared.navigation import open_runs, page_link, set_address
from parts.shared.scorers import choose_scorers
from parts.shared.text import escape, show_error, show_warnings
from parts.shared.verdicts import show_table
from redraft.comparisons.critics import Duel
from redraft.comparisons.reflection.analysis import Reflection, critic_sentences
from redraft.comparisons.tables import duel_table
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.evals.estimate import estimate
from redraft.evals.retrial import Retrial
from redraft.evals.runner import Sitting, eval_job
from redraft.jobs.pacing import Limits
from redraft.jobs.progress import Progress
from redraft.library.queries.variants import offered_critics
from redraft.library.variants import critic_fields, with_critic_of

_SUGGESTED = "critic-verify-first"


def show_duels(duels: list[Duel]) -> None:
    st.subheader("Which critic is better?", anchor=False)
    for duel in duels:
        with st.container(border=True, gap="xsmall"):
            st.markdown(f"**{escape(duel.sentence)}**")
            show_table(duel_table(duel), {})
            show_warnings(duel.warnings)


def show_mistakes(reflection: Reflection) -> None:
    sentences = critic_sentences(reflection)
    if not sentences:
        return
    st.subheader("How good is the critic?", anchor=False)
    mistakes = {
        "Accepted a failing answer": reflection.accepted_failing,
        "Sent back a passing answer": reflection.sent_back_passing,
    }
    columns = st.columns(2, border=True)
    for column, (title, mistake), sentence in zip(
        columns, mistakes.items(), sentences, strict=True
    ):
        with column.container(gap="xsmall"):
            st.metric(title, "–" if mistake.rate is None else f"{mistake.rate:.0%}")
            st.caption(escape(sentence))
            if mistake.run_ids and st.button("List these runs", key=title, icon=":material/list:"):
                open_runs(mistake.run_ids, f"{title}: {reflection.variant}")


def show_retrial(project: Project, view: View, label: str) -> None:
    side = view.study.sides[label]
    if not side.has_answers:
        return
    trial = Retrial.of(project, side.eval_id, side.variant)
    form, base = Form("another critic", side.where), trial.line_up({}, None)[0]
    critics = {
        name: each
        for name, each in offered_critics(project).items()
        if critic_fields(with_critic_of(base, each)) != critic_fields(base)
    }
    with st.container(border=True):
        st.markdown(
            f"**Try another critic** on the stored drafts of {escape(label)}, beside "
            + ("its own." if side.revises and trial.by_own_model else "the built-in one.")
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
            st.caption("Its scores were made elsewhere, so choose how to score the revisions.")
            chosen = choose_scorers(project, form)
            if not (chosen and (scorers := chosen.scorers)):
                return
        try:
            variants = trial.line_up({name: critics[name] for name in names}, model)
            setup = trial.plan(variants, scorers, limits)
        except RedraftError as error:
            show_error(error)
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
                on=[each.content_hash for each in variants],
                then=lambda eval_id: set_address(eval=eval_id, tab="reflection"),
                progress=Progress("Starting"),
                type="primary",
            )
            page_link("variants", "Write a critic of your own", new=1, variant=_SUGGESTED)
