"""Did reflection help? First drafts against delivered answers, for a variant that revises."""

from dataclasses import replace

import streamlit as st

from parts.compare.choices import View
from parts.compare.reflection.critics import show_duels, show_mistakes
from parts.compare.reflection.flows import show_flows
from parts.compare.reflection.what_if import show_what_if
from parts.shared.address import pick
from parts.shared.findings import worked_out
from parts.shared.judge_trust import show_judge_trust
from parts.shared.navigation import empty_state
from parts.shared.retrial import show_retrial
from parts.shared.text import escape
from parts.shared.verdicts import verdict_card
from redraft.comparisons.critics import compare_critics
from redraft.comparisons.reflection.analysis import (
    Reflection,
)
from redraft.comparisons.trust import reflection_trust
from redraft.core.project import Project
from redraft.runs.selection import Selection


def show_reflection(project: Project, view: View) -> None:
    sides = view.study.sides
    revising = [label for label, side in sides.items() if side.revises]
    if not revising:
        _offer_critic(project, view)
        return
    if not view.measure.scorers:
        st.info("Reflection is measured by a scorer. Choose one under “Compare on”.")
        return
    labels = list(view.findings.summaries)
    if duels := worked_out(project, compare_critics, view.study, view.measure, labels):
        show_duels(duels)
    variant = revising[0]
    if len(revising) > 1:
        variant = pick("Variant", "of", revising, clears=["flow"], width=320)
    show_reflection_of(project, view, variant)


def show_reflection_of(project: Project, view: View, variant: str) -> None:
    reflection = worked_out(project, view.study.reflection, view.measure, variant)
    _show_verdict(view, reflection)
    if reflection.runs:
        show_flows(project, view, reflection)
        show_mistakes(reflection)
    _offer_retrial(project, view, variant)
    if reflection.runs:
        show_what_if(project, view, reflection)


def _offer_retrial(project: Project, view: View, label: str) -> None:
    if (side := view.study.sides[label]).has_answers:
        show_retrial(project, side.wanted or Selection(eval=side.eval_id, variant=side.variant))


def _offer_critic(project: Project, view: View) -> None:
    """For the variant that did best: against itself with a critic, or critics on its drafts."""
    findings = view.findings
    leader = next((e.variant for e in findings.ranked if e.comparison.verdict == "better"), None)
    label = leader or findings.baseline
    title = "No variant here revises its answers"
    text = "Add a critic, to see which answers it fixes and which it breaks."
    record, reference = view.study.evals[0], view.study.reference(label)
    if reference and record.suite_version:
        again = {"again": record.eval_id, "variant": reference, "new": 1, "critic": 1}
        empty_state(title, text, "compare", f"Try {escape(label)} with a critic", **again)
    elif view.study.sides[label].has_answers:
        empty_state(title, text)
    else:
        empty_state(title, text, "compare", "Run an eval", new=1, critic=1)
    _offer_retrial(project, view, label)


def _show_verdict(view: View, reflection: Reflection) -> None:
    graders = ", ".join(view.measure.scorer_names)
    with verdict_card(
        reflection.comparison.verdict,
        reflection.sentence,
        f"{reflection.basis} Graded by {graders}, never by the critic.",
        reflection.warnings,
        lead=reflection.tally,
    ):
        for note in reflection_trust(view.study, view.measure, reflection.variant):
            said = note.corrected in reflection.sentence
            show_judge_trust(replace(note, corrected="") if said else note)
