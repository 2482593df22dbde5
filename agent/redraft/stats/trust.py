"""Can a judge be trusted? The verdict comes from intervals, so a lucky sample can't earn it."""

from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from redraft.core.wording import count
from redraft.stats.agreement import (
    Agreement,
    Cases,
    Estimate,
    Rate,
    clustered_rate,
    concordance_interval,
    measure_agreement,
)

TrustVerdict = Literal["trustworthy", "doubtful", "too_few_labels", "too_few_scores", "not_random"]

FEWEST_LABELS = 20
PLENTY_OF_LABELS = 200
GOOD_KAPPA = 0.6
WORST_ERROR_RATE = 1 / 3

_HEADLINES = {
    "trustworthy": "Trustworthy",
    "doubtful": "Doubtful",
    "too_few_labels": "Too few labels",
    "too_few_scores": "Too few scores",
    "not_random": "No verdict",
}


@dataclass(frozen=True)
class Trust:
    """A judge held against people's labels.

    `false_passes` is out of the answers that people failed and `false_fails` out of those that
    they passed; both are None when there is no pass mark. `concordance` is weighted kappa.
    """

    verdict: TrustVerdict
    reason: str
    agreement: Agreement
    concordance: Estimate | None
    false_passes: Rate | None
    false_fails: Rate | None

    def withhold(self, reason: str) -> "Trust":
        """For labels that may not be a random sample: the figures stand, but prove nothing."""
        return replace(self, verdict="not_random", reason=reason)

    @property
    def headline(self) -> str:
        return _HEADLINES[self.verdict]

    @property
    def sentence(self) -> str:
        return f"{self.headline}: {self.reason}"

    def as_dict(self) -> dict[str, Any]:
        """What `redraft calibrate --json` prints for a judge and for a file alike."""
        figures = ("kappa", "weighted_kappa", "spearman", "kendall")
        return (
            {"n": self.agreement.n, "agreement": self.agreement.exact}
            | {name: getattr(self.agreement, name) for name in figures}
            | {"false_passes": self.false_passes, "false_fails": self.false_fails}
            | {"verdict": self.verdict, "sentence": self.sentence}
        )


def assess_judge(
    judge: ArrayLike, human: ArrayLike, *, pass_mark: float | None, cases: Cases = None
) -> Trust:
    """Judge the judge on aligned scores and labels, one pair an answer."""
    scores, labels = np.asarray(judge, dtype=float), np.asarray(human, dtype=float)
    agreement = measure_agreement(scores, labels)
    kappa = concordance_interval(scores, labels, cases)
    false_passes = false_fails = None
    if pass_mark is not None:
        wrong = (scores >= pass_mark) != (labels >= pass_mark)

        def mistakes(among: np.ndarray) -> Rate:
            kept = None if cases is None else list(compress(cases, among))
            return clustered_rate(wrong[among], kept)

        false_passes, false_fails = mistakes(labels < pass_mark), mistakes(labels >= pass_mark)

    errors = [
        _Errors(rate, judge_did, people_did)
        for rate, judge_did, people_did in [
            (false_passes, "passed", "failed"),
            (false_fails, "failed", "passed"),
        ]
        if rate is not None
    ]
    distinct_cases = labels.size if cases is None else len(set(cases))
    verdict, reason = _decide(labels, distinct_cases, agreement, kappa, errors)
    return Trust(verdict, reason, agreement, kappa, false_passes, false_fails)


@dataclass(frozen=True)
class _Errors:
    rate: Rate
    judge_did: str
    people_did: str

    @property
    def surely_high(self) -> bool:
        return self.rate.ci_low is not None and self.rate.ci_low > WORST_ERROR_RATE

    @property
    def surely_low(self) -> bool:
        return self.rate.ci_high is not None and self.rate.ci_high <= WORST_ERROR_RATE

    def __str__(self) -> str:
        rate = self.rate
        if not rate.total:
            return f"people have {self.people_did} none of the answers"
        return (
            f"it {self.judge_did} {rate.count:,} of the {count(rate.total, 'answer')} that people "
            f"{self.people_did} (95% interval {rate.ci_low:.0%} to {rate.ci_high:.0%})"
        )


def _decide(
    labels: np.ndarray,
    cases: int,
    agreement: Agreement,
    kappa: Estimate | None,
    errors: list[_Errors],
) -> tuple[TrustVerdict, str]:
    if not labels.size:
        return "too_few_labels", "none of the answers that this judge scored has a usable label."
    answers = count(labels.size, "labelled answer")
    if cases < FEWEST_LABELS:
        have = answers if cases == labels.size else f"{answers} on {count(cases, 'case')}"
        return "too_few_labels", f"only {have}, and a verdict needs at least {FEWEST_LABELS} cases."

    for each in errors:
        if each.surely_high:
            return "doubtful", f"{each}."
    # Kappa is 0 for any judge at all when people always give one score, so it says nothing then.
    if kappa is None or np.ptp(labels) == 0:
        return "too_few_labels", (
            f"people gave all {answers} the same score, so nothing shows whether the judge can "
            "tell good answers from bad."
        )

    name = "concordance" if agreement.exact is None else "weighted kappa"
    figure = f"{name} {kappa.estimate:.2f}, 95% interval {kappa.ci_low:.2f} to {kappa.ci_high:.2f}"
    evidence = f"on {answers} ({figure.replace('-', '−')}; {GOOD_KAPPA} or more is good)"
    if kappa.ci_high < GOOD_KAPPA:
        return "doubtful", f"it agrees poorly with people {evidence}."
    if kappa.ci_low < GOOD_KAPPA:
        if cases >= PLENTY_OF_LABELS:
            return "doubtful", f"its agreement with people is still only borderline {evidence}."
        return "too_few_labels", f"it is not yet clear that it agrees with people {evidence}."

    for each in errors:
        if each.surely_low:
            continue
        if each.rate.total >= PLENTY_OF_LABELS / 2:
            return "doubtful", f"it follows people's scores {evidence}, but {each}."
        return "too_few_labels", (
            f"it follows people's scores {evidence}, but {each}. More labels will show whether "
            "its passes and fails can be relied on."
        )
    found = ", and its passes and fails mostly match theirs" if errors else ""
    return "trustworthy", f"it agrees well with people {evidence}{found}."
