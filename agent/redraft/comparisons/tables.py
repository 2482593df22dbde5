"""A comparison's figures as rows of text, and its method in words."""

import math
from collections.abc import Sequence

from redraft import store
from redraft.comparisons.breakdown import Slice
from redraft.comparisons.critics import Duel
from redraft.comparisons.queries import side_costs
from redraft.comparisons.reflection.analysis import Reflection, flow_labels
from redraft.comparisons.study import Study
from redraft.comparisons.verdicts import Findings
from redraft.core.wording import format_cost
from redraft.render.notebook import TextTable
from redraft.stats.intervals import Interval
from redraft.stats.paired import FEWEST_CASES, Comparison
from redraft.stats.wording import (
    METHOD_NAMES,
    Unit,
    format_diff,
    format_interval,
    format_p,
    format_value,
    verdict_word,
)


def verdict_label(result: Comparison, unit: Unit) -> str:
    if result.verdict != "inconclusive":
        return verdict_word(result, unit).capitalize()
    if result.n < FEWEST_CASES and not result.withheld:
        return "Too few cases"
    return "No verdict" if result.withheld else "No clear difference"


def comparison_table(findings: Findings) -> TextTable:
    unit = findings.metric.unit
    columns = ["Variant", "Paired cases", _difference_title(unit), "95% interval"]
    rows = [
        [
            each.variant,
            *_difference(each.comparison, unit),
            *map(format_p, (each.comparison.p_value, each.comparison.p_adjusted)),
            verdict_label(each.comparison, unit),
        ]
        for each in findings.contrasts
    ]
    return [*columns, "p", "Adjusted p", "Verdict"], rows


def ranking_table(findings: Findings) -> TextTable:
    """Every variant, by how far it is ahead of the baseline on the cases that they share."""
    unit, sign = findings.metric.unit, 1 if findings.metric.lower_is_better else -1
    results = {each.variant: each.comparison for each in findings.contrasts}

    def place(name: str) -> float:
        diff = results[name].diff if name in results else 0.0
        return math.inf if diff is None else sign * diff

    def row(name: str) -> list[str]:
        own = findings.summaries[name]
        level = format_value(own.mean, unit) + f" ({_range(own.interval, unit)})" * bool(
            own.interval
        )
        if name not in results:
            return [name, "Baseline", level, "", f"{len(own.values):,}"]
        cases, diff, interval = _difference(result := results[name], unit)
        gap = diff + f" ({interval})" * bool(result.interval)
        return [name, verdict_label(result, unit), level, gap, cases]

    level = "Rate" if unit == "rate" else "Mean"
    columns = ["Variant", "Verdict", level, _difference_title(unit), "Cases"]
    return columns, [row(name) for name in sorted(findings.summaries, key=place)]


def variant_table(findings: Findings) -> TextTable:
    """Each variant on all of its own scored cases."""
    unit = findings.metric.unit
    rows = [
        [name, format_value(each.mean, unit), _range(each.interval, unit)]
        + [f"{number:,}" for number in (len(each.values), each.errors, each.unscored)]
        for name, each in findings.summaries.items()
    ]
    mean = "Rate" if unit == "rate" else "Mean"
    return ["Variant", mean, "95% interval", "Scored cases", "Errors", "Unscored"], rows


def cost_table(study: Study, findings: Findings) -> TextTable:
    with store.read(study.project):
        totals = {name: side_costs(study.project, study.sides[name]) for name in findings.summaries}

    def add(amounts: Sequence[float | None]) -> float | None:
        return None if None in amounts else sum(amount or 0 for amount in amounts)

    amounts = {
        name: [
            each["answers"],
            each["judges"],
            add([each["answers"], each["judges"]]),
            each["spent"],
        ]
        for name, each in totals.items()
    }
    rows = [
        [name, _dollars(findings.summaries[name].cost), *map(format_cost, own)]
        for name, own in amounts.items()
    ]
    if len(rows) > 1:
        sums = map(add, zip(*amounts.values(), strict=True))
        rows.append(["All variants", "", *map(format_cost, sums)])
    return ["Variant", "Cost a run", "All answers", "Judges", "Total", "Spend"], rows


