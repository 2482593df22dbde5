"""Two variants side by side: what differs in them, and the cases where they disagree most."""

import streamlit as st

from parts.compare.answers.pairwise import show_pairwise
from parts.compare.choices import View
from parts.compare.verdicts import show_nothing_to_compare
from parts.shared.address import pager, pick, pick_view
from parts.shared.diff import show_diff
from parts.shared.navigation import run_link
from parts.shared.text import count, escape, shorten, show_text
from parts.shared.verdicts import show_table
from redraft.comparisons.examples import Answer, definition_changes, side_by_side
from redraft.comparisons.verdicts import disagreements, length_warning
from redraft.core.project import Project

_PAGE_SIZE = 4
_LONG_ANSWER, _ANSWER_HEIGHT = 900, 300


def show_side_by_side(project: Project, view: View) -> None:
    baseline = view.findings.baseline
    names = [each.variant for each in view.findings.ranked]
    if not names:
        show_nothing_to_compare()
        return
    variant = names[0]
    if len(names) > 1:
        label = f"Hold {escape(baseline)} against"
        variant = pick(label, "against", names, width=320)
    _show_changes(view, variant)
    _show_disagreements(project, view, variant)
    if all(view.study.sides[name].has_answers for name in (baseline, variant)):
        show_pairwise(project, view, variant)


def _show_changes(view: View, variant: str) -> None:
    baseline = view.findings.baseline
    changes = definition_changes(view.study, baseline, variant)
    if changes is None:
        return
    prompts, settings = changes
    st.subheader(f"What changed from {escape(baseline)} to {escape(variant)}", anchor=False)
    for change in prompts:
        with st.container(border=True, gap="xsmall"):
            st.caption(change.name)
            show_diff(change.before, change.after)
    if not prompts:
        st.caption("The prompts are the same." if settings else "Their definitions are the same.")
    if settings:
        show_table((["Setting", baseline, variant], [list(change) for change in settings]))


def _show_disagreements(project: Project, view: View, variant: str) -> None:
    findings = view.findings
    result = findings.contrast(variant).comparison
    st.subheader("Where they disagree most", anchor=False)
    differing = disagreements(findings, variant)
    if differing.empty:
        st.caption(
            f"They scored the same on all {count(result.n, 'paired case')}."
            if result.n
            else "They have no scored case in common."
        )
        return
    sides = [findings.summaries[name] for name in (variant, findings.baseline)]
    if result.verdict != "inconclusive" and view.measure.scorers:
        longer = length_warning(*(sides if result.verdict == "better" else sides[::-1]))
        if longer:
            st.warning(escape(longer), icon=":material/straighten:")

    choices = {
        "all": (f"All ({len(differing):,})", differing),
        "won": (f"{escape(variant)} won ({result.wins:,})", differing[differing["gain"] > 0]),
        "lost": (
            f"{escape(findings.baseline)} won ({result.losses:,})",
            differing[differing["gain"] < 0],
        ),
    }
    shown = pick_view("Cases", "cases", {name: title for name, (title, _) in choices.items()})
    cases = choices[shown][1]
    holder = st.container()
    offset = pager(len(cases), _PAGE_SIZE)
    page = cases.iloc[offset : offset + _PAGE_SIZE]
    for pair in side_by_side(project, findings, view.measure, variant, page):
        with holder.container(border=True, gap="xsmall"):
            case = pair[0].run.case
            st.markdown(f"**{escape(shorten(pair[0].run.question, 400))}**")
            if case.expected:
                st.caption(escape(f"Expected: {shorten(case.expected, 400)}"))
            for column, answer in zip(st.columns(2, gap="medium"), pair, strict=True):
                with column.container(gap="xsmall"):
                    _show_answer(answer)


def _show_answer(answer: Answer) -> None:
    text = answer.run.answer or ""
    badge = f":{'green' if answer.won else 'red'}-badge[{escape(answer.grade)}]"
    length = f" :gray-badge[{count(len(text.split()), 'word')}]" if text else ""
    st.markdown(f"**{escape(answer.variant)}** &nbsp; {badge}{length}")
    if text:
        tall = len(text) > _LONG_ANSWER
        with st.container(height=_ANSWER_HEIGHT if tall else "content", border=False):
            show_text(text)
    if answer.reasons:
        st.caption(escape("\n".join(answer.reasons)))
    run_link(answer.run.run_id)
