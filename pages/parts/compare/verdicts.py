"""Which variant is better: a sentence for each, and then the evidence."""

import streamlit as st

from parts.compare.choices import View
from parts.shared.judge_trust import show_judge_trust
from parts.shared.navigation import empty_state, page_link
from parts.shared.text import escape
from parts.shared.verdicts import chart, show_table, verdict_card
from redraft.comparisons import charts, tables
from redraft.comparisons.breakdown import break_down
from redraft.comparisons.queries import case_cells
from redraft.comparisons.trust import trust_by_variant
from redraft.comparisons.verdicts import Contrast
from redraft.core.project import Project
from redraft.review.calibration import JudgeNote
from redraft.stats.wording import verdict_word


def show_verdicts(project: Project, view: View) -> None:
    findings = view.findings
    if not findings.contrasts:
        show_nothing_to_compare()
    elif len(findings.contrasts) > 1:
        st.header(escape(findings.headline), anchor=False)
    own, shared = trust_by_variant(view.study, view.measure, findings)
    for contrast in findings.ranked:
        _show_verdict(view, contrast, own.get(contrast.variant, []))
    if shared:
        with st.container(border=True, gap="xsmall"):
            st.markdown("**All of these verdicts rest on a judge**")
            for note in shared:
                show_judge_trust(note)
    for line in findings.notes:
        st.caption(escape(line))
    if any(each.mean is not None for each in findings.summaries.values()):
        _show_charts(view)
        _show_breakdown(project, view)
    _show_figures(view)


def show_nothing_to_compare() -> None:
    empty_state(
        "There is only one variant here",
        "Add an eval on the same cases above, or run one with two variants.",
        "evals",
        "Run an eval",
        new=1,
    )


def _show_verdict(view: View, contrast: Contrast, trust: list[JudgeNote]) -> None:
    verdict = view.findings.metric.tone(contrast.comparison)
    with verdict_card(verdict, contrast.sentence, contrast.basis, contrast.warnings):
        for note in trust:
            show_judge_trust(note)
        if contrast.comparison.n and not all(each.imported for each in view.study.evals):
            page_link(
                "experiments",
                "Start an experiment",
                baseline=view.study.reference(view.findings.baseline),
                variant=view.study.reference(contrast.variant),
            )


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
    name = st.selectbox(
        "Break down by",
        list(columns),
        next((at for at, column in enumerate(columns.values()) if column.makes_groups), None),
        key=view.key("split"),
        placeholder="Choose a column of the suite",
        width=320,
    )
    if name is None:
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
        show_table(tables.variant_table(findings))
        if findings.contrasts:
            show_table(tables.comparison_table(findings))
        st.caption(escape(tables.method_paragraph(findings)))
    cost = st.expander("Cost, with judges", key=view.key("cost"), on_change="rerun")
    if cost.open:
        with cost:
            show_table(tables.cost_table(view.study, findings))
            st.caption(tables.COST_NOTE)
