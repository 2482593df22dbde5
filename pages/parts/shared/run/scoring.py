"""Scoring a selection of runs now, and new runs from now on."""

from dataclasses import replace
from functools import partial

import streamlit as st

from parts.shared.actions import action
from parts.shared.form import Form
from parts.shared.limits import choose_limits
from parts.shared.models import show_model_notice
from parts.shared.navigation import log_query, page_button
from parts.shared.progress import show_judging
from parts.shared.scorers import choose_scorers, judges_in_use
from parts.shared.text import count, escape, show_error, show_warnings
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.evals.in_place import JOB_KEY, Scoring
from redraft.insights.rules import delete_rule, list_rules, rule_status, save_rule
from redraft.jobs.background import state_of
from redraft.runs.selection import Selection


def show_scoring(project: Project, wanted: Selection) -> None:
    if state := state_of(project, JOB_KEY):
        show_judging(
            project,
            JOB_KEY,
            state,
            lambda limits: Scoring.from_order(project, state.order).job(limits),
        )
        return
    form = Form("score runs")
    top = st.container()
    chosen = choose_scorers(project, form, judges_in_use(project, wanted))
    show_model_notice(role="judge")
    sample = form.optional_number(
        "Only a random sample of", step=1, least=1, placeholder="All of them", width=260
    )
    with st.expander("Speed and spend cap", type="compact"):
        limits = choose_limits(form)
    try:
        if chosen and chosen.scorers:
            scoring = Scoring.of(project, wanted, chosen.scorers, sample)
            standing = scoring.standing()
            if standing.scored:
                with top:
                    st.markdown(
                        f"**{standing.scored:,} of {count(standing.runs, 'answered run')} scored.**"
                    )
                    page_button(
                        "insights", "See what the scores say", "monitoring", **_in_insights(wanted)
                    )
            if standing.lacking:
                st.markdown(
                    escape(
                        f"First drafts and delivered answers: {scoring.estimate(standing).sentence}"
                    )
                )
                label = f"Score {count(len(standing.lacking), 'run')}"
                form.action(
                    label, lambda: scoring.job(limits).start(), keep=True, on=wanted, type="primary"
                )
            elif unscored := standing.runs - standing.scored:
                st.caption(f"{count(unscored, 'run')} could not be scored. Open one to see why.")
            _offer_rule(project, wanted, scoring)
    except RedraftError as error:
        show_error(error)
    _show_rules(project)


def _in_insights(wanted: Selection) -> dict[str, object]:
    query = log_query(wanted)
    kept = {
        name: query.get(name) for name in ("variant", "model", "source", "import", "since", "until")
    }
    return kept | {"days": "chosen" if wanted.since or wanted.until else "all"}


def _offer_rule(project: Project, wanted: Selection, scoring: Scoring) -> None:
    form = Form("standing rule")
    # Imports are old, so a rule that was made from one is for the traffic that follows it.
    new = replace(wanted, source=None if wanted.source in ("import", "eval") else wanted.source)
    with st.expander("Keep scoring new runs", type="compact"):
        with st.container(horizontal=True):
            share = form.number("Share of runs (%)", 10.0, above=0, most=100)
            cap = form.number("Cap for a day ($)", 1.0, above=0)
            suite = form.text("Save failures in the suite", placeholder="None")
        st.caption("A rule keeps only the variant and source filters. It works while the app runs.")
        form.action(
            "Save the rule",
            lambda: save_rule(project, new, scoring.scorers, share / 100, cap, suite or None),
            on=[new.variants, new.source, [each.version for each in scoring.scorers]],
            done="The rule is in force.",
        )


def _show_rules(project: Project) -> None:
    for rule in list_rules(project):
        sentence, notice = rule_status(project, rule)
        with st.container(
            horizontal=True, vertical_alignment="center", key=f"rd-row-{rule.name[-8:]}"
        ):
            st.markdown(escape(sentence), width="stretch")
            action(
                "End this rule", partial(delete_rule, project, rule.name), on=rule, type="tertiary"
            )
        show_warnings(filter(None, [notice]))
