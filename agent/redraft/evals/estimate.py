"""How many calls an eval will make, and roughly what they will cost."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from redraft.core.wording import count, format_cost
from redraft.evals.drafts import draft_groups
from redraft.evals.setup import Setup, destinations, on_cluster
from redraft.library.queries.suites import SuiteInfo
from redraft.models import ModelChoice, estimate_cost, estimate_tokens
from redraft.scorers.scoring import Scorer
from redraft.strategies.plan import Plan

# Typical sizes in tokens. A reasoning model can use several times as many.
_ANSWER = 300
_CRITIC_PROMPT, _CRITIQUE = 600, 250
_JUDGE_PROMPT, _JUDGEMENT = 300, 100
_BRIEFING = 3000
_CHARACTERS_A_TOKEN = 4


@dataclass(frozen=True)
class Estimate:
    """From every draft being accepted to none being. Tool steps add to it; the cache takes away.

    The costs are None when a model has no known price.
    """

    runs: int
    fewest_calls: int
    most_calls: int
    least_cost: float | None
    most_cost: float | None
    unpriced: list[str]
    judged: bool
    sent_to: str

    @property
    def sentence(self) -> str:
        return f"{self.size_and_cost} {self.sent_to}".strip()

    @property
    def size_and_cost(self) -> str:
        calls = count(self.most_calls, "model call")
        if self.fewest_calls < self.most_calls:
            calls = f"{self.fewest_calls:,} to {calls}"
        size = f"{count(self.runs, 'run')} and {calls}{', judges included' if self.judged else ''}"
        if self.unpriced:
            return f"{size}. The cost is unknown: there is no price for {', '.join(self.unpriced)}."
        if not self.most_cost:
            return f"{size}, at no cost."
        costs = dict.fromkeys(map(format_cost, (self.least_cost, self.most_cost)))
        return f"{size}, costing roughly {' to '.join(costs)}."


@dataclass(frozen=True)
class _Calls:
    choice: ModelChoice
    number: float
    input_tokens: float
    output_tokens: float

    @property
    def cost(self) -> float | None:
        each = estimate_cost(self.choice, round(self.input_tokens), round(self.output_tokens))
        return None if each is None else each * self.number


def estimate(setup: Setup) -> Estimate:
    suite, runs = setup.suite, setup.suite.size * setup.repeats
    fewest: list[_Calls] = []
    most: list[_Calls] = []
    groups = draft_groups({plan.variant.name: plan for plan in setup.plans})
    later = {name for names in groups for name in names[1:]}
    for plan in setup.plans:
        shares = plan.variant.name in later
        effort = plan.strategy.effort(plan.variant, plan.options)
        for calls, number, answers in (
            (fewest, effort.fewest_calls, effort.fewest_answers),
            (most, effort.most_calls, effort.most_answers),
        ):
            calls += _own_calls(plan, suite, runs, number, has_draft=shares or bool(setup.drafts))
            calls += _judge_calls(setup.scorers, suite, runs * (answers - shares))
    total = _total(runs * len(setup.plans), fewest, most, setup.scorers, setup.plans)
    return replace(total, sent_to=f"{total.sent_to} {on_cluster(setup.limits)}".strip())


def estimate_scoring(
    scorers: Sequence[Scorer], runs: int, answers: int, suite: SuiteInfo | None
) -> Estimate:
    """For scoring stored answers. Imported ones have no suite."""
    calls = _judge_calls(scorers, suite or SuiteInfo(size=1), answers)
    return _total(runs, calls, calls, scorers)


def _own_calls(
    plan: Plan, suite: SuiteInfo, runs: int, calls_a_run: int, *, has_draft: bool
) -> list[_Calls]:
    variant = plan.variant
    prompt = suite.mean_characters / _CHARACTERS_A_TOKEN
    prompt += estimate_tokens(variant.system + variant.prompt) + _BRIEFING * bool(suite.attachments)
    answer = min(variant.max_tokens or _ANSWER, _ANSWER)
    written = calls_a_run / 2 if plan.critic else calls_a_run
    calls = []
    if plan.author:
        # Each revision is shown the answer and the critique before it.
        shown = (answer + _CRITIQUE) * (written - 1) / written if plan.critic else 0
        calls.append(
            _Calls(plan.author, runs * (written - has_draft), prompt + max(shown, 0), answer)
        )
    if plan.critic:
        seen = prompt + answer + _CRITIC_PROMPT
        calls.append(_Calls(plan.critic, runs * written, seen, _CRITIQUE))
    return calls


def _judge_calls(scorers: Sequence[Scorer], suite: SuiteInfo, answers: int) -> list[_Calls]:
    seen = suite.mean_characters / _CHARACTERS_A_TOKEN + _ANSWER + _JUDGE_PROMPT
    return [
        _Calls(
            choice,
            answers * (suite.with_behaviour / suite.size if judge.scope == "behaviour" else 1),
            seen + estimate_tokens(judge.definition.get("rubric", "")),
            _JUDGEMENT,
        )
        for judge in scorers
        if (choice := judge.choice)
    ]


def _total(
    runs: int,
    fewest: list[_Calls],
    most: list[_Calls],
    scorers: Sequence[Scorer],
    plans: Sequence[Plan] = (),
) -> Estimate:
    unpriced = sorted({each.choice.name for each in most if each.cost is None})

    def cost(calls: list[_Calls]) -> float | None:
        return None if unpriced else sum(each.cost or 0 for each in calls)

    return Estimate(
        runs,
        fewest_calls=round(sum(each.number for each in fewest)),
        most_calls=round(sum(each.number for each in most)),
        least_cost=cost(fewest),
        most_cost=cost(most),
        unpriced=unpriced,
        judged=any(scorer.choice for scorer in scorers),
        sent_to=destinations(plans, scorers),
    )
