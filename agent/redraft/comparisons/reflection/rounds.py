"""Quality and cost by round, and how many revisions are worth paying for."""

from dataclasses import dataclass

import pandas as pd

from redraft.comparisons.verdicts import known_mean
from redraft.core.wording import count
from redraft.stats.intervals import Interval
from redraft.stats.metric import Metric
from redraft.stats.paired import adjust


@dataclass(frozen=True)
class Step:
    """The state after a number of revisions. Cost and tokens are cumulative means a run.

    `mean` grades the answer written in that round, or the delivered one for a run that had
    stopped. `delivered_mean` grades what would have been delivered with that as the limit.
    """

    revisions: int
    runs_reaching: int
    mean: float
    interval: Interval | None
    delivered_mean: float
    cost: float | None
    tokens: float | None


@dataclass(frozen=True)
class Curve:
    """Only runs with every answer scored are in it, so each step describes the same runs."""

    steps: list[Step]
    runs: int
    left_out: int
    worth_paying_for: int

    @property
    def advice(self) -> str:
        most, worth = len(self.steps) - 1, self.worth_paying_for
        if most < 0:
            return "No run has all of its answers scored, so rounds can't be compared."
        if most == 0:
            return "No run was revised, so there is nothing to say about revisions."
        if worth == 0:
            return "No revision has been shown to pay: none is confirmed to beat the first draft."
        advice = f"{count(worth, 'revision')} {'is' if worth == 1 else 'are'} worth paying for."
        if worth == most:
            return f"{advice} No run went further, so more may or may not help."
        return f"{advice} Later ones brought no gain that these cases can confirm."


def revision_curve(
    rounds: pd.DataFrame, spending: pd.DataFrame, metric: Metric, *, can_gain: bool = True
) -> Curve:
    """`rounds` also needs `critic_score` and `unmet`, by which a run picks its best answer.

    `spending` has `run_id`, `step`, `cost` and `tokens`: what a limit of `step` revisions adds.
    Unless the scores `can_gain`, which is to say show a gain, no revision is worth paying for.
    """
    has_gap = rounds["value"].isna().groupby(rounds["run_id"]).transform("any")
    left_out, rounds = rounds["run_id"][has_gap].nunique(), rounds[~has_gap]
    if rounds.empty:
        return Curve([], 0, left_out, 0)
    rounds = rounds.assign(step=rounds.groupby("run_id").cumcount())
    runs = rounds[rounds["delivered"]].set_index("run_id")
    last_step = rounds.groupby("run_id")["step"].max().reindex(runs.index)
    ranked = rounds.assign(met=~rounds["unmet"], critic_score=rounds["critic_score"].fillna(0))
    ranked = ranked.sort_values(["met", "critic_score", "step"], ascending=False)
    most = int(last_step.max())
    # A call that led to no answer, such as a revision cut short, is charged to the last step.
    spending = spending.merge(runs.index.to_frame(index=False), on="run_id")
    spending = spending.assign(step=spending["step"].clip(upper=max(most, 1)))

    def by_case(answers: pd.DataFrame, still_going: pd.Series) -> pd.Series:
        values = answers.set_index("run_id")["value"].reindex(runs.index)
        return values.where(still_going, runs["value"]).groupby(runs["case"]).mean()

    steps, under_limit = [], []
    for step in range(most + 1):
        written = by_case(rounds[rounds["step"] == step], last_step >= step)
        best_so_far = ranked[ranked["step"] <= step].drop_duplicates("run_id")
        under_limit.append(by_case(best_so_far, last_step > step))
        so_far = spending[spending["step"] <= step]
        totals = so_far.groupby("run_id")[["cost", "tokens"]].sum(skipna=False).reindex(runs.index)
        steps.append(
            Step(
                revisions=step,
                runs_reaching=int((last_step >= step).sum()),
                mean=float(written.mean()),
                interval=metric.interval(written),
                delivered_mean=float(under_limit[-1].mean()),
                cost=known_mean(totals, "cost"),
                tokens=known_mean(totals, "tokens"),
            )
        )
    worth = worth_paying_for(under_limit, metric) if can_gain else 0
    return Curve(steps, len(runs), left_out, worth)


def worth_paying_for(under_limit: list[pd.Series], metric: Metric) -> int:
    """The lowest limit that no higher one is confirmed to beat, given each limit's case values.

    The highest point of a noisy curve is partly luck, so a limit has to earn its place by a test,
    with Holm's correction across the limits tried.
    """
    chosen = 0
    while True:
        alone = [metric.compare(under_limit[chosen], each) for each in under_limit[chosen + 1 :]]
        verdicts = [each.verdict for each in adjust(alone)]
        if "better" not in verdicts and chosen == 0 and alone and alone[-1].verdict == "better":
            # The headline test, first draft against delivered, was not picked from among others.
            verdicts = [each.verdict for each in alone]
        if "better" not in verdicts:
            return chosen
        chosen += verdicts.index("better") + 1
