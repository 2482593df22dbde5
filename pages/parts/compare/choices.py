"""What Compare is looking at. The choices live in the address, so a comparison can be linked to."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import streamlit as st

from parts.shared.address import pick, pick_several
from parts.shared.download import download_button
from parts.shared.findings import worked_out
from parts.shared.text import count, distinct, format_when, shorten
from redraft.comparisons.measure import Measure
from redraft.comparisons.queries import evals_sharing_cases
from redraft.comparisons.study import Study, open_study
from redraft.comparisons.verdicts import Findings
from redraft.core.project import Project
from redraft.core.records import fingerprint
from redraft.evals.queries.definition import Eval, list_evals
from redraft.runs.colours import variant_colours
from redraft.stats.paired import FEWEST_CASES

T = TypeVar("T")
_MOST_EVALS = 500


@dataclass(frozen=True)
class View:
    study: Study
    measure: Measure
    findings: Findings
    colours: dict[str, str]

    def key(self, *parts: object) -> str:
        """A widget's key, which starts afresh when other evals are chosen."""
        return f"compare-{fingerprint([repr(self.study.sides), *parts])}"

    @property
    def is_scored(self) -> bool:
        return any(measure.scorers for measure in self.study.measures)

    @property
    def first_tab(self) -> str:
        """The answers come first wherever the scores can't give a verdict."""
        side, *others = self.study.sides.values()
        cases = max(each.cases for each in self.findings.summaries.values())
        if not self.is_scored or (cases < FEWEST_CASES and side.has_answers):
            return "answers"
        return "verdict" if others else "reflection" if side.revises else "answers"


def choose(project: Project, record: Eval) -> View:
    row = st.container(horizontal=True)
    first, last = row.container(horizontal=True), row.container(horizontal=True)
    others = []
    shared = evals_sharing_cases(project, record.eval_id)
    related = list_evals(project, _MOST_EVALS) if shared else []
    if labels := distinct({e.eval_id: _describe(e) for e in related if e.eval_id in shared}):
        with last:
            others = pick_several(
                "Add evals on the same cases",
                "with",
                list(labels),
                clears=["baseline", "variant", "measure"],
                format_func=lambda each: f"{labels[each]} · {count(shared[each], 'case')} shared",
                placeholder="None added",
            )
    study = worked_out(project, open_study, project, [record.eval_id, *others])
    measures, (baseline, *rest) = _named(study.measures), study.sides
    with first:
        measure = measures[pick("Compare on", "measure", list(measures))]
        if rest:
            baseline = pick("Baseline", "baseline", list(study.sides), clears=["variant"])
    variants = [label for label in study.sides if label != baseline]
    if len(variants) > 1:
        with last:
            chosen = pick_several("Variants", "variant", variants, placeholder="All the others")
        variants = chosen or variants
    findings = worked_out(project, study.compare, measure, baseline, variants)
    return View(study, measure, findings, variant_colours(project, study.sides))


def show_report_button(project: Project, view: View) -> None:
    split_by = st.query_params.get("by")

    def write(path: Path) -> None:
        from redraft.comparisons.report import comparison_report

        html = comparison_report(
            project,
            view.findings,
            view.study,
            view.measure,
            split_by=split_by,
        )
        path.write_bytes(html.encode())

    download_button(
        project,
        "Download report",
        write,
        f"redraft-report-{view.study.evals[0].created_at:%Y-%m-%d}.html",
        type="primary",
        help="One page with the verdicts, charts, cost and examples. It opens offline and prints.",
    )


def _describe(each: Eval) -> str:
    variants = shorten(", ".join(each.variants), 60)
    return f"{shorten(each.name, 50)} · {format_when(each.created_at)} · {variants}"


def _named(measures: Sequence[Measure]) -> dict[str, Measure]:
    named: dict[str, Measure] = {}
    for each in measures:
        lower = each.metric.lower_is_better and each.scorers
        name = each.metric.name + (" (lower is better)" if lower else "")
        named[f"{name} (measured)" if name in named else name] = each
    return named
