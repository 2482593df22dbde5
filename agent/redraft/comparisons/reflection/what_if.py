"""What other settings for stopping would have delivered and cost, and which one to use."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np
import pandas as pd

from redraft.comparisons.reflection.replay import DONT_REFLECT, Replay, Replayed, Setting
from redraft.core.records import fingerprint
from redraft.core.wording import count, joined
from redraft.stats.intervals import Interval
from redraft.stats.metric import Metric
from redraft.stats.paired import Comparison
from redraft.stats.wording import Unit, format_diff, format_interval

FEWEST_CASES_TO_SPLIT = 20
_SCORES = (None, 2, 3, 4, 5)


@dataclass(frozen=True)
class Point:
    """A setting on all cases: None is how it ran. Cost and tokens are means a run."""

    setting: Setting | None
    mean: float
    interval: Interval | None
    cost: float | None
    tokens: float | None
    steps: float
    by_case: pd.Series = field(repr=False, compare=False)

    @property
    def title(self) -> str:
        return self.setting.title if self.setting else "As it ran"


@dataclass(frozen=True)
class Advice:
    """The gains are on cases that had no part in the choice. They are None where the chosen
    setting proved worse than the eval's own, or than no reflection, which then takes its place.
    """

    point: Point
    over_as_run: Comparison | None = None
    over_draft: Comparison | None = None

    @property
    def claims_gain(self) -> bool:
        return any(
            each and each.verdict == "better" for each in (self.over_as_run, self.over_draft)
        )


@dataclass(frozen=True)
class WhatIf:
    """`points` starts with the eval as it ran, then no reflection. Only runs with every answer
    scored count, so each point describes the same runs. `silent` counts, for each setting that
    can't be replayed, the runs that it would have taken further than they went.
    """

    unit: Unit
    points: list[Point] = field(default_factory=list)
    silent: dict[Setting, int] = field(default_factory=dict)
    runs: int = 0
    left_out: int = 0
    advice: Advice | None = None
    why_none: str = ""

    @property
    def headline(self) -> str:
        if self.advice is None:
            return "No setting is recommended."
        setting = self.advice.point.setting
        return (
            f"Recommended: {setting.title.lower() if setting else 'keep the settings as they are'}."
        )

    @property
    def reasons(self) -> str:
        if self.advice is None:
            return self.why_none
        point, as_run = self.advice.point, self.points[0]
        gains = {
            "how it ran": self.advice.over_as_run if point.setting else None,
            "not reflecting": self.advice.over_draft if point.setting != DONT_REFLECT else None,
        }
        said = [f"{self._gain(gain)} against {rival}" for rival, gain in gains.items() if gain]
        if not said:
            return "Another looked as good on half of the cases, but proved worse with the rest."
        held_out = next(gain.n for gain in gains.values() if gain)
        sentence = f"On the {held_out:,} cases that didn't choose it: {joined(said)}."
        for what, verb in (("cost", "costs {:.0%} less"), ("tokens", "uses {:.0%} fewer tokens")):
            own, before = getattr(point, what), getattr(as_run, what)
            if own is not None and before:
                saved = 1 - own / before
                return sentence + f" It {verb.format(saved)}." * bool(saved >= 0.005)
        return sentence

    @property
    def limits(self) -> str:
        """Which settings the data can't speak for."""
        lowest: dict[str, int] = {}
        for setting in sorted(self.silent, key=lambda each: -each.max_revisions):
            lowest[setting.rule] = setting.max_revisions
        listed = [
            f"“{rule}”" + f" with over {count(limit - 1, 'revision')}" * (limit > 1)
            for rule, limit in sorted(lowest.items())
        ]
        if not listed:
            return ""
        return (
            f"These runs can't speak for {joined(listed)}: some would have gone on past where "
            "they stopped. Run an eval to try those."
        )

    @staticmethod
    def alike(points: Sequence[Point]) -> list[list[Point]]:
        """Grouped where they deliver and cost the same, cheapest first."""
        groups: dict[object, list[Point]] = {}
        for each in sorted(points, key=_price):
            groups.setdefault((_price(each), round(each.mean, 12)), []).append(each)
        return list(groups.values())

    def _gain(self, gain: Comparison) -> str:
        ends = format_interval(gain.ci_low, gain.ci_high, self.unit)
        verdict = "no clear difference" if gain.verdict == "inconclusive" else gain.verdict
        points = " points" * (self.unit == "rate")
        return f"{format_diff(gain.diff, self.unit)}{points} (95% interval {ends}, {verdict})"


