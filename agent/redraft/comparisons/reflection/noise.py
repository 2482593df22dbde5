"""The noise floor: how many answers a judge's own wavering makes look fixed or broken."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from redraft import store
from redraft.comparisons.measure import Measure
from redraft.comparisons.queries import EvalScorer, Side, load_rejudgements, rejudgement_rows
from redraft.comparisons.reflection.analysis import Reflection
from redraft.core.project import Project
from redraft.core.records import Run, fingerprint
from redraft.core.wording import count
from redraft.jobs.background import Job
from redraft.library.queries.judges import load_judge_version
from redraft.models import Gateway
from redraft.runs.judging import judging_job
from redraft.runs.scoring import score_run
from redraft.scorers.failures import call_failed, first_failure
from redraft.stats.intervals import Interval, wilson_interval

SAMPLE = 50


@dataclass(frozen=True)
class NoiseFloor:
    """Of `judged` answers seen twice, `flips` went from pass to fail or back.

    Only a run that was `revised` can look fixed or broken, as one text is never judged twice.
    """

    judge: str
    judged: int
    flips: int
    unreadable: int
    revised: int

    @property
    def interval(self) -> Interval | None:
        return wilson_interval(self.flips, self.judged)

    @property
    def each_way(self) -> float | None:
        """The runs that would look fixed, and as many broken, if revising changed nothing."""
        return self.revised * self.flips / self.judged / 2 if self.judged else None

    @property
    def sentence(self) -> str:
        if self.interval is None or self.each_way is None:
            return f"Asked again, {self.judge} gave no readable score."
        low, high = self.interval
        lost = f" {count(self.unreadable, 'reply', 'replies')} could not be used."
        return (
            f"Shown {count(self.judged, 'answer')} again, {self.judge} turned the result between "
            f"pass and fail on {self.flips:,} ({self.flips / self.judged:.0%}, 95% interval "
            f"{low:.0%} to {high:.0%}). That alone would make about {self.each_way:,.0f} of "
            f"{count(self.revised, 'revised run')} look fixed and as many look broken, or up to "
            f"{self.revised * high / 2:,.0f} each way.{lost if self.unreadable else ''}"
        )


def noise_floor(
    project: Project, side: Side, measure: Measure, judge: EvalScorer, reflection: Reflection
) -> NoiseFloor | None:
    """None until a sample has been judged again."""
    others = [name for name in measure.scorer_names if name != judge.name]
    rows = load_rejudgements(project, side, judge, others)
    if not rows:
        return None
    read = [row for row in rows if None not in (row["passed"], row["first_passed"])]
    flips = sum(row["passed"] != row["first_passed"] and not row["failed_anyway"] for row in read)
    return NoiseFloor(judge.name, len(read), flips, len(rows) - len(read), len(reflection.revised))


def next_sample(
    project: Project, side: Side, judge: EvalScorer, reflection: Reflection
) -> list[str]:
    """Revised runs that have had no second look, picked by a hash and so not by their scores."""
    waiting = set(reflection.revised) - _seen_again(project, side, judge)
    return sorted(waiting, key=fingerprint)[:SAMPLE]


def job_key(side: Side, judge: EvalScorer) -> str:
    runs = side.eval_id or repr(side.wanted)
    return f"noise-{fingerprint([runs, side.variant, judge.name, judge.version])}"


def noise_job(
    project: Project,
    side: Side,
    judge: EvalScorer,
    sample: list[str],
    limits: Mapping[str, Any] | None = None,
) -> Job:
    """Has the same judge grade one answer of each run afresh: its draft or its delivered one."""
    pinned = load_judge_version(project, judge.name, judge.version)

    async def second_look(runs: list[Run], gateway: Gateway) -> str | None:
        (run,) = runs
        take_draft = int(fingerprint(run.run_id), 16) % 2
        chosen = run.answers[0].round if take_draft else run.delivered_round or 0
        scores = await score_run(
            project, run, [pinned], gateway, rounds=[chosen], fresh=True, save=False
        )
        # A call that failed was no look at all.
        looks = [score for score in scores if not call_failed(score)]
        await store.save(project, rejudgement_rows(run.run_id, looks))
        return first_failure(scores)

    done = _seen_again(project, side, judge)
    return judging_job(
        project,
        job_key(side, judge),
        {"sample": sample},
        [[run_id] for run_id in sample if run_id not in done],
        second_look,
        models=[pinned.choice],
        noun="answer",
        limits=limits,
    )


def _seen_again(project: Project, side: Side, judge: EvalScorer) -> set[str]:
    looks = load_rejudgements(project, side, judge)
    return {row["run_id"] for row in looks if row["passed"] is not None}
