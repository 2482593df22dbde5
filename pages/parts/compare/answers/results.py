"""The Answers tab: each variant's totals, each case, and each scorer."""

import re
from functools import partial

import streamlit as st

from parts.compare.answers.grid import open_clicked_run, show_grid
from parts.compare.answers.rescore import show_rescore
from parts.compare.answers.side_by_side import show_side_by_side
from parts.compare.choices import View
from parts.shared.address import pick_view
from parts.shared.download import download_button
from parts.shared.navigation import page_link
from parts.shared.text import (
    escape,
    format_cost,
    format_seconds,
    shorten,
    show_warnings,
)
from parts.shared.verdicts import show_table
from redraft.evals.export import write_results_csv, write_results_xlsx
from redraft.evals.queries.results import self_judged
from redraft.evals.results import (
    EvalResults,
    ScorerResult,
    VariantResult,
    early_stop_notes,
    format_rate,
)
from redraft.render.notebook import TextTable
from redraft.scorers.checks import CASE_CHECKS
from redraft.scorers.judges.rubric import EXPECTED_BEHAVIOUR
from redraft.stats.paired import FEWEST_CASES
from redraft.stats.wording import format_value

_TITLES = {CASE_CHECKS: "The cases' own checks", EXPECTED_BEHAVIOUR: "Expected behaviour"}


def show_answers(view: View, results: EvalResults) -> None:
    if view.findings.contrasts:
        views = {"cases": "Every case", "pairs": "Side by side"}
        if pick_view("View", "view", views, clears=["cases"]) == "pairs":
            show_side_by_side(results.project, view)
            return
    record = results.eval
    if record.scorers and record.cases < FEWEST_CASES:
        st.info(f"A verdict takes at least {FEWEST_CASES} cases, so read the answers themselves.")
    show_table(_totals(results), view.colours)
    show_warnings(early_stop_notes(results))
    if results.calls:
        st.caption(escape(results.spend_sentence))
    show_rescore(results)
    show_grid(results.project, record)
    if record.scorers:
        _show_scorers(results)
    _show_downloads(results)
    open_clicked_run(results.project)


def _means(results: EvalResults) -> TextTable:
    """For scores that have no pass mark."""
    names = results.eval.scorers
    rows = [
        [
            each.name,
            *(format_value(each.scores[name].mean) for name in names),
            f"{each.runs:,}",
            f"{each.errors:,}",
            format_cost(each.cost),
            format_seconds(each.median_seconds),
        ]
        for each in results.variants
    ]
    return [
        "Variant",
        *(f"Mean {name}" for name in names),
        "Runs",
        "Errors",
        "Cost",
        "Typical time",
    ], rows


def _totals(results: EvalResults) -> TextTable:
    if results.eval.scorers and all(each.pass_rate is None for each in results.variants):
        return _means(results)

    def row(each: VariantResult) -> list[str]:
        decided = each.interval and each.passed + each.failed
        counts = (each.passed, each.failed, each.unscored, each.errors)
        return [
            each.name,
            format_rate(each.pass_rate, each.interval) if decided else "–",
            *(f"{number:,}" for number in counts),
            format_cost(each.cost),
            format_seconds(each.median_seconds),
        ]

    columns = ["Variant", "Pass rate (95% interval)", "Passed", "Failed", "Unscored", "Errors"]
    ranked = sorted(results.variants, key=lambda each: -(each.pass_rate or 0))
    return [*columns, "Cost", "Typical time"], [row(each) for each in ranked]


def _show_downloads(results: EvalResults) -> None:
    stem = re.sub(r"[^\w.-]+", "-", f"{results.eval.name}-results")
    with st.container(horizontal=True):
        for label, write, suffix in (
            ("CSV", write_results_csv, "csv"),
            ("Excel", write_results_xlsx, "xlsx"),
        ):
            download_button(
                results.project, label, partial(write, results=results), f"{stem}.{suffix}"
            )


def _show_scorers(results: EvalResults) -> None:
    st.subheader("By scorer", anchor=False)
    st.caption("A run passes when all its scorers pass. Brackets hold 95% intervals.")
    rows = [
        {
            "Scorer": _TITLES.get(name, shorten(name, 60)),
            "Variant": variant.name,
            "Pass rate": format_rate(each.pass_rate, each.interval),
            "Mean score": _format_mean(each),
            "Scored": each.scored,
            "Unscored": each.unscored,
        }
        for name in results.variants[0].scores
        for variant in results.variants
        for each in [variant.scores[name]]
    ]
    st.dataframe(rows, hide_index=True, height="content")
    judges = {n: each for n, each in results.variants[0].scores.items() if each.kind == "judge"}
    if not judges:
        return
    models = sorted({each.version.rpartition("/")[0] for each in judges.values()})
    note = f"Judged by {', '.join(models)}."
    if self_judged(results.project, results.eval_id):
        note += " That model also wrote answers here, and models tend to favour their own."
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(escape(note))
        page_link(
            "judges",
            "Check the judge",
            tab="review",
            eval=results.eval_id,
            judge=next(iter(judges)),
        )


def _format_mean(result: ScorerResult) -> str:
    if result.mean is None:
        return "–"
    if result.kind == "check":
        return f"{result.mean:.2f}"
    interval = result.mean_interval
    spread = f" ({interval.low:.2f} to {interval.high:.2f})" if interval else ""
    return f"{result.mean:.2f}{' of 5' if result.kind == 'judge' else ''}{spread}"
