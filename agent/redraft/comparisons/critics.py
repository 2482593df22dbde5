"""Critics against each other, on the drafts that both reviewed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import pandas as pd

from redraft import store
from redraft.comparisons.gaps import weigh
from redraft.comparisons.measure import COST, Measure
from redraft.comparisons.proof import UNPROVEN, shared_judges
from redraft.comparisons.reflection.queries import draft_hashes, round_results
from redraft.comparisons.reflection.replay import approved
from redraft.comparisons.study import Study
from redraft.comparisons.verdicts import bar
from redraft.core.wording import count, joined
from redraft.stats.clusters import find_twins
from redraft.stats.metric import Metric
from redraft.stats.paired import Comparison
from redraft.stats.wording import Unit

_PAIR = ["case", "repeat", "draft"]
_SAME_DRAFTS = 0.9
_TOKENS = Metric("Tokens", "tokens", lower_is_better=True)


class _Question(NamedTuple):
    """Of the drafts that `passed` or didn't, how often `column` has the value `counted`."""

    title: str
    passed: int
    column: str
    counted: int
    fewer: str
    more: str


QUESTIONS = {
    "missed": _Question(
        "Failing drafts missed",
        0,
        "approved",
        1,
        "misses fewer failing drafts",
        "misses more failing drafts",
    ),
    "sent_back": _Question(
        "Passing drafts sent back",
        1,
        "approved",
        0,
        "sends back fewer passing drafts",
        "sends back more passing drafts",
    ),
    "fixed": _Question("Failing drafts fixed", 0, "outcome", 1, "fixes fewer", "fixes more"),
    "broken": _Question("Passing drafts broken", 1, "outcome", 0, "breaks fewer", "breaks more"),
}


class Result(NamedTuple):
    title: str
    unit: Unit
    comparison: Comparison


@dataclass(frozen=True)
class Duel:
    """`results` are keyed as QUESTIONS, with `cost` where it is known."""

    variant: str
    baseline: str
    drafts: int
    left_out: int
    results: dict[str, Result]

    @property
    def sentence(self) -> str:
        words = {key: (each.fewer, each.more) for key, each in QUESTIONS.items()}
        words["cost"] = "costs less", "costs more"
        clear = [
            words[key][(each.comparison.diff or 0) > 0]
            for key, each in self.results.items()
            if each.comparison.verdict != "inconclusive"
        ]
        same = f"On the same {count(self.drafts, 'draft')}, {self.variant}"
        if not clear:
            return f"{same} shows no clear difference from {self.baseline}."
        return f"{same} {joined(clear)} than {self.baseline}."

    @property
    def warnings(self) -> list[str]:
        reasons = dict.fromkeys(each.comparison.withheld for each in self.results.values())
        lost = f"Left out: {count(self.left_out, 'draft')} with an error or no score in common."
        return [*filter(None, reasons), *[lost] * bool(self.left_out)]

    def as_dict(self) -> dict[str, Any]:
        keys = ("n", "baseline_mean", "variant_mean", "diff", "ci_low", "ci_high", "p_value")
        return {"variant": self.variant, "baseline": self.baseline, "drafts": self.drafts} | {
            name if each.unit != "tokens" else "tokens": {
                key: getattr(each.comparison, key) for key in (*keys, "p_adjusted", "verdict")
            }
            for name, each in self.results.items()
        }


def compare_critics(study: Study, measure: Measure, labels: Sequence[str]) -> list[Duel]:
    """The first of `labels` that revises, against each other one that reviewed its drafts."""
    revising = [each for each in labels if study.sides[each].revises]
    if len(revising) < 2 or not measure.scorers:
        return []
    baseline = revising[0]
    with store.read(study.project):
        hashes = {each: _drafts(study, measure, each) for each in revising}
        own = hashes.pop(baseline)
        rivals = [label for label, drafts in hashes.items() if _share_drafts(own, drafts)]
        if not rivals:
            return []
        own = _reviews(study, measure, baseline, own)
        pairs = {
            label: own.merge(_reviews(study, measure, label, hashes[label]), on=_PAIR)
            for label in rivals
        }
    offered = {label: len(hashes[label].merge(own, on=_PAIR[:2])) for label in rivals}
    pairs = {label: both[both["passed_x"] == both["passed_y"]] for label, both in pairs.items()}
    pairs = {label: both for label, both in pairs.items() if len(both)}
    favoured = {each: bool(shared_judges(study.sides[each], measure.scorers)) for each in revising}
    duels = []
    for (label, both), results in zip(
        pairs.items(), duel_results(list(pairs.values())), strict=True
    ):
        if favoured[label] != favoured[baseline]:
            for key in QUESTIONS:
                barred = bar(
                    results[key].comparison, ("better" if favoured[label] else "worse", UNPROVEN)
                )
                results[key] = results[key]._replace(comparison=barred)
        duels.append(Duel(label, baseline, len(both), offered[label] - len(both), results))
    return duels


