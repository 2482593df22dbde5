"""Which variant is better? Files, imports and evals all come here as one table of results.

That table has a row a run, and the columns `variant`, `case` (what results pair on), `value` (NaN
when there is none) and `error`. It may also have `cost`, `tokens` and `words`, and these:

- `seen`: what the model was sent. Cases that share it count as one.
- `outage`: the error was not the variant's own.
- `due`: the case allows a score, so that the lack of one could hide anything.
- `stale`: the answer is a replay, which can't be held against a new one.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from redraft.comparisons.gaps import Weighed, weigh
from redraft.core.errors import RedraftError
from redraft.core.wording import count, joined
from redraft.stats.clusters import find_twins
from redraft.stats.intervals import Interval
from redraft.stats.metric import Metric
from redraft.stats.paired import LATER_ALPHA, Comparison, Verdict, differences
from redraft.stats.wording import Unit, cautions, format_value, verdict_sentence, verdict_word
from redraft.tables.errors import listed, quoted

MUCH_LONGER = 1.3
FEWEST_EXTRA_WORDS = 10
_OUTCOMES = {
    "withheld": ("has no verdict", "have no verdict"),
    "inconclusive": ("shows no clear difference", "show no clear difference"),
    "none": ("can't be compared", "can't be compared"),
}


@dataclass(frozen=True)
class Summary:
    """One variant by itself. `errors` and `unscored` count the cases that have no score.

    `lost_repeats` counts runs with no score in cases that have one from another repeat, and
    `failures` the variant's own errors that count as not passing. `cost` and `tokens` are means a
    run, and None if unknown for any.
    """

    name: str
    runs: int
    cases: int
    errors: int
    unscored: int
    lost_repeats: int
    failures: int
    mean: float | None
    interval: Interval | None
    cost: float | None
    tokens: float | None
    by_case: pd.DataFrame = field(repr=False, compare=False)

    @property
    def values(self) -> pd.Series:
        """The mean of each scored case's repeats."""
        return self.by_case["value"].dropna()

    @property
    def left_out(self) -> str:
        parts = [
            self.errors and f"{count(self.errors, 'case')} with an error",
            self.unscored and f"{count(self.unscored, 'case')} unscored",
            self.lost_repeats and f"{count(self.lost_repeats, 'repeat')} with no score",
        ]
        return ", ".join(part for part in parts if part)


@dataclass(frozen=True)
class Contrast:
    """One variant against the baseline.

    `could_become` holds the other verdicts that the missing scores could have led to, and
    `unpaired` counts the cases that only one of the two was given. `barred` is a verdict
    that these scores can't give by themselves, with the reason.
    """

    variant: str
    comparison: Comparison
    sentence: str
    basis: str
    warnings: list[str]
    could_become: list[Verdict]
    unpaired: int
    barred: tuple[Verdict, str] | None = None


@dataclass(frozen=True)
class Findings:
    """A baseline against any number of variants, on one metric."""

    metric: Metric
    baseline: str
    summaries: dict[str, Summary]
    contrasts: list[Contrast]
    notes: list[str]
    results: pd.DataFrame = field(repr=False, compare=False)

    @property
    def ranked(self) -> list[Contrast]:
        """The better variants, best first, then the worse ones, and then the rest."""

        def place(each: Contrast) -> tuple[int, float]:
            result = each.comparison
            clear = result.verdict != "inconclusive"
            order = ("better", "worse", "inconclusive").index(result.verdict) + (not result.n)
            return order, -abs(result.diff or 0) if clear else 0

        return sorted(self.contrasts, key=place)

    @property
    def headline(self) -> str:
        """Every verdict in one sentence."""
        if len(self.contrasts) < 2:
            return "".join(each.sentence for each in self.contrasts)
        groups: dict[str, list[str]] = {}
        for each in self.ranked:
            result = each.comparison
            outcome = "withheld" if result.withheld else verdict_word(result, self.metric.unit)
            outcome = outcome if result.n else "none"
            groups.setdefault(outcome, []).append(each.variant)
        parts = [
            f"{_joined(names)} {verbs[len(names) > 1]}"
            for outcome, names in groups.items()
            for verbs in [_OUTCOMES.get(outcome, (f"is {outcome}", f"are {outcome}"))]
        ]
        return f"Against {self.baseline}, {'; '.join(parts)}."

    def contrast(self, variant: str) -> Contrast:
        for each in self.contrasts:
            if each.variant == variant:
                return each
        raise RedraftError(f"{quoted(variant)} was not compared with {quoted(self.baseline)}.")

    def as_dict(self) -> dict[str, Any]:
        """What `redraft compare --json` prints."""
        figures = (
            "runs",
            "cases",
            "errors",
            "unscored",
            "lost_repeats",
            "failures",
            "mean",
            "cost",
        )
        tested = ("n", "diff", "ci_low", "ci_high", "p_value", "p_adjusted", "wins", "losses")
        described = ("ties", "verdict", "method", "baseline_mean", "variant_mean")
        return {
            "baseline": self.baseline,
            "metric": self.metric.name,
            "lower_is_better": self.metric.lower_is_better,
            "comparisons": [
                {"variant": each.variant}
                | {key: getattr(each.comparison, key) for key in (*tested, *described)}
                | {"sentence": each.sentence, "warnings": each.warnings}
                | {"could_become": each.could_become, "unpaired": each.unpaired}
                | {"withheld": each.comparison.withheld or None}
                for each in self.contrasts
            ],
            "variants": [
                {"name": name} | {key: getattr(each, key) for key in figures}
                for name, each in self.summaries.items()
            ],
            "notes": self.notes,
        }