def what_if(
    rounds: pd.DataFrame, spending: pd.DataFrame, metric: Metric, doubt: str = "", unsound: str = ""
) -> WhatIf:
    """`doubt` is why these scores can't show a gain from reflection, and `unsound` anything."""
    has_gap = rounds["value"].isna().groupby(rounds["run_id"]).transform("any")
    left_out, rounds = rounds["run_id"][has_gap].nunique(), rounds[~has_gap]
    if rounds.empty:
        why = "No run has all of its answers scored, so none can be replayed."
        return WhatIf(metric.unit, left_out=left_out, why_none=why)
    replay = Replay(rounds, spending)
    codes, cases = pd.factorize(replay.runs["case"])

    def point(setting: Setting | None, replayed: Replayed) -> Point:
        values = pd.Series(np.bincount(codes, replayed.values) / np.bincount(codes), cases)
        cost, tokens = (replay.paid(replayed, what).mean() for what in ("cost", "tokens"))
        return Point(
            setting,
            float(metric.merge(values).mean()),
            metric.interval(values),
            None if np.isnan(cost) else float(cost),
            None if np.isnan(tokens) else float(tokens),
            float(np.minimum(replayed.steps, replay.last + 1).mean()),
            values,
        )

    points = [point(None, replay.as_run()), point(DONT_REFLECT, replay.under(DONT_REFLECT))]
    silent = {}
    limits = range(1, replay.longest + 2)
    for major_only, score, limit in product((False, True), _SCORES, limits):
        replayed = replay.under(setting := Setting(limit, score, major_only))
        if replayed.unknown.any():
            silent[setting] = int(replayed.unknown.sum())
        elif limit <= max(replay.longest, 1):
            points.append(point(setting, replayed))
    advice, why = None, ""
    if unsound:
        why = unsound
    elif (distinct := len(metric.merge(points[0].by_case))) < FEWEST_CASES_TO_SPLIT:
        why = (
            f"It takes {FEWEST_CASES_TO_SPLIT} cases to choose on one half and check on the "
            f"other, and there are {distinct}."
        )
    elif (advice := recommend(points, metric)).point.setting != DONT_REFLECT and doubt:
        advice, why = None, doubt
    return WhatIf(metric.unit, points, silent, len(replay.runs), left_out, advice, why)


def recommend(points: Sequence[Point], metric: Metric) -> Advice:
    """The cheapest setting within a standard error of the best, on half of the cases.

    The best of many noisy figures is partly luck, so its gain is measured on the other half.
    """
    as_run, draft = points[:2]
    table = pd.concat([metric.merge(each.by_case) for each in points], axis=1)
    order = sorted(table.index, key=fingerprint)
    choosing, checking = table.loc[order[::2]].to_numpy(), table.loc[order[1::2]]
    gains = -choosing if metric.lower_is_better else choosing
    behind = gains[:, [gains.mean(axis=0).argmax()]] - gains
    close = behind.mean(axis=0) <= behind.std(axis=0, ddof=1) / np.sqrt(len(behind)) + 1e-12
    at = min(map(int, np.flatnonzero(close)), key=lambda at: _price(points[at]))
    over_as_run, over_draft = (
        metric.compare(checking.iloc[:, rival], checking.iloc[:, at]) for rival in (0, 1)
    )
    on_all = metric.compare(as_run.by_case, points[at].by_case)
    if over_draft.verdict == "worse":
        return Advice(draft)
    if "worse" in (over_as_run.verdict, on_all.verdict):
        return Advice(as_run)
    return Advice(points[at], over_as_run, over_draft)


def _price(point: Point) -> tuple[float, float, float]:
    return round(point.cost or 0, 12), round(point.tokens or 0, 6), point.steps
