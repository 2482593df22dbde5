"""Has a suite's pass rate fallen? Each variant's latest eval against earlier ones, by case."""

from dataclasses import dataclass

import numpy as np

from redraft.core.project import Project
from redraft.core.wording import count
from redraft.insights.queries.drift import (
    EvalPair,
    RateChange,
    SuiteEval,
    paired_pass_rates,
    suite_evals,
)
from redraft.runs.selection import Selection
from redraft.stats.paired import Comparison, adjust, compare_paired
from redraft.stats.wording import format_diff, format_interval, format_value


@dataclass(frozen=True)
class Drift:
    """`left_out` cases had no result in one of the two evals."""

    earlier: SuiteEval
    later: SuiteEval
    comparison: Comparison
    left_out: int

    @property
    def pair(self) -> EvalPair:
        return _pair(self.earlier, self.later)

    @property
    def name(self) -> str:
        return f"{self.later['variant']} on {self.later['suite']}"

    @property
    def fell(self) -> bool:
        return self.comparison.verdict == "worse"

    @property
    def finding(self) -> str:
        if not self.comparison.n:
            return "No cases or scorers in common"
        return {"worse": "Fell", "better": "Rose"}.get(self.comparison.verdict, "No clear change")

    @property
    def sentence(self) -> str:
        """For a fall."""
        result = self.comparison
        before, after = (
            f"{format_value(rate, 'rate')} on {side['ran_at'].day} {side['ran_at']:%b}"
            for rate, side in [
                (result.baseline_mean, self.earlier),
                (result.variant_mean, self.later),
            ]
        )
        return (
            f"The pass rate of {self.name} fell from {before} to {after}, a change of "
            f"{format_diff(result.diff, 'rate')} points (95% interval "
            f"{format_interval(result.ci_low, result.ci_high, 'rate')}). Of the same "
            f"{count(result.n, 'case')}, {result.losses:,} did worse and {result.wins:,} better."
        )

    @property
    def details(self) -> list[str]:
        earlier, later, lines = self.earlier, self.later, []
        if earlier["variant_hash"] != later["variant_hash"]:
            versions = earlier["version"], later["version"]
            how = f" from version {versions[0]} to {versions[1]}" if all(versions) else ""
            lines.append(f"The variant changed{how}.")
        if earlier["model"] != later["model"]:
            lines.append(f"The model changed from {earlier['model']} to {later['model']}.")
        if self.left_out:
            lines.append(
                f"Left out: {count(self.left_out, 'case')} with no result in one of the two."
            )
        return lines


def find_drift(project: Project, wanted: Selection) -> list[Drift]:
    """One finding for each suite and variant that has been evaluated twice, falls first.

    The latest wanted eval is held against the one before it and, to catch a slow slide, against
    the first wanted one. Holm's correction covers all the tests, so more suites mean no more
    false alarms.
    """
    series: dict[tuple[str, str], list[SuiteEval]] = {}
    for row in suite_evals(project, wanted):
        series.setdefault((row["suite"], row["variant"]), []).append(row)
    tests = []
    for evals in series.values():
        shown = [at for at, row in enumerate(evals) if row["wanted"]]
        if shown and (last := shown[-1]):
            tests += [
                (evals[at], evals[last]) for at in dict.fromkeys([last - 1, shown[0]]) if at < last
            ]
    if not tests:
        return []

    rates: list[list[RateChange]] = [[] for _ in tests]
    for change in paired_pass_rates(project, [_pair(*each) for each in tests]):
        rates[change["pair"]].append(change)
    findings: dict[tuple[str, str], Drift] = {}
    for sides, rows, result in zip(tests, rates, adjust(list(map(_compare, rates))), strict=True):
        drift = Drift(*sides, result, sum(row["cases"] for row in rows) - result.n)
        key = drift.later["suite"], drift.later["variant"]
        findings[key] = max(findings.get(key, drift), drift, key=_importance)
    return sorted(findings.values(), key=lambda each: (not each.fell, each.name))


def drift_summary(findings: list[Drift]) -> str:
    """What to say when nothing fell. Outages are no fall in quality, but must not pass unseen."""
    errors = "".join(
        f" But {each.name} had {count(each.later['errors'], 'error')} in its latest eval, up from "
        f"{each.earlier['errors']:,}, and a provider's errors are not part of the rates."
        for each in findings
        if each.later["errors"] > each.earlier["errors"]
    )
    tested = sum(bool(each.comparison.n) for each in findings)
    if tested and (untested := [each.name for each in findings if not each.comparison.n]):
        errors += f" Not checked, with no scores in common: {', '.join(untested)}."
    if not tested:
        return (
            "No suite has been run twice with the same variant, cases and scorers, so there is no "
            f"fall to look for yet. A replay from the cache is not a second run.{errors}"
        )
    pairs = count(tested, "pair of suite and variant", "pairs of suite and variant")
    return f"No suite's pass rate has fallen significantly ({pairs} checked).{errors}"


def drift_table(findings: list[Drift]) -> list[dict[str, str]]:
    return [
        {
            "Suite": each.later["suite"],
            "Variant": each.later["variant"],
            "Finding": each.finding,
            "Cases": f"{each.comparison.n:,}",
            "Earlier": format_value(each.comparison.baseline_mean, "rate"),
            "Latest": format_value(each.comparison.variant_mean, "rate"),
            "95% interval (points)": format_interval(
                each.comparison.ci_low, each.comparison.ci_high, "rate"
            ),
            "Errors, latest": f"{each.later['errors']:,}",
        }
        for each in findings
    ]


def _pair(earlier: SuiteEval, later: SuiteEval) -> EvalPair:
    return EvalPair(later["variant"], earlier["eval_id"], later["eval_id"])


def _compare(rows: list[RateChange]) -> Comparison:
    times = [row["cases"] for row in rows]
    before, after = (
        np.repeat(np.array([row[side] for row in rows], dtype=float), times)
        for side in ("before", "after")
    )
    return compare_paired(before, after, span=1)


def _importance(drift: Drift) -> tuple[bool, bool]:
    return drift.fell, bool(drift.comparison.n)