COST_NOTE = (
    "Costs count a cached reply at its original price. Spend is the money that went out. A cost "
    "is unknown when a model has no price; prices can be added in Settings."
)


def breakdown_table(slices: Sequence[Slice], unit: Unit) -> TextTable:
    rows = [
        [
            each.group,
            each.variant,
            *_difference(each.comparison, unit),
            verdict_label(each.comparison, unit),
        ]
        for each in slices
        if each.comparison
    ]
    columns = ["Group", "Variant", "Paired cases", _difference_title(unit), "95% interval"]
    return [*columns, "Verdict"], rows


def what_if_table(reflection: Reflection) -> TextTable:
    found, unit = reflection.what_if, reflection.findings.metric.unit
    rows = [
        [
            "; ".join(each.title for each in alike[:2])
            + f"; {len(alike) - 2} more" * (len(alike) > 2),
            format_value(alike[0].mean, unit),
            _range(alike[0].interval, unit),
            _dollars(alike[0].cost),
            format_value(alike[0].tokens, "tokens"),
        ]
        for alike in found.alike(found.points)
    ]
    return ["Setting", "Delivered", "95% interval", "Cost a run", "Tokens a run"], rows


def causes_table(reflection: Reflection) -> TextTable:
    labels = flow_labels(reflection.has_pass_mark)
    rows = [
        [each.name, *(f"{n:,}" for n in (each.revisions, len(each.fixed), len(each.broken)))]
        for each in reflection.causes
    ]
    return ["Kind of issue", "Revisions that it caused", labels["fixed"], labels["broken"]], rows


CAUSES_NOTE = (
    "An answer counts under each major issue of the critique that led to its change. These are "
    "counts, not tests: take a gap as a lead for the next critic to try."
)


def duel_table(duel: Duel) -> TextTable:
    rows = []
    for title, unit, result in duel.results.values():
        cases, diff, interval = _difference(result, unit)
        means = [format_value(each, unit) for each in (result.baseline_mean, result.variant_mean)]
        gap = diff + " points" * (unit == "rate" and result.n > 0)
        gap += f" ({interval})" * bool(result.interval)
        rows.append([title, verdict_label(result, unit), *means, gap, cases])
    return ["", "Verdict", duel.baseline, duel.variant, "Difference (95% interval)", "Cases"], rows


def method_paragraph(findings: Findings) -> str:
    used = dict.fromkeys(METHOD_NAMES[c.comparison.method] for c in findings.contrasts)
    tests = ", and the ".join(name for name in used if name != METHOD_NAMES["none"])
    holm = ""
    if (family := max((c.comparison.family for c in findings.contrasts), default=1)) > 1:
        holm = f" after Holm's correction for {family} comparisons"
    return (
        "Variants are compared on the same cases, pair by pair. Repeats are averaged within a "
        "case, as are cases that send the model the same text. A variant's own errors count as not "
        "passing. Other missing scores are left out, and a winner must still win with all of them "
        "set against it. "
        f"{f'These results use the {tests}. ' if tests else ''}A variant is called better "
        f"or worse only when its two-sided p-value is below 0.05{holm}. Otherwise there is no "
        "clear difference, which is not proof that there is none, and the 95% interval is widened "
        "to reach zero if it doesn't already. Results hold for cases like these, as graded by "
        "these scorers."
    )


def _difference_title(unit: Unit) -> str:
    return {"rate": "Difference (points)", "seconds": "Difference (s)"}.get(unit, "Difference")


def _difference(result: Comparison, unit: Unit) -> list[str]:
    interval = format_interval(result.ci_low, result.ci_high, unit)
    return [f"{result.n:,}", format_diff(result.diff, unit), interval]


def _dollars(a_run: float | None) -> str:
    """A run can cost a small fraction of a cent, and the comparison needs those digits."""
    return "unknown" if a_run is None else format_value(a_run, "dollars")


def _range(interval: Interval | None, unit: Unit) -> str:
    return " to ".join(format_value(end, unit) for end in interval) if interval else "–"
