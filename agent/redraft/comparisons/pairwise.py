"""Head to head: a judge picks the better of two variants' answers, blind and in both orders."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from redraft import store
from redraft.comparisons.measure import COST
from redraft.comparisons.proof import is_critic
from redraft.comparisons.queries import PairwiseChoice, Side, load_pairwise, pairwise_judge_rows
from redraft.comparisons.study import Study
from redraft.comparisons.verdicts import Findings, length_warning
from redraft.core.project import Project
from redraft.core.records import Run, fingerprint
from redraft.core.wording import count, shorten
from redraft.jobs.background import Job
from redraft.jobs.state import JobState
from redraft.models import Gateway, estimate_cost
from redraft.runs.judging import judging_job
from redraft.scorers.judges.pairwise import IDENTICAL, PairwiseJudge
from redraft.scorers.judges.rubric import Judge
from redraft.scorers.scoring import JUDGE_FAILED
from redraft.stats.paired import Comparison, adjust
from redraft.stats.preferences import Pick, PreferenceTally, settle, tally_preferences
from redraft.stats.wording import NO_VERDICT, cautions, format_interval, format_p, verdict_sentence
from redraft.store.runs import call_rows

MANY_FLIPS = 0.25
_PROMPT_TOKENS, _REPLY_TOKENS, _TOKENS_A_WORD = 350, 120, 1.4


@dataclass(frozen=True)
class JudgedPair:
    """`picks` and `reasons` are with the baseline's answer first, and then with the variant's."""

    case: str
    baseline_run_id: str
    variant_run_id: str
    picks: tuple[Pick | None, Pick | None]
    reasons: tuple[str, str]

    @property
    def outcome(self) -> Pick | None:
        return settle(*self.picks)

    @property
    def flipped(self) -> bool:
        return None not in self.picks and self.picks[0] != self.picks[1]

    @property
    def failure(self) -> str | None:
        """Why a call failed, if one did."""
        both = zip(self.picks, self.reasons, strict=True)
        return next((why for pick, why in both if not pick and why.startswith(JUDGE_FAILED)), None)


@dataclass(frozen=True)
class HeadToHead:
    """One version of the judge on one variant. `identical` pairs are ties that it never saw."""

    baseline: str
    variant: str
    version: str
    model: str
    criterion: str
    pairs: list[JudgedPair]
    tally: PreferenceTally
    identical: int
    comparison: Comparison
    warnings: list[str]

    @property
    def flip_rate(self) -> float | None:
        asked = self.tally.n - self.identical
        return self.tally.flips / asked if asked else None

    @property
    def failures(self) -> Counter[str]:
        """The pairs that a failed call left undecided, by cause."""
        return Counter(pair.failure for pair in self.pairs if pair.failure)

    @property
    def sentence(self) -> str:
        result, tally = self.comparison, self.tally
        if not tally.n or (tally.unreadable and self.flip_rate is None):
            what = "calls failed" if self.failures else "replies could not be read"
            return f"{NO_VERDICT}the judge's {what}."
        lead = {
            "better": f"The judge prefers {self.variant} to {self.baseline}",
            "worse": f"The judge prefers {self.baseline} to {self.variant}",
            "inconclusive": "No clear preference",
        }[result.verdict]
        if result.withheld:
            return verdict_sentence(result, self.variant, self.baseline, "rate")
        return (
            f"{lead}: {self.variant} won {tally.wins:,}, lost {tally.losses:,} and tied "
            f"{tally.ties:,} (95% interval for wins less losses "
            f"{format_interval(result.ci_low, result.ci_high, 'rate')} points)."
        )

    @property
    def basis(self) -> str:
        tally, parts = self.tally, [f"Judged by {self.model}, blind and in both orders."]
        if self.flip_rate is not None:
            parts.append(
                f"Its choice flipped with the order on {count(tally.flips, 'pair')} "
                f"({self.flip_rate:.0%}); a flip counts as a tie."
            )
        if self.identical:
            parts.append(f"Tied without asking: {count(self.identical, 'identical pair')}.")
        if unreadable := tally.unreadable - self.failures.total():
            parts.append(f"Left out: {count(unreadable, 'pair')} with no readable choice.")
        return " ".join([*parts, f"p-value: {format_p(self.comparison.p_adjusted)}."])


@dataclass(frozen=True)
class Unjudged:
    """The pairs that a judge has yet to decide, in an order that makes any first few a sample."""

    pairs: list[tuple[str, str]]
    decided: int
    cost_a_pair: float | None


def head_to_heads(study: Study, findings: Findings) -> dict[str, HeadToHead]:
    """The latest pairwise judge's results for each variant that has any, with Holm's correction."""
    baseline = findings.baseline
    with store.read(study.project):
        stored = {
            each.variant: load_pairwise(
                study.project, study.sides[baseline], study.sides[each.variant]
            )
            for each in findings.contrasts
        }
    judged = {variant: _pairs(rows) for variant, rows in stored.items() if rows}
    tallies = [tally_preferences(pair.picks for pair in pairs) for pairs in judged.values()]
    family = adjust([tally.comparison() for tally in tallies])
    results = {}
    for (variant, pairs), tally, result in zip(judged.items(), tallies, family, strict=True):
        latest = stored[variant][-1]
        sides = study.sides[baseline], study.sides[variant]
        result = _unless_in_doubt(result, tally, sides, latest["model"])
        results[variant] = each = HeadToHead(
            baseline=baseline,
            variant=variant,
            version=latest["version"],
            model=latest["model"],
            criterion=latest["criterion"],
            pairs=pairs,
            tally=tally,
            identical=sum(pair.reasons[0] == IDENTICAL for pair in pairs),
            comparison=result,
            warnings=[],
        )
        each.warnings.extend(_warnings(each, findings))
    return results


def unjudged_pairs(study: Study, baseline: str, variant: str, judge: PairwiseJudge) -> Unjudged:
    """One pair a distinct case, from each side's first repeat that has an answer."""
    with store.read(study.project):
        sides = [study.results(COST, label) for label in (baseline, variant)]
        rows = load_pairwise(
            study.project, study.sides[baseline], study.sides[variant], judge.version
        )
    first, second = (
        side[~side["error"] & side["words"].notna()].drop_duplicates("case") for side in sides
    )
    decided = [pair.case for pair in _pairs(rows) if pair.outcome is not None]
    # A case's key is a hash, so its order is as good as random.
    pairs = first.merge(second, on="case").sort_values("case")
    pairs = pairs.drop_duplicates("seen_x").drop_duplicates("seen_y")
    pairs = pairs[~pairs["case"].isin(decided)]
    words = (pairs["words_x"] + pairs["words_y"]).mean() if len(pairs) else 0
    tokens = _PROMPT_TOKENS + int(words * _TOKENS_A_WORD)
    cost = estimate_cost(judge.judge.choice, 2 * tokens, 2 * _REPLY_TOKENS)
    return Unjudged(
        list(zip(pairs["run_id_x"], pairs["run_id_y"], strict=True)), len(decided), cost
    )


