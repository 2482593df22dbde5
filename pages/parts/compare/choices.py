"""What Compare is looking at. The choices live in the address, so a comparison can be linked to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import streamlit as st

from parts.shared.charts import variant_colours
from parts.shared.download import download_button
from parts.shared.text import count, distinct, format_when, shorten
from redraft.comparisons.measure import Measure
from redraft.comparisons.queries import evals_sharing_cases, results_stamp
from redraft.comparisons.study import Study, open_study
from redraft.comparisons.verdicts import Findings
from redraft.core.project import Project
from redraft.core.records import fingerprint
from redraft.evals.queries.definition import Eval, UnknownEval, list_evals, load_eval

T = TypeVar("T")

_MOST_EVALS = 500
_DEPENDENTS = {
    "eval": ("with", "baseline", "variant", "measure"),
    "with": ("baseline", "variant", "measure"),
    "baseline": ("variant",),
}


@dataclass(frozen=True)
class View:
    study: Study
    measure: Measure
    findings: Findings
    colours: dict[str, str]

    def key(self, *parts: object) -> str:
        """A widget's key, which starts afresh when other evals are chosen."""
        return f"compare-{fingerprint([[each.eval_id for each in self.study.evals], *parts])}"

    @property
    def first_tab(self) -> str | None:
        (side, *others) = self.study.sides.values()
        return "Did reflection help?" if side.revises and not others else None


def choose(project: Project) -> View:
    evals = {each.eval_id: each for each in list_evals(project, _MOST_EVALS)}
    if (linked := st.query_params.get("eval")) and linked not in evals:
        try:
            evals[linked] = load_eval(project, linked)
        except UnknownEval:
            st.warning("The eval in this link no longer exists, so the newest is shown.")
            st.query_params.clear()

    labels = distinct({key: _describe(each) for key, each in evals.items()})
    which, on, against = st.columns([2, 1.2, 1])
    with which:
        eval_id = _one("Eval", "eval", list(evals), labels.__getitem__)
    st.query_params["eval"] = eval_id
    # The second row is left out where it has nothing to offer, which lifts the verdict.
    more = st.container(horizontal=True)
    shared = evals_sharing_cases(project, eval_id)
    others = []
    if related := [each for each in evals if each in shared]:
        with more:
            others = _several(
                "Add evals on the same cases",
                "with",
                related,
                default=[],
                format_func=lambda each: f"{labels[each]} · {count(shared[each], 'case')} shared",
                placeholder="None added",
            )
    study = open_study(project, [eval_id, *others])

    measures = _named(study.measures)
    with on:
        measure = measures[_one("Compare on", "measure", list(measures))]
    with against:
        baseline = _one("Baseline", "baseline", list(study.sides))
    variants = rest = [label for label in study.sides if label != baseline]
    if len(rest) > 1:
        with more:
            variants = _several(
                "Variants", "variant", rest, default=rest, placeholder="All the others"
            )
    findings = remembered(project, "findings", study.compare, measure, baseline, variants or rest)
    return View(study, measure, findings, variant_colours(study.sides))


def remembered(project: Project, name: str, method: Callable[..., T], *arguments: object) -> T:
    """A method of a study, called again only if it or history has changed: paging stays quick."""
    # A bound method's repr holds that of its study.
    asked = repr((method, arguments, results_stamp(project)))
    kept = st.session_state.get(f"compare-kept-{name}")
    if kept is None or kept[0] != asked:
        kept = st.session_state[f"compare-kept-{name}"] = asked, method(*arguments)
    return kept[1]


def show_report_button(project: Project, view: View) -> None:
    split_by = st.session_state.get(view.key("split"))

    def write(path: Path) -> None:
        from redraft.comparisons.report import comparison_report

        html = comparison_report(
            project,
            view.findings,
            view.study,
            view.measure,
            colours=view.colours,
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


def _one(label: str, name: str, options: list[str], describe: Callable[[str], str] = str) -> str:
    linked = st.query_params.get(name)
    value = linked if linked in options else options[0]
    return st.selectbox(label, options, format_func=describe, **_linked(name, value, options))


def _several(
    label: str, name: str, options: list[str], *, default: list[str], **look: Any
) -> list[str]:
    linked = [each for each in dict.fromkeys(st.query_params.get_all(name)) if each in options]
    return st.multiselect(label, options, **_linked(name, linked or default, options), **look)


def _linked(name: str, value: str | list[str], options: list[str]) -> dict[str, Any]:
    """Widget arguments that keep it in step with a query parameter."""
    key = f"compare-{name}-{fingerprint(options)}"
    st.session_state[key] = value

    def write_to_address() -> None:
        for stale in _DEPENDENTS.get(name, ()):
            st.query_params.pop(stale, None)
        st.query_params[name] = st.session_state[key]

    return {"key": key, "on_change": write_to_address}
