"""Comparisons in plain words. Rounding never makes a figure contradict its verdict."""

import math
from typing import Literal

from redraft.core.wording import ROUNDING_NOISE, count
from redraft.stats.intervals import ALPHA
from redraft.stats.paired import FEWEST_CASES, Comparison
from redraft.stats.power import cases_needed

Unit = Literal["rate", "score", "dollars", "seconds", "words", "tokens"]

NO_VERDICT = "No verdict: "
SMALL_SAMPLE = 30
FEW_DIFFERING = 20
MOST_CASES_WORTH_NAMING = 100_000
METHOD_NAMES = {
    "mcnemar": "exact McNemar test with Tango's score interval",
    "t": "paired t test and interval",
    "sign": "sign test where every case differs by the same amount",
    "none": "no test",
}
_DECIMALS = {"rate": 1, "score": 2, "dollars": 2, "seconds": 1, "words": 0, "tokens": 0}
_AMOUNTS = {
    "dollars": ("cheaper", "dearer"),
    "tokens": ("cheaper", "dearer"),
    "seconds": ("faster", "slower"),
}
_SUFFIXES = {"rate": " points", "seconds": " s", "words": " words"}


def format_value(value: float | None, unit: Unit = "score") -> str:
    """A mean or an amount: `68.5%`, `4.12`, `$0.0031`, or a dash if undefined."""
    if value is None:
        return "–"
    value = _without_noise(value, unit)
    text = ("−" if value < 0 else "") + _magnitude(value, unit)
    return text + ("%" if unit == "rate" else _SUFFIXES.get(unit, ""))


def format_diff(diff: float | None, unit: Unit = "score") -> str:
    """A signed difference, in points for a rate: `+1.1`, `−9.4`, `0.0`."""
    if diff is None:
        return "–"
    diff = _without_noise(diff, unit)
    return ("+" if diff > 0 else "−" if diff < 0 else "") + _magnitude(diff, unit)


def format_interval(low: float | None, high: float | None, unit: Unit = "score") -> str:
    if low is None or high is None:
        return "–"
    return f"{format_diff(low, unit)} to {format_diff(high, unit)}"


def format_p(p_value: float | None) -> str:
    """A p-value with enough digits to stay on its own side of 0.05."""
    if p_value is None:
        return "–"
    if p_value < 0.001:
        return "< 0.001"
    decimals = 2 if p_value >= 0.1 else 3
    while p_value < ALPHA <= round(p_value, decimals):
        decimals += 1
    return f"{p_value:.{decimals}f}"


def verdict_word(comparison: Comparison, unit: Unit) -> str:
    """A cheaper or faster variant is not called better, since its answers may not be."""
    if unit in _AMOUNTS and comparison.verdict != "inconclusive":
        return _AMOUNTS[unit][(comparison.diff or 0) > 0]
    return comparison.verdict


def verdict_sentence(
    comparison: Comparison,
    variant: str = "the variant",
    baseline: str = "the baseline",
    unit: Unit = "score",
) -> str:
    """The result in a sentence or two. Names are not escaped."""
    n, diff = comparison.n, comparison.diff
    if diff is None:
        return f"No comparison: {variant} and {baseline} have no scored case in common."
    interval = ""
    if comparison.ci_low is not None:
        ends = format_interval(comparison.ci_low, comparison.ci_high, unit)
        interval = f" (95% interval {ends})"
    gap = f"{_magnitude(diff, unit)}{_SUFFIXES.get(unit, '')} {'higher' if diff > 0 else 'lower'}"

    if comparison.withheld:
        seen = f"is {gap} than" if diff else "is level with"
        cause, _, advice = comparison.withheld.partition(". ")
        cause = cause[0].lower() + cause[1:]
        return f"{NO_VERDICT}{cause}. As scored, {variant} {seen} {baseline}. {advice}"
    if comparison.verdict != "inconclusive":
        return f"{variant} is {verdict_word(comparison, unit)} than {baseline}: {gap}{interval}."
    if n < FEWEST_CASES:
        seen = f"is {gap} than" if diff else "is level with"
        return (
            f"Too few cases to tell: {variant} {seen} {baseline} on {count(n, 'case')}. "
            f"No result can be confirmed with fewer than {FEWEST_CASES}."
        )
    if comparison.ties == n:
        return (
            f"No difference seen: {variant} and {baseline} scored the same on all {n:,} cases"
            f"{interval}. Other cases might still tell them apart."
        )
    if not diff:
        return f"No clear difference: {variant} and {baseline} have the same average{interval}."
    return f"No clear difference: {variant} is {gap}{interval}. {_next_step(comparison)}"


def cautions(comparison: Comparison) -> list[str]:
    """What a reader should know before leaning on the result."""
    notes = []
    differing = comparison.wins + comparison.losses
    if comparison.n < FEWEST_CASES or comparison.withheld:
        return []
    if comparison.method == "sign" and differing:
        notes.append(
            "Every case differs by exactly the same amount, so there is no spread to measure. "
            "The result rests on a sign test, and the interval is a rough guide."
        )
    elif comparison.n < SMALL_SAMPLE:
        notes.append(
            f"With only {comparison.n} cases the interval is rough: it can miss the true "
            "difference more often than 1 time in 20."
        )
    elif comparison.method == "t" and differing < FEW_DIFFERING:
        notes.append(
            f"The scores differ on only {count(differing, 'case')}, so the interval is rough: it "
            "can miss the true difference more often than 1 time in 20."
        )
    if comparison.widened:
        reason = "the exact test"
        if comparison.p_value is not None and comparison.p_value < ALPHA:
            others = "an earlier look" if comparison.later_look else None
            reason = f"allowing for {others or f'{comparison.family} comparisons'}, the test"
        notes.append(f"The interval was widened to reach zero because {reason} can't rule it out.")
    return notes


def _next_step(comparison: Comparison) -> str:
    needed = cases_needed(comparison)
    if needed is None or needed > max(MOST_CASES_WORTH_NAMING, 3 * comparison.n):
        return (
            f"A gap this small would take more than {MOST_CASES_WORTH_NAMING:,} cases to confirm."
        )
    return (
        f"About {needed:,} new cases, tested without these, would give an 80% chance of "
        "confirming a gap this size."
    )


def _without_noise(value: float, unit: Unit) -> float:
    return 0.0 if unit in _AMOUNTS and abs(value) < ROUNDING_NOISE else value


def _magnitude(value: float, unit: Unit) -> str:
    """The absolute value, with more decimals where it would otherwise round to zero."""
    size = abs(value) * (100 if unit == "rate" else 1)
    decimals = _DECIMALS[unit]
    if size:
        significant = 2 if unit in ("dollars", "score") else 1
        decimals = max(decimals, significant - 1 - math.floor(math.log10(size)))
    digits = f"{size:,.{decimals}f}" if decimals <= 9 else f"{size:.1e}"
    return f"${digits}" if unit == "dollars" else digits