def duel_results(pairs: Sequence[pd.DataFrame]) -> list[dict[str, Result]]:
    """Each table has a row a draft, with the baseline's columns ending in _x and the rival's in _y.

    All rates are one family of tests, and the costs another.
    """
    if not pairs:
        return []
    every = pd.concat(pairs)
    twins = find_twins(every["case"], every["seen_x"])
    rates = [pair for both in pairs for pair in _rates(both)]
    weighed = iter(weigh(rates, Metric("", "rate", scale=(0, 1), twins=twins), later_look=False))
    found = [
        {
            key: Result(each.title, "rate", _directed(next(weighed).comparison, key != "fixed"))
            for key, each in QUESTIONS.items()
        }
        for _ in pairs
    ]
    for column, metric in (("cost", COST.metric), ("tokens", _TOKENS)):
        amounts = every[[f"{column}_x", f"{column}_y"]]
        if amounts.notna().all(axis=None) and amounts.to_numpy().any():
            costs = [_by_case(both, both[f"{column}_x"], both[f"{column}_y"]) for both in pairs]
            tested = weigh(costs, replace(metric, twins=twins), later_look=False)
            for results, each in zip(found, tested, strict=True):
                results["cost"] = Result(f"{metric.name} a run", metric.unit, each.comparison)
            break
    return found


def _drafts(study: Study, measure: Measure, label: str) -> pd.DataFrame:
    runs = study.results(measure, label)[["run_id", "case", "repeat", "cost", "tokens"]]
    drafts = runs.merge(draft_hashes(study.project, study.sides[label]), on="run_id")
    return drafts.drop_duplicates(_PAIR[:2])


def _share_drafts(first: pd.DataFrame, second: pd.DataFrame) -> bool:
    both = first.merge(second, on=_PAIR[:2])
    return bool(len(both) and (both["draft_x"] == both["draft_y"]).mean() >= _SAME_DRAFTS)


def _reviews(study: Study, measure: Measure, label: str, drafts: pd.DataFrame) -> pd.DataFrame:
    """A run that failed has no scores, so its draft pairs with nothing."""
    rounds = round_results(study.project, study.sides[label], measure.scorer_names)
    rounds["approved"] = approved(rounds).astype(float).where(rounds["verdict"].notna())
    outcomes = rounds[rounds["delivered"]][["run_id", "passed"]].rename(
        columns={"passed": "outcome"}
    )
    first = rounds.drop_duplicates("run_id")[["run_id", "seen", "passed", "approved"]]
    return drafts.merge(first.merge(outcomes, on="run_id"), how="left", on="run_id")


def _rates(both: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    for question in QUESTIONS.values():
        some = both[both["passed_x"] == question.passed]
        sides = (some[f"{question.column}_{side}"] for side in "xy")
        yield _by_case(some, *(each if question.counted else 1 - each for each in sides))


def _by_case(both: pd.DataFrame, *sides: pd.Series) -> tuple[pd.DataFrame, pd.DataFrame]:
    """As `weigh` takes them: a missing result could have been either."""
    baseline, variant = (
        pd.DataFrame({"value": each, "low": each.fillna(0), "high": each.fillna(1)})
        .groupby(both["case"])
        .mean()
        .assign(stale=False)
        for each in sides
    )
    return baseline, variant


def _directed(result: Comparison, lower_is_better: bool) -> Comparison:
    if not lower_is_better:
        return result
    return replace(result, lower_is_better=True, wins=result.losses, losses=result.wins)
