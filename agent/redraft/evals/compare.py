"""Which variant is better? Files, imports and evals all come here as one table of results.

That table has a row a run, and the columns `variant`, `case` (what results pair on), `value` (NaN
when there is none) and `error`. It may also have `cost`, `tokens` and `words`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from redraft.records import RedraftError
from redraft.stats.intervals import Interval, is_binary, mean_interval
from redraft.stats.paired import Comparison, Verdict, adjust, compare_paired, differences
from redraft.stats.wording import Unit, cautions, format_value, verdict_sentence
from redraft.tables.errors import listed, quoted
from redraft.words import count

MUCH_LONGER = 1.3
FEWEST_EXTRA_WORDS = 10
_OUTCOMES = {
    "better": ("is better", "are better"),
    "worse": ("is worse", "are worse"),
    "inconclusive": ("shows no clear difference", "show no clear difference"),
    "none": ("can't be compared", "can't be compared"),
}


@dataclass(frozen=True)
class Metric:
    """What is compared. `scale` is its lowest and highest possible value, where known."""

    name: str
    unit: Unit = "score"
    lower_is_better: bool = False
    scale: tuple[float, float] | None = None

    @classmethod
    def of_values(cls, name: str, values: pd.Series, lower_is_better: bool = False) -> "Metric":
        """For scores made elsewhere: a rate if every one is 0 or 1."""
        if is_binary(values.dropna()):
            return cls(name, "rate", lower_is_better, (0, 1))
        return cls(name, "score", lower_is_better)

    def compare(self, baseline: pd.Series, variant: pd.Series) -> Comparison:
        """Compare values indexed by case, on the cases that both have."""
        before, after = baseline.align(variant, join="inner")
        span = self.scale[1] - self.scale[0] if self.scale else None
        return compare_paired(
            before,
            after,
            lower_is_better=self.lower_is_better,
            span=span,
            may_be_binary=self.unit == "rate" or (self.unit == "score" and not self.scale),
        )

    def interval(self, values: pd.Series) -> Interval | None:
        """The 95% interval for the mean of one value a case, kept on the scale."""
        if self.unit != "rate" and values.nunique() < 2:
            return None
        interval = mean_interval(values)
        if interval is None or self.scale is None:
            return interval
        return Interval(max(interval.low, self.scale[0]), min(interval.high, self.scale[1]))


@dataclass(frozen=True)
class Summary:
    """One variant by itself. `errors` and `unscored` count the cases that have no score.

    `lost_repeats` counts runs with no score in cases that have one from another repeat. `cost` and
    `tokens` are means a run, and None if unknown for any.
    """

    name: str
    runs: int
    cases: int
    errors: int
    unscored: int
    lost_repeats: int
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
    `unpaired` counts the cases that only one of the two was given.
    """

    variant: str
    comparison: Comparison
    sentence: str
    basis: str
    warnings: list[str]
    could_become: list[Verdict]
    unpaired: int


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
            outcome = each.comparison.verdict if each.comparison.n else "none"
            groups.setdefault(outcome, []).append(each.variant)
        parts = [
            f"{_joined(names)} {_OUTCOMES[outcome][len(names) > 1]}"
            for outcome, names in groups.items()
        ]
        return f"Against {self.baseline}, {'; '.join(parts)}."

    def contrast(self, variant: str) -> Contrast:
        for each in self.contrasts:
            if each.variant == variant:
                return each
        raise RedraftError(f"{quoted(variant)} was not compared with {quoted(self.baseline)}.")

    def as_dict(self) -> dict[str, Any]:
        """What `redraft compare --json` prints."""
        figures = ("runs", "cases", "errors", "unscored", "lost_repeats", "mean", "cost")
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
) -> Findings:
    """Compare `variants` (all others in the table by default) with `baseline`, case by case."""
    by_variant = dict(list(results.groupby("variant", sort=False)))
    if variants is None:
        require_variant(baseline, list(by_variant))
        variants = list(by_variant)
    names = list(dict.fromkeys([baseline, *variants]))
    summaries = {
        name: _summarise(name, by_variant.get(name, results[:0]), metric) for name in names
    }
    base, *others = summaries.values()
    family = adjust([metric.compare(base.values, other.values) for other in others])
    scale = metric.scale or (results["value"].min(), results["value"].max())
    contrasts = []
    for at, other in enumerate(others):
        could_become = _other_verdicts(base, other, family, at, metric, scale)
        contrasts.append(_contrast(base, other, family[at], could_become, metric))
    if any(each.runs > each.cases for each in summaries.values()):
        notes = [*notes, "Repeats of a case are averaged, and count as one case."]
    return Findings(metric, baseline, summaries, contrasts, list(notes), results)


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
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _summarise(name: str, runs: pd.DataFrame, metric: Metric) -> Summary:
    runs = runs.assign(value=runs["value"].mask(runs["error"]))
    columns = {
        "value": ("value", "mean"),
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
        mean=float(values.mean()) if len(values) else None,
        interval=metric.interval(values),
        cost=known_mean(finished, "cost"),
        tokens=known_mean(finished, "tokens"),
        by_case=by_case,
    )


def _other_verdicts(
    base: Summary,
    other: Summary,
    family: list[Comparison],
    at: int,
    metric: Metric,
    scale: tuple[float, float],
) -> list[Verdict]:
    """Retest with every missing score set against the variant, and then in its favour."""
    if not family[at].n or not (base.left_out or other.left_out):
        return []
    verdicts: list[Verdict] = []
    for for_baseline, for_variant in (scale, scale[::-1]):
        extreme = metric.compare(_filled(base, for_baseline), _filled(other, for_variant))
        verdict = adjust([extreme, *family[:at], *family[at + 1 :]])[0].verdict
        if verdict not in (family[at].verdict, *verdicts):
            verdicts.append(verdict)
    return verdicts


def _filled(summary: Summary, missing_value: float) -> pd.Series:
    cases = summary.by_case
    missing = (cases["runs"] - cases["scored"]) / cases["runs"]
    return cases["value"].fillna(0) * (1 - missing) + missing_value * missing


def _contrast(
    base: Summary, other: Summary, result: Comparison, could_become: list[Verdict], metric: Metric
) -> Contrast:
    unpaired = len(base.by_case.index.symmetric_difference(other.by_case.index))
    warnings = []
    if could_become:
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
        sentence=verdict_sentence(result, other.name, base.name, metric.unit),
        basis=_basis(base, other, result, unpaired, metric.unit),
        warnings=warnings + cautions(result),
        could_become=could_become,
        unpaired=unpaired,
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
        f"Left out of {each.name}: {each.left_out}." for each in (other, base) if each.left_out
    ]
    if unpaired:
        parts.append(
            f"Not paired: {count(unpaired, 'case')} that only one of them has, or has with "
            "different content."
        )
    return " ".join(parts)
