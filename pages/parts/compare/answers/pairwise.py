"""The pairwise judge: asking for it, and what it found."""

from contextlib import suppress
from functools import partial

import streamlit as st

from parts.compare.choices import View
from parts.shared.actions import action
from parts.shared.address import pager, pick_group
from parts.shared.form import Form
from parts.shared.limits import choose_limits
from parts.shared.models import model_picker
from parts.shared.navigation import page_link, run_link
from parts.shared.progress import show_judging
from parts.shared.text import count, escape, format_cost, shorten, show_error, show_text
from parts.shared.verdicts import verdict_card
from redraft.comparisons.pairwise import (
    HeadToHead,
    JudgedPair,
    head_to_heads,
    job_key,
    make_latest,
    ordered,
    pairwise_job,
    unjudged_pairs,
)
from redraft.comparisons.trust import pairwise_trust
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.jobs.background import state_of
from redraft.models.destinations import sent_to
from redraft.runs.queries.records import load_runs
from redraft.runs.queries.teams import team_of_evals
from redraft.scorers.judges.pairwise import DEFAULT_CRITERION, IDENTICAL, PairwiseJudge

_USUAL_SAMPLE = 200
_PAGE_SIZE = 3


def show_pairwise(project: Project, view: View, variant: str) -> None:
    st.subheader("Head to head", anchor=False)
    study, baseline = view.study, view.findings.baseline
    key = job_key(study, baseline, variant)
    if state := state_of(project, key):
        show_judging(
            project,
            key,
            state,
            lambda limits: pairwise_job(study, baseline, variant, *ordered(state), limits),
        )
        if state.status == "running":
            return
        with suppress(RedraftError):  # The button says what is wrong.
            st.caption(escape(sent_to([("judge", ordered(state)[0].judge.choice)])))
    result = head_to_heads(view.study, view.findings).get(variant)
    if result:
        verdict = result.comparison.verdict
        with verdict_card(verdict, result.sentence, result.basis, result.warnings):
            st.caption(escape(f"It was asked: {shorten(result.criterion, 400)}"))
            st.caption(escape(pairwise_trust(project, result.version)))
            page_link(
                "judges",
                "Choose between answers yourself",
                tab="review",
                task="choose",
                eval=study.sides[variant].eval_id,
            )
        _show_pairs(project, result)
    else:
        st.caption(
            "A judge sees both answers without their names and picks the better one. It is asked "
            "in both orders, and a choice that flips counts as a tie."
        )
    title = "Judge more cases, or ask something else" if result else "Ask a pairwise judge"
    form = st.expander(
        title,
        icon=":material/gavel:",
        key=f"{key}-form",
        expanded=Form(key).edited,
        on_change="rerun",
    )
    if form.open:
        with form:
            _show_form(project, view, variant, result, key)


def _show_form(
    project: Project, view: View, variant: str, result: HeadToHead | None, key: str
) -> None:
    asked = result.criterion if result else DEFAULT_CRITERION
    form = Form(key)
    criterion = form.area("What makes one answer better?", asked)
    left, right = st.columns(2)
    with left:
        model = model_picker(form, "Model", role="judge")
    try:
        sides = [view.study.sides[name] for name in (view.findings.baseline, variant)]
        judge = PairwiseJudge.pin(
            criterion, model, team_of_evals(project, *(s.eval_id for s in sides))
        )
    except RedraftError as error:
        show_error(error)
        return
    waiting = unjudged_pairs(view.study, view.findings.baseline, variant, judge)
    if not waiting.pairs:
        st.caption("This judge has decided every pair that there is.")
        if result and result.version != judge.version:
            action("Show its choices", partial(make_latest, project, judge), on=judge.version)
        return
    most = len(waiting.pairs)
    with right:
        cases = form.number("Cases", min(most, _USUAL_SAMPLE), least=1, most=most)
    limits = choose_limits(form)
    cost = "its price is unknown"
    if waiting.cost_a_pair is not None:
        cost = f"roughly {format_cost(waiting.cost_a_pair * cases)}"
    choice = judge.judge.choice
    calls = f"Up to {count(2 * cases, 'call')} to {choice.name}: {cost}."
    st.caption(escape(f"{calls} {sent_to([('judge', choice)])}"))
    if authors := view.study.written_by(choice.name, [view.findings.baseline, variant]):
        st.caption(
            f"This model also wrote the answers of {escape(' and '.join(authors))}. "
            "Models tend to favour their own, so another would be a fairer judge."
        )
    baseline, goal = view.findings.baseline, waiting.decided + cases

    def start() -> None:
        pairwise_job(view.study, baseline, variant, judge, goal, limits).start()
        form.discard("Cases")

    form.action("Judge in both orders", start, on=waiting.decided, keep=True)


def _show_pairs(project: Project, result: HeadToHead) -> None:
    groups = {
        f"{result.variant} won": [p for p in result.pairs if p.outcome == "variant"],
        f"{result.baseline} won": [p for p in result.pairs if p.outcome == "baseline"],
        "Flipped": [p for p in result.pairs if p.flipped],
        "Tied": [p for p in result.pairs if p.picks == ("tie", "tie")],
        "No choice": [p for p in result.pairs if p.outcome is None],
    }
    titles = {name: f"{escape(name)} ({len(pairs):,})" for name, pairs in groups.items() if pairs}
    chosen = pick_group("Read the judge's reasons", "pairs", titles)
    if chosen is None:
        return
    holder = st.container()
    offset = pager(len(groups[chosen]), _PAGE_SIZE, "pairs-page")
    for pair in groups[chosen][offset : offset + _PAGE_SIZE]:
        with holder.container(border=True):
            _show_pair(project, pair, (result.baseline, result.variant))


def _show_pair(project: Project, pair: JudgedPair, names: tuple[str, str]) -> None:
    runs = load_runs(project, [pair.baseline_run_id, pair.variant_run_id], with_calls=False)
    st.markdown(f"**{escape(shorten(runs[0].question, 400))}**")
    picks = {"baseline": f"chose {names[0]}", "variant": f"chose {names[1]}", "tie": "saw a tie"}
    columns = st.columns(2, gap="medium")
    for column, name, run, pick, reason in zip(
        columns, names, runs, pair.picks, pair.reasons, strict=True
    ):
        with column.container(gap="xsmall"):
            st.markdown(f"**{escape(name)}**")
            show_text(run.answer)
            if reason != IDENTICAL:
                outcome = picks[pick] if pick else "made no choice"
                reason = f"With this one first, the judge {outcome}. {reason}"
            st.caption(escape(reason))
            run_link(run.run_id)