def job_key(study: Study, baseline: str, variant: str) -> str:
    sides = sorted(fingerprint(study.sides[label].where) for label in (baseline, variant))
    return f"pairwise-{fingerprint(sides)}"


def pairwise_job(
    study: Study,
    baseline: str,
    variant: str,
    judge: PairwiseJudge,
    goal: int,
    limits: Mapping[str, Any] | None = None,
) -> Job:
    """Judges pairs in both orders until `goal` are decided. Each is stored as soon as it is."""
    project, waiting = study.project, unjudged_pairs(study, baseline, variant, judge)

    async def both_orders(runs: list[Run], gateway: Gateway) -> str | None:
        preferences, earlier_calls = [], [len(run.calls) for run in runs]
        try:
            for first, second in (runs, runs[::-1]):
                preferences.append(await judge.prefer(first, second, gateway, first.calls.append))
        finally:
            # Calls are spend, so they are kept even if the pair was cut short.
            whole = [each.model_dump() for each in preferences] if len(preferences) == 2 else []
            spent = [
                call_rows(run, run.calls[known:])
                for run, known in zip(runs, earlier_calls, strict=True)
            ]
            await store.save(project, store.merge({"preferences": whole}, *spent))
        return next((each.reason for each in preferences if each.choice is None), None)

    job = judging_job(
        project,
        job_key(study, baseline, variant),
        {"judge": judge.judge.model_dump(mode="json"), "goal": goal},
        waiting.pairs[: max(goal - waiting.decided, 0)],
        both_orders,
        models=[judge.judge.choice],
        noun="pair",
        limits=limits,
    )
    make_latest(project, judge)
    return job


def ordered(state: JobState) -> tuple[PairwiseJudge, int]:
    """The judge and the goal of a job that left work undone."""
    return PairwiseJudge(Judge(**state.order["judge"])), state.order["goal"]


def make_latest(project: Project, judge: PairwiseJudge) -> None:
    """`head_to_heads` then gives this judge's choices."""
    pinned = judge.judge
    store.append(project, pairwise_judge_rows(judge.version, pinned.choice.name, pinned.rubric))


def _pairs(rows: list[PairwiseChoice]) -> list[JudgedPair]:
    """A case counts once, by the pair of runs judged last."""
    orders: dict[tuple[str, str, str], dict[bool, PairwiseChoice]] = defaultdict(dict)
    for row in rows:
        key = row["case"], row["baseline_run_id"], row["variant_run_id"]
        orders[key][row["baseline_first"]] = row
    by_case = {
        key[0]: JudgedPair(
            *key,
            picks=(both[True]["pick"], both[False]["pick"]),
            reasons=(both[True]["reason"] or "", both[False]["reason"] or ""),
        )
        for key, both in orders.items()
        if len(both) == 2
    }
    return [by_case[case] for case in sorted(by_case)]


def _unless_in_doubt(
    result: Comparison, tally: PreferenceTally, sides: tuple[Side, Side], model: str
) -> Comparison:
    """A winner must survive the unreadable pairs, and not owe its win to its own critic."""
    if result.verdict == "inconclusive":
        return result
    won = result.verdict == "better"
    wins, losses = tally.wins + tally.unreadable * (not won), tally.losses + tally.unreadable * won
    if PreferenceTally(wins, losses, tally.ties, 0, 0).comparison().verdict != result.verdict:
        return result.withhold("Pairs that the judge left undecided could undo the gap. Ask again.")
    loser, winner = (is_critic(side, model) for side in (sides if won else sides[::-1]))
    if winner and not loser:
        return result.withhold("The judge is the critic's own model. Ask another one.")
    return result


def _warnings(result: HeadToHead, findings: Findings) -> list[str]:
    warnings = []
    if failures := result.failures:
        [(cause, _)] = failures.most_common(1)
        warnings.append(f"Left out: {count(failures.total(), 'pair')}. {shorten(cause, 500)}")
    if (result.flip_rate or 0) >= MANY_FLIPS:
        warnings.append(
            f"Swapping the order changed {result.flip_rate:.0%} of the judge's choices: the "
            "answers are close, or this judge goes by position."
        )
    if result.comparison.verdict != "inconclusive":
        sides = [findings.summaries[name] for name in (result.variant, result.baseline)]
        ranked = sides if result.comparison.verdict == "better" else sides[::-1]
        warnings += filter(None, [length_warning(*ranked)])
    return warnings + cautions(result.comparison)
