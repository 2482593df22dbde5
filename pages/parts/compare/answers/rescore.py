"""Scoring an eval's stored answers again."""

from dataclasses import replace
from functools import partial

import streamlit as st

from parts.compare.status import begin
from parts.shared.actions import action
from parts.shared.form import Form
from parts.shared.limits import choose_limits
from parts.shared.scorers import choose_scorers
from parts.shared.text import escape, show_error, show_warnings
from redraft.core.errors import RedraftError
from redraft.core.wording import joined
from redraft.evals.estimate import estimate_scoring
from redraft.evals.queries.definition import drop_scorer, imported_without_answers, load_options
from redraft.evals.queries.results import count_answers
from redraft.evals.results import EvalResults
from redraft.evals.runner import Sitting
from redraft.evals.setup import check_scorers, pin_for_rescoring
from redraft.jobs.pacing import Limits
from redraft.library.queries.suites import suite_info
from redraft.scorers.checks import CASE_CHECKS
from redraft.scorers.judges.rubric import EXPECTED_BEHAVIOUR
from redraft.scorers.scoring import Scorer


def show_rescore(results: EvalResults) -> None:
    record = results.eval
    label = "Score these answers again" if record.scorers else "Score these answers"
    if blank := imported_without_answers(results.project, record.eval_id):
        st.caption(escape(f"No answers were imported for {joined(blank)}, so none can be scored."))
        return
    form, key = Form("score", record.eval_id), f"rescore:{record.eval_id}:{len(record.scorers)}"
    section = st.expander(label, form.edited or not record.scorers, key=key, on_change="rerun")
    if not section.open:
        return
    with section:
        st.caption("The stored answers are used, so only judges make calls.")
        chosen = choose_scorers(results.project, form)
        if chosen and chosen.scorers:
            _offer_to_score(form, results, chosen.scorers)
        if record.scorers:
            st.divider()
            _offer_to_drop(results)


def _offer_to_score(form: Form, results: EvalResults, scorers: list[Scorer]) -> None:
    record = results.eval
    suite = suite_info(results.project, record.suite_id) if record.suite_id else None
    try:
        warnings = (
            check_scorers(results.project, scorers, replace(suite, name=record.suite or ""))
            if suite
            else []
        )
        scorers, shared = pin_for_rescoring(results.project, scorers, record.eval_id)
    except RedraftError as error:
        show_error(error)
        return
    warnings += shared
    current = results.variants[0].scores
    warnings += [
        f"This is another version of {scorer.name}. Its scores will take the place of the old "
        "ones in these results, which stay in history."
        for scorer in scorers
        if scorer.name in current and current[scorer.name].version != scorer.version
    ]
    show_warnings(warnings)
    runs = sum(variant.runs - variant.errors for variant in results.variants)
    st.markdown(
        escape(
            estimate_scoring(
                scorers, runs, count_answers(results.project, record.eval_id), suite
            ).sentence
        )
    )
    with st.expander("Speed and spend cap", type="compact"):
        limits = choose_limits(form, Limits(**load_options(results.project, record.eval_id)))
    score = partial(begin, results.project, Sitting(record.eval_id, "scores", limits, scorers))
    form.action("Score", score, on=warnings, icon=":material/play_arrow:")


def _offer_to_drop(results: EvalResults) -> None:
    """Only a scorer that can be added back: the others came with the cases or the import."""
    scores = results.variants[0].scores
    names = [
        name
        for name, each in scores.items()
        if each.kind != "imported" and name not in (CASE_CHECKS, EXPECTED_BEHAVIOUR)
    ]
    if not names:
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox("Stop counting a scorer. Its scores are kept.", names, None, width=360)
        drop = partial(drop_scorer, results.project, results.eval_id, name or "")
        action("Remove", drop, on=[results.eval_id, name], disabled=name is None)
