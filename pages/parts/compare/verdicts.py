"""Which variant is better: one sentence, and then the evidence."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import streamlit as st

from parts.compare.choices import View
from parts.shared.address import pick
from parts.shared.judge_trust import show_judge_trust
from parts.shared.navigation import empty_state, page_link, whole_query
from parts.shared.text import escape, show_warnings
from parts.shared.verdicts import chart, show_table, verdict_card
from redraft.comparisons import charts, tables
from redraft.comparisons.breakdown import break_down
from redraft.comparisons.queries import case_cells
from redraft.comparisons.trust import trust_by_variant
from redraft.comparisons.verdicts import Contrast
from redraft.core.project import Project
from redraft.core.wording import joined
from redraft.review.calibration import JudgeNote
from redraft.stats.paired import FEWEST_CASES
from redraft.stats.wording import verdict_word

_NO_COLUMN = "(no column)"


def show_verdicts(project: Project, view: View) -> None:
    findings = view.findings
    if not view.is_scored:
        st.info("There are no scores yet, so nothing here says which answers are better.")
        page_link("compare", "Score the answers", **whole_query() | {"tab": "answers"})
    own, shared = trust_by_variant(view.study, view.measure, findings)
    if not findings.contrasts:
        show_nothing_to_compare()
    elif len(findings.contrasts) == 1:
        _show_verdict(view, findings.contrasts[0], own.get(findings.contrasts[0].variant, []))
    else:
        _show_ranking(view, own, shared)
    for line in findings.notes:
        st.caption(escape(line))
    _show_figures(view)
    if any(each.mean is not None for each in findings.summaries.values()):
        _show_charts(view)
        _show_breakdown(project, view)


def show_nothing_to_compare() -> None:
    text = "Add an eval on the same cases above, or run one with two variants."
    empty_state("There is only one variant here", text, "compare", "Run an eval", new=1)


def _show_verdict(view: View, contrast: Contrast, trust: list[JudgeNote]) -> None:
    verdict = view.findings.metric.tone(contrast.comparison)
    with verdict_card(verdict, contrast.sentence, contrast.basis, contrast.warnings):
        for note in trust:
            show_judge_trust(note)
        _offer_experiment(view, [contrast])


def _show_ranking(view: View, own: dict[str, list[JudgeNote]], shared: list[JudgeNote]) -> None:
    findings = view.findings
    with st.container(border=True, gap="xsmall"):
        st.subheader(escape(findings.headline), anchor=False)
        show_table(tables.ranking_table(findings), view.colours)
        st.caption(
            "In brackets is the 95% interval. Each is tested against the baseline alone, so the "
            "order of the others could be chance."
        )
        about: dict[str, list[str]] = {}
        for each in findings.ranked:
            withheld = [each.sentence] if each.comparison.withheld else []
            for warning in [*withheld, *each.warnings]:
                about.setdefault(warning, []).append(each.variant)
        show_warnings(
            warning if len(names) == len(findings.contrasts) else f"{joined(names)}: {warning}"
            for warning, names in about.items()
        )
        notes = [*shared, *chain(*own.values())]
        for note in {each.judge: each for each in reversed(notes)}.values():
            show_judge_trust(replace(note, corrected=""))
        for corrected in dict.fromkeys(note.corrected for note in notes if note.difference):
            st.markdown(escape(corrected))
        hopeful = [each for each in findings.ranked if each.comparison.verdict != "worse"]
        _offer_experiment(view, hopeful)


def _offer_experiment(view: View, contrasts: Sequence[Contrast]) -> None:
    """Not on so few cases that nothing is known, nor for what can't be served."""
    study = view.study
    baseline = study.reference(view.findings.baseline)
    tested = [each.variant for each in contrasts if each.comparison.n >= FEWEST_CASES]
    variants = list(filter(None, map(study.reference, tested)))
    if baseline and variants:
        page_link("experiments", "Start an experiment", baseline=baseline, variant=variants)


def _show_charts(view: View) -> None:
    findings, colours = view.findings, view.colours
    if any(each.comparison.n for each in findings.contrasts):
        left, right = st.columns(2, gap="large")
        with left:
            caption = "The line is the 95% interval. If it reaches zero, the gap could be chance."
            chart(charts.differences_chart(findings, colours), "Differences", caption)
        with right:
            chart(charts.wins_chart(findings, colours), "Wins, ties and losses")
    against_cost = charts.quality_cost_chart(findings, colours)
    if against_cost is None:
        unknown = "There is no chart of quality against cost, as these runs have no known cost."
        caption = "" if findings.metric.unit == "dollars" else unknown
        chart(charts.distribution_chart(findings, colours), "Scores", caption)
        return
    left, right = st.columns(2, gap="large")
    with left:
        chart(charts.distribution_chart(findings, colours), "Scores")
    with right:
        chart(against_cost, "Quality against cost", escape(charts.cost_caption(findings)))


def _show_breakdown(project: Project, view: View) -> None:
    findings = view.findings
    columns = view.study.columns(findings.baseline)
    usual = next((name for name, column in columns.items() if column.makes_groups), _NO_COLUMN)
    name = pick("Break down by", "by", [_NO_COLUMN, *columns], usual, width=320)
    if name == _NO_COLUMN:
        return
    slices = break_down(
        findings, case_cells(project, view.study.sides[findings.baseline], columns[name].path)
    )
    if not slices:
        return
    clear = [
        f"{each.variant} is {verdict_word(each.comparison, findings.metric.unit)} on “{each.group}”"
        for each in slices
        if each.comparison and each.comparison.verdict != "inconclusive"
    ]
    found = (
        f"Clear within a group: {'; '.join(clear)}"
        if clear
        else "No clear difference in any one group"
    )
    chart(
        charts.breakdown_chart(slices, findings.metric, view.colours),
        escape(found) if findings.contrasts and len(clear) <= 3 else "By group",
        "Verdicts allow for the number of groups, but not for the number of columns that you try. "
        "Take a gap in one group as a lead to check.",
        key="compare-chart-breakdown",
    )
    if findings.contrasts:
        with st.expander("Figures by group"):
            show_table(tables.breakdown_table(slices, findings.metric.unit))


def _show_figures(view: View) -> None:
    findings = view.findings
    with st.expander("Figures and method"):
        show_table(tables.variant_table(findings), view.colours)
        if findings.contrasts:
            show_table(tables.comparison_table(findings), view.colours)
        for each in findings.ranked if len(findings.contrasts) > 1 else []:
            st.markdown(escape(f"{each.sentence} {each.basis}"))
        st.caption(escape(tables.method_paragraph(findings)))
    cost = st.expander("Cost, with judges", key=view.key("cost"), on_change="rerun")
    if cost.open:
        with cost:
            show_table(tables.cost_table(view.study, findings))
            st.caption(tables.COST_NOTE)