def compare_results(
    results: pd.DataFrame,
    metric: Metric,
    baseline: str,
    variants: Sequence[str] | None = None,
    notes: Sequence[str] = (),
    *,
    later_look: bool = False,
    barred: Mapping[str, tuple[Verdict, str]] | None = None,
) -> Findings:
    """Compare `variants` (all others in the table by default) with `baseline`, case by case."""
    results = _completed(results)
    if "seen" in results:
        metric = replace(metric, twins=find_twins(results["case"], results["seen"]))
    ends = metric.scale or (results["value"].min(), results["value"].max())
    by_variant = dict(list(results.groupby("variant", sort=False)))
    if variants is None:
        require_variant(baseline, list(by_variant))
        variants = list(by_variant)
    names = list(dict.fromkeys([baseline, *variants]))
    summaries = {
        name: _summarise(name, by_variant.get(name, results[:0]), metric, ends) for name in names
    }
    base, *others = summaries.values()
    pairs = [(base.by_case, other.by_case) for other in others]
    contrasts = [
        _contrast(base, other, weighed, metric, (barred or {}).get(other.name))
        for other, weighed in zip(others, weigh(pairs, metric, later_look=later_look), strict=True)
    ]
    notes = list(notes)
    if metric.twins:
        merged = count(len(metric.twins), "case")
        notes.append(
            f"Cases that send the model the same text count as one, which merges {merged}."
        )
    if any(each.runs > each.cases for each in summaries.values()):
        notes.append("Repeats of a case are averaged, and count as one case.")
    if later_look:
        notes.append(
            "These variants were compared before on some of these cases. A second look gives "
            f"chance a second go, so a verdict needs a p-value under {LATER_ALPHA}."
        )
    return Findings(metric, baseline, summaries, contrasts, notes, results)


def bar(result: Comparison, barred: tuple[Verdict, str] | None) -> Comparison:
    return result.withhold(barred[1]) if barred and result.verdict == barred[0] else result


def require_variant(name: str, known: Sequence[str]) -> None:
    if name not in known:
        raise RedraftError(
            f"There is no variant called {quoted(name)}. The variants are {listed(known)}."
        )


def disagreements(findings: Findings, variant: str) -> pd.DataFrame:
    """The paired cases that differ, widest gap first. `gain` is above 0 where the variant won."""
    sides = {"baseline": findings.baseline, "variant": variant}
    pairs = pd.concat(
        {side: findings.summaries[name].values for side, name in sides.items()},
        axis=1,
        join="inner",
    )
    gaps = differences(pairs["baseline"].to_numpy(), pairs["variant"].to_numpy())
    pairs["gain"] = -gaps if findings.metric.lower_is_better else gaps
    return pairs[gaps != 0].sort_values("gain", key=abs, ascending=False, kind="stable")


def length_warning(winner: Summary, loser: Summary) -> str | None:
    """Say so when the winner's answers are much longer, since judges tend to favour length."""
    if "words" not in winner.by_case:
        return None
    words = pd.concat([winner.by_case["words"], loser.by_case["words"]], axis=1).dropna()
    longer, shorter = words.mean()
    if not (longer >= MUCH_LONGER * shorter and longer - shorter >= FEWEST_EXTRA_WORDS):
        return None
    return (
        f"{winner.name} wins with much longer answers: {longer:,.0f} words on average against "
        f"{shorter:,.0f}. Scorers often reward length alone, so read a few before you rely on this."
    )


def known_mean(runs: pd.DataFrame, column: str) -> float | None:
    """A mean that is None if any part is unknown: a partial cost would look like a low one."""
    if column not in runs or runs.empty or runs[column].isna().any():
        return None
    return float(runs[column].mean())


