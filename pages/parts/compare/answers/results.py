"""One eval: its pass rates first, then each scorer, then each case."""

import re
from functools import partial

import streamlit as st

from parts.compare.answers.grid import open_clicked_run, show_grid
from parts.compare.answers.rescore import show_rescore
from parts.compare.listing import describe, status_badge
from parts.compare.status import go_to_verdict, show_problems, show_unfinished
from parts.shared.download import download_button
from parts.shared.navigation import go_to, page_link
from parts.shared.progress import watch_job
from parts.shared.text import (
    count,
    escape,
    format_cost,
    format_percent,
    format_seconds,
    shorten,
    show_warnings,
)
from redraft.core.project import Project
from redraft.evals.export import write_results_csv, write_results_xlsx
from redraft.evals.queries.definition import load_eval
from redraft.evals.queries.results import self_judged
from redraft.evals.results import (
    EvalResults,
    ScorerResult,
    VariantResult,
    current_status,
    early_stop_notes,
    format_rate,
    job_key,
    load_results,
)
from redraft.scorers.checks import CASE_CHECKS
from redraft.scorers.judges.rubric import EXPECTED_BEHAVIOUR

_CARDS_A_ROW = 3
_TITLES = {CASE_CHECKS: "The cases' own checks", EXPECTED_BEHAVIOUR: "Expected behaviour"}


def show_eval(project: Project, eval_id: str) -> None:
    record = load_eval(project, eval_id)
    status = current_status(project, record)
    with st.container(gap=None):
        st.subheader(escape(record.name), anchor=False)
        st.caption(f"{status_badge(record, status)} &nbsp; {escape(describe(record))}")
    if status == "running":
        watch_job(project, job_key(record.eval_id))
        return
    results = load_results(project, record.eval_id)
    if results.status == "running":
        st.rerun()
    go_to_verdict(results)
    show_unfinished(results)
    if not any(variant.runs for variant in results.variants):
        return
    _show_cards(results)
    show_warnings(early_stop_notes(results))
    _show_next_step(results)
    show_problems(results)
    if record.scorers:
        _show_scorers(results)
    rescoring = st.container()
    show_grid(project, record)
    with rescoring:
        # Outside the read, as listing an endpoint's models can take a while.
        show_rescore(results)
    open_clicked_run(project)


def _show_cards(results: EvalResults) -> None:
    variants = results.variants
    across = min(max(len(variants), 2), _CARDS_A_ROW) if len(variants) != 4 else 4
    for first in range(0, len(variants), across):
        for column, variant in zip(
            st.columns(across), variants[first : first + across], strict=False
        ):
            with column.container(border=True, gap="xxsmall", height="stretch"):
                _show_card(variant)


def _show_card(variant: VariantResult) -> None:
    label = f"**{escape(variant.name)}**"
    if variant.interval is None or not variant.passed + variant.failed:
        st.metric(label, count(variant.runs - variant.errors, "answer"))
        counts = ["None passed or failed", count(variant.errors, "error")]
    else:
        st.metric(label, f"{format_percent(variant.pass_rate)} pass")
        low, high = map(format_percent, variant.interval)
        st.markdown(f"95% interval {low} to {high}")
        counts = [
            f"{variant.passed:,} passed",
            f"{variant.failed:,} failed",
            f"{variant.unscored:,} unscored",
            count(variant.errors, "error"),
        ]
    effort = f"Cost {format_cost(variant.cost)}"
    if variant.median_seconds is not None:
        effort += f" · typically {format_seconds(variant.median_seconds)} a run"
    st.caption("  \n".join(map(escape, filter(None, [" · ".join(counts), effort]))))


def _show_next_step(results: EvalResults) -> None:
    record = results.eval
    several = len(record.variants) > 1
    stem = re.sub(r"[^\w.-]+", "-", f"{record.name}-results")
    with st.container(horizontal=True, vertical_alignment="center"):
        if record.scorers:
            label = "Compare: is the difference real?" if several else "Open in Compare"
            kind = "primary" if results.status == "finished" else "secondary"
            if st.button(label, type=kind, icon=":material/compare_arrows:"):  # type: ignore[arg-type]
                go_to("compare", eval=record.eval_id)
        download_button(
            results.project, "CSV", partial(write_results_csv, results=results), f"{stem}.csv"
        )
        download_button(
            results.project, "Excel", partial(write_results_xlsx, results=results), f"{stem}.xlsx"
        )
        if record.suite_version:
            _link_to_run_again(results)
    if results.calls:
        st.caption(escape(results.spend_sentence))


def _link_to_run_again(results: EvalResults) -> None:
    scores = results.variants[0].scores
    page_link(
        "evals",
        "Change and run again",
        suite=results.eval.suite,
        variant=results.eval.variants,
        judge=[name for name, each in scores.items() if each.kind == "judge"],
        check=[name for name, each in scores.items() if each.kind == "check"],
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
        page_link("review", "Check the judge", eval=results.eval_id, judge=next(iter(judges)))


def _format_mean(result: ScorerResult) -> str:
    if result.mean is None:
        return "–"
    if result.kind == "check":
        return f"{result.mean:.2f}"
    interval = result.mean_interval
    spread = f" ({interval.low:.2f} to {interval.high:.2f})" if interval else ""
    return f"{result.mean:.2f}{' of 5' if result.kind == 'judge' else ''}{spread}"
