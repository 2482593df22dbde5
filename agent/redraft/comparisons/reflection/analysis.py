"""Did reflection help? One variant's first drafts against the answers that it delivered.

The tables come from `queries`. A round's `value` and `passed` (1, 0 or NaN) are a scorer's, and
never the critic's.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Literal

import numpy as np
import pandas as pd

from redraft.comparisons.reflection.causes import Cause, find_causes
from redraft.comparisons.reflection.replay import approved
from redraft.comparisons.reflection.what_if import WhatIf, what_if
from redraft.comparisons.verdicts import Findings, compare_results, known_mean
from redraft.core.wording import count
from redraft.stats.intervals import Interval, wilson_interval
from redraft.stats.metric import Metric
from redraft.stats.paired import Comparison, Verdict, differences
from redraft.stats.wording import format_value

Flow = Literal["fixed", "broken", "still_right", "still_wrong", "same"]

DRAFT = "the first draft"
DELIVERED = "the delivered answer"


@dataclass(frozen=True)
class CriticMistake:
    """How often the critic erred, out of the answers on which it could have."""

    run_ids: list[str]
    mistakes: int
    chances: int
    interval: Interval | None

    @property
    def rate(self) -> float | None:
        return self.mistakes / self.chances if self.chances else None


@dataclass(frozen=True)
class Reflection:
    """`flows` holds run ids. Without a pass mark, fixed and broken mean scored better and worse.

    `revised` holds the scored runs that delivered something other than their first draft.
    `extra_cost` is what all scored runs spent after their first drafts. `corrected` is the gain by
    people's labels, where the judge's own figure is too suspect to lead with.
    """

    variant: str
    findings: Findings
    flows: dict[Flow, list[str]]
    has_pass_mark: bool
    revised: list[str]
    left_out: str
    extra_cost: float | None
    fixes_confirmed: bool
    replay: Callable[[], WhatIf] = field(repr=False)
    causes: list[Cause]
    accepted_failing: CriticMistake
    sent_back_passing: CriticMistake
    doubt: str = ""
    unsound: str = ""
    corrected: str = ""

    @cached_property
    def what_if(self) -> WhatIf:
        return self.replay()

    @property
    def comparison(self) -> Comparison:
        return self.findings.contrasts[0].comparison

    @property
    def runs(self) -> int:
        return sum(map(len, self.flows.values()))

    @property
    def net_fixes(self) -> int:
        return len(self.flows["fixed"]) - len(self.flows["broken"])

    @property
    def cost_per_net_fix(self) -> float | None:
        if self.extra_cost is None or self.net_fixes <= 0:
            return None
        return self.extra_cost / self.net_fixes

    @property
    def sentence(self) -> str:
        sentence = self.findings.contrasts[0].sentence
        if self.runs and not self.revised:
            return (
                "Reflection changed nothing: the first draft was delivered every time, in "
                f"{count(self.runs, 'run')}."
            )
        if self.corrected and self.comparison.verdict == "better":
            return f"Reflection helped. {self.corrected}"
        lead = {"better": "Reflection helped. T", "worse": "Reflection made answers worse. T"}
        if self.comparison.verdict in lead:
            return lead[self.comparison.verdict] + sentence[1:]
        return sentence

    @property
    def tally(self) -> str:
        """What the net change hides."""
        if not self.revised:
            return ""
        up, down = ("fixed", "broke") if self.has_pass_mark else ("improved", "worsened")
        return (
            f"Of {count(self.runs, 'first draft')}, reflection changed {len(self.revised):,}: it "
            f"{up} {len(self.flows['fixed']):,} and {down} {len(self.flows['broken']):,}."
        )

    @property
    def basis(self) -> str:
        result, unit = self.comparison, self.findings.metric.unit
        if not result.n:
            return self.left_out
        before, after = (format_value(m, unit) for m in (result.baseline_mean, result.variant_mean))
        repeats = " Repeats are averaged within a case." if self.runs > result.n else ""
        cases = f"{self.variant}, on {count(result.n, 'case')}"
        if self.findings.metric.pooled:
            cases = f"On {count(self.runs, 'scored run')}"
            repeats = repeats and (
                " Runs of one user, conversation or question are not independent, so the interval "
                f"rests on {count(result.n, 'such group')}."
            )
        return (
            f"{cases}: first draft {before}, delivered {after}.{repeats} {self.left_out}"
        ).strip()

    @property
    def warnings(self) -> list[str]:
        return [each[0].upper() + each[1:] for each in self.findings.contrasts[0].warnings]


def analyse_reflection(
    variant: str,
    rounds: pd.DataFrame,
    spending: pd.DataFrame,
    issues: pd.DataFrame,
    errors: pd.DataFrame,
    metric: Metric,
    doubt: str = "",
    unsound: str = "",
) -> Reflection:
    """`errors` has the `case`, `seen` and `due` of each run that failed.

    `doubt` is why these scores can't show a gain, and `unsound` why they can't show anything.
    """
    draft = rounds.drop_duplicates("run_id").set_index("run_id")
    delivered = rounds[rounds["delivered"]].set_index("run_id").reindex(draft.index)
    scored = draft["value"].notna() & delivered["value"].notna()
    findings = _draft_against_delivered(draft, delivered, scored, errors, metric, doubt, unsound)
    draft, delivered, metric = draft[scored], delivered[scored], findings.metric

    has_pass_mark = bool(draft["passed"].notna().all() and delivered["passed"].notna().all())
    gain = net = findings.contrasts[0].comparison
    if has_pass_mark:
        # A judge's mean can rise clearly while the number of passes doesn't.
        passes = (answers.groupby("case")["passed"].mean() for answers in (draft, delivered))
        gain = Metric(
            "Passes", "rate", scale=(0, 1), twins=metric.twins, pooled=metric.pooled
        ).compare(*passes)
    costs = spending.merge(draft.index.to_frame(index=False), on="run_id")
    priced = costs["run_id"].nunique() == len(draft) and known_mean(costs, "cost") is not None
    lost = {"with an error": len(errors), "unscored": int((~scored).sum())}
    left_out = ", ".join(f"{count(runs, 'run')} {why}" for why, runs in lost.items() if runs)
    flows = _flows(draft, delivered, has_pass_mark, metric)
    by = "passed" if has_pass_mark else "value"
    return Reflection(
        variant=variant,
        findings=findings,
        flows=flows,
        has_pass_mark=has_pass_mark,
        revised=list(draft.index[draft["origin"] != delivered["origin"]]),
        left_out=f"Left out: {left_out}." if left_out else "",
        extra_cost=float(costs["cost"][costs["step"] > 0].sum()) if priced else None,
        fixes_confirmed=gain.verdict == "better" and not doubt and not net.withheld,
        replay=partial(what_if, rounds, spending, metric, doubt or net.withheld, unsound),
        causes=find_causes(rounds, issues, flows["fixed"], flows["broken"], by),
        accepted_failing=_critic_mistake(rounds, passed=0, accepts=True),
        sent_back_passing=_critic_mistake(rounds, passed=1, accepts=False),
        doubt=doubt,
        unsound=unsound,
    )


def flow_labels(has_pass_mark: bool) -> dict[Flow, str]:
    if not has_pass_mark:
        return {"fixed": "Improved", "broken": "Worsened", "same": "Unchanged"}
    return {
        "fixed": "Fixed",
        "broken": "Broken",
        "still_right": "Unchanged, passing",
        "still_wrong": "Unchanged, failing",
    }


def critic_sentences(reflection: Reflection) -> list[str]:
    def sentence(mistake: CriticMistake, did: str, kind: str) -> str:
        if mistake.interval is None:
            return f"The critic saw no {kind} answer."
        low, high = (f"{end:.0%}" for end in mistake.interval)
        return (
            f"The critic {did} {mistake.mistakes:,} of {count(mistake.chances, f'{kind} answer')}: "
            f"{mistake.rate:.0%} (95% interval {low} to {high})."
        )

    if not (reflection.accepted_failing.chances or reflection.sent_back_passing.chances):
        return []
    return [
        sentence(reflection.accepted_failing, "accepted", "failing"),
        sentence(reflection.sent_back_passing, "sent back", "passing"),
    ]


def cost_sentence(reflection: Reflection) -> str:
    """What the critic and the revisions cost, and what that bought."""
    if reflection.extra_cost is None:
        return "The price of some calls is unknown, so there is no cost per net fix."
    if not reflection.extra_cost:
        return "Critiques and revisions cost no money."
    spent = f"Critiques and revisions cost {format_value(reflection.extra_cost, 'dollars')} in all"
    if reflection.cost_per_net_fix is None:
        return f"{spent}, and bought no net fix."
    doubt = "" if reflection.fixes_confirmed else ", though the gain may be chance"
    each = format_value(reflection.cost_per_net_fix, "dollars")
    return f"{spent}: {each} for each net fix{doubt}."


def rival_sentences(findings: Findings) -> list[str]:
    """Each rival against the reflecting variant, which is the baseline, and what it costs."""

    def share(part: float, whole: float) -> str:
        return f"{part / whole:.1f} times" if part >= whole else f"{part / whole:.0%}"

    own, sentences = findings.summaries[findings.baseline], []
    for contrast in findings.ranked:
        rival, price = findings.summaries[contrast.variant], "Their costs can't be compared."
        if own.cost and rival.cost is not None:
            amounts = " against ".join(format_value(each.cost, "dollars") for each in (rival, own))
            price = f"It costs {share(rival.cost, own.cost)} as much: {amounts} a run."
        elif own.tokens and rival.tokens is not None:
            price = f"It uses {share(rival.tokens, own.tokens)} as many tokens."
        sentences.append(" ".join([contrast.sentence, price, *contrast.warnings]))
    return sentences


def _draft_against_delivered(
    draft: pd.DataFrame,
    delivered: pd.DataFrame,
    scored: pd.Series,
    errors: pd.DataFrame,
    metric: Metric,
    doubt: str,
    unsound: str,
) -> Findings:
    """A run counts on both sides or on neither, so that repeats stay paired."""
    sides = []
    for name, answers in ((DRAFT, draft), (DELIVERED, delivered)):
        finished = answers[["case", "seen", "due", "words"]].assign(variant=name, error=False)
        sides += [
            finished.assign(value=answers["value"].where(scored)),
            errors.assign(value=np.nan, variant=name, error=True),
        ]
    # Such a run's draft has no score either, so its error counts against neither side.
    results = pd.concat(sides, ignore_index=True).assign(outage=True)
    barred: dict[str, tuple[Verdict, str]] = {DELIVERED: ("better", doubt)} if doubt else {}
    if unsound:
        seen = compare_results(results, metric, DRAFT, [DELIVERED]).contrasts[0].comparison
        barred = {DELIVERED: (seen.verdict, unsound)}
    return compare_results(results, metric, DRAFT, [DELIVERED], barred=barred)


def _flows(
    draft: pd.DataFrame, delivered: pd.DataFrame, has_pass_mark: bool, metric: Metric
) -> dict[Flow, list[str]]:
    groups: dict[Flow, pd.Series]
    if has_pass_mark:
        before, after = draft["passed"] == 1, delivered["passed"] == 1
        groups = {
            "fixed": ~before & after,
            "broken": before & ~after,
            "still_right": before & after,
            "still_wrong": ~before & ~after,
        }
    else:
        gaps = differences(draft["value"].to_numpy(), delivered["value"].to_numpy())
        gain = pd.Series(-gaps if metric.lower_is_better else gaps, index=draft.index)
        groups = {"fixed": gain > 0, "broken": gain < 0, "same": gain == 0}
    return {flow: draft.index[members].tolist() for flow, members in groups.items()}


def _critic_mistake(rounds: pd.DataFrame, *, passed: int, accepts: bool) -> CriticMistake:
    chances = rounds[(rounds["passed"] == passed) & rounds["verdict"].notna()]
    wrong = chances[approved(chances) == accepts]
    # Answers to one case resemble each other, so the interval counts each case once.
    cases = chances["seen"].nunique()
    interval = wilson_interval(len(wrong) / len(chances) * cases, cases) if cases else None
    return CriticMistake(wrong["run_id"].unique().tolist(), len(wrong), len(chances), interval)