def _joined(names: list[str]) -> str:
    if len(names) > 4:
        names = [*names[:3], f"{len(names) - 3} others"]
    return joined(names)


def _completed(results: pd.DataFrame) -> pd.DataFrame:
    """In a file, a case that nobody scored for any variant is simply not graded."""
    if "due" not in results:
        graded = results["value"].notna() | results["error"]
        results = results.assign(due=graded.groupby(results["case"]).transform("any"))
    return results.assign(**{name: False for name in ("outage", "stale") if name not in results})


def _summarise(name: str, runs: pd.DataFrame, metric: Metric, ends: tuple[float, float]) -> Summary:
    # An error is no score, but a variant that fails to answer has not passed.
    failed = runs["error"] & ~runs["outage"] & runs["due"] & (metric.unit == "rate")
    value = runs["value"].mask(runs["error"]).mask(failed, float(metric.lower_is_better))
    unknown = (value.isna() & runs["due"]) | (value.notna() & runs["stale"])
    runs = runs.assign(value=value, low=value.mask(unknown, ends[0]))
    runs["high"] = value.mask(unknown, ends[1])
    columns = {
        "value": ("value", "mean"),
        "low": ("low", "mean"),
        "high": ("high", "mean"),
        "stale": ("stale", "any"),
        "scored": ("value", "count"),
        "runs": ("value", "size"),
        "error": ("error", "any"),
    }
    if "words" in runs:
        runs["words"] = runs["words"].mask(runs["value"].isna())
        columns["words"] = ("words", "mean")
    by_case = runs.groupby("case", sort=False).agg(**columns)
    blank = by_case["scored"] == 0
    values = by_case["value"].dropna()
    finished = runs[~runs["error"]]
    return Summary(
        name=name,
        runs=len(runs),
        cases=len(by_case),
        errors=int((blank & by_case["error"]).sum()),
        unscored=int((blank & ~by_case["error"]).sum()),
        lost_repeats=int((by_case["runs"] - by_case["scored"])[~blank].sum()),
        failures=int(failed.sum()),
        mean=float(metric.merge(values).mean()) if len(values) else None,
        interval=metric.interval(values),
        cost=known_mean(finished, "cost"),
        tokens=known_mean(finished, "tokens"),
        by_case=by_case,
    )


def _contrast(
    base: Summary,
    other: Summary,
    weighed: Weighed,
    metric: Metric,
    barred: tuple[Verdict, str] | None,
) -> Contrast:
    result, could_become = bar(weighed.comparison, barred), weighed.could_become
    unpaired = len(base.by_case.index.symmetric_difference(other.by_case.index))
    sentence = verdict_sentence(result, other.name, base.name, metric.unit)
    if result.verdict != "inconclusive" and metric.has_long_tail:
        most = format_value(max(base.values.max(), other.values.max()), metric.unit)
        sentence += f" That is with each case capped at {most}, the most seen here."
    warnings = []
    if could_become and not result.withheld:
        outcomes = " or ".join(
            "show no clear difference" if each == "inconclusive" else f"be {each}"
            for each in could_become
        )
        warnings.append(
            "The errors and unscored results could change this verdict: had they all gone one "
            f"way, {other.name} would {outcomes}."
        )
    if result.verdict != "inconclusive" and metric.unit in ("rate", "score"):
        ranked = (other, base) if result.verdict == "better" else (base, other)
        warnings += filter(None, [length_warning(*ranked)])
    return Contrast(
        variant=other.name,
        comparison=result,
        sentence=sentence,
        basis=_basis(base, other, result, unpaired, metric.unit),
        warnings=warnings + cautions(result),
        could_become=could_become,
        unpaired=unpaired,
        barred=barred,
    )


def _basis(base: Summary, other: Summary, result: Comparison, unpaired: int, unit: Unit) -> str:
    """What the verdict rests on, and what it leaves out."""
    parts = []
    if result.n:
        parts.append(
            f"On {count(result.n, 'paired case')}: {other.name} "
            f"{format_value(result.variant_mean, unit)}, {base.name} "
            f"{format_value(result.baseline_mean, unit)}. {other.name} won {result.wins:,}, "
            f"lost {result.losses:,} and tied {result.ties:,}."
        )
    parts += [
        f"{each.name} gave no answer in {count(each.failures, 'run')}, counted as not passing."
        for each in (other, base)
        if each.failures
    ]
    parts += [
        f"Left out of {each.name}: {each.left_out}." for each in (other, base) if each.left_out
    ]
    if unpaired:
        parts.append(
            f"Not paired: {count(unpaired, 'case')} that only one of them has, or has with "
            "different content."
        )
    return " ".join(parts)
