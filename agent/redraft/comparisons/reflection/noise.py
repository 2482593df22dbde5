"""The noise floor: how many answers a judge's own wavering makes look fixed or broken."""

from dataclasses import dataclass

from redraft import store
from redraft.comparisons.queries import EvalScorer, Side, load_rejudgements, rejudgement_rows
from redraft.comparisons.reflection.analysis import Reflection
from redraft.comparisons.study import Measure
from redraft.core.project import Project
from redraft.core.records import Run, fingerprint
from redraft.core.words import count
from redraft.library.queries.judges import load_judge_version
from redraft.models import Gateway
from redraft.runs.judging import OnProgress, judge_each
from redraft.runs.scoring import score_run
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
    done = {
        row["run_id"]
        for row in load_rejudgements(project, side, judge)
        if row["passed"] is not None
    }
    return sorted(set(reflection.revised) - done, key=fingerprint)[:SAMPLE]


async def judge_again(
    project: Project, judge: EvalScorer, run_ids: list[str], on_progress: OnProgress | None = None
) -> None:
    """Have the same judge grade one answer of each run afresh: its draft or its delivered one."""
    pinned = load_judge_version(project, judge.name, judge.version)

    async def second_look(runs: list[Run], gateway: Gateway) -> None:
        (run,) = runs
        take_draft = int(fingerprint(run.run_id), 16) % 2
        chosen = run.answers[0].round if take_draft else run.delivered_round or 0
        scores = await score_run(
            project, run, [pinned], gateway, rounds=[chosen], fresh=True, save=False
        )
        await store.save(project, rejudgement_rows(run.run_id, scores))

    groups = [[run_id] for run_id in run_ids]
    await judge_each(
        project, groups, second_look, small_model=pinned.choice.small, on_progress=on_progress
    )
