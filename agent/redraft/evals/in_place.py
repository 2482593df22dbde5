"""Scoring any selection of stored runs where it is, with no eval."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from pydantic import TypeAdapter

from redraft import store
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Run
from redraft.evals.estimate import Estimate, estimate_scoring
from redraft.jobs.background import Job
from redraft.library.queries.judges import judge_version_rows
from redraft.library.queries.suites import SuiteInfo
from redraft.models import Gateway
from redraft.runs.judging import judging_job
from redraft.runs.queries.grading import Standing, scoring_standing
from redraft.runs.queries.log import all_matches, find_runs
from redraft.runs.queries.records import load_runs
from redraft.runs.queries.teams import team_of_runs
from redraft.runs.scoring import pin_judges, score_ends
from redraft.runs.selection import Selection
from redraft.scorers.failures import first_failure
from redraft.scorers.restoring import restore_scorer
from redraft.scorers.scoring import Scorer

JOB_KEY = "score-runs"
_RUNS_LOOKED_AT = 200
_SELECTION = TypeAdapter(Selection)


@dataclass(frozen=True)
class Scoring:
    """The first and delivered answers of the `wanted` runs, or of a random `sample` of them."""

    project: Project
    wanted: Selection
    scorers: Sequence[Scorer]
    sample: int | None = None

    @classmethod
    def of(
        cls,
        project: Project,
        wanted: Selection,
        scorers: Sequence[Scorer],
        sample: int | None = None,
    ) -> Self:
        if not scorers:
            raise RedraftError("Choose a judge or a check.")
        if sample is not None and sample < 1:
            raise RedraftError("A sample needs at least one run.")
        if narrow := next((each for each in scorers if each.scope != "all"), None):
            raise RedraftError(f"'{narrow.name}' is for a suite's cases. Use it in an eval.")
        latest = find_runs(project, wanted, limit=_RUNS_LOOKED_AT).run_ids
        if wanted.passed is not None or wanted.themes:  # Its own scores would change who is meant.
            wanted = Selection(
                run_ids=[each for page in all_matches(project, wanted) for each in page]
            )
        return cls(project, wanted, pin_judges(scorers, team_of_runs(project, latest)), sample)

    @classmethod
    def from_order(cls, project: Project, order: Mapping[str, Any]) -> Self:
        scorers = [restore_scorer(*each) for each in order["scorers"]]
        return cls(project, _SELECTION.validate_python(order["wanted"]), scorers, order["sample"])

    def standing(self) -> Standing:
        return scoring_standing(self.project, self.wanted, self.sample, self.scorers)

    def counts(self) -> dict[str, int]:
        """A run is scored when every scorer has given a value to both of its answers."""
        runs, scored, *_ = self.standing()
        return {"runs": runs, "scored": scored, "unscored": runs - scored}

    def estimate(self, standing: Standing) -> Estimate:
        some = load_runs(self.project, standing.lacking[:20], with_calls=False)
        given = [len(run.case.model_dump_json(exclude_defaults=True)) for run in some]
        size = SuiteInfo(size=len(given), characters=sum(given))
        return estimate_scoring(self.scorers, len(standing.lacking), standing.answers, size)

    def job(self, limits: Mapping[str, Any] | None = None) -> Job:
        """Runs go in a random order, so whatever a cap or a cancel leaves is still a sample."""

        async def score(runs: list[Run], gateway: Gateway) -> str | None:
            return first_failure(await score_ends(self.project, runs[0], self.scorers, gateway))

        order = {
            "wanted": _SELECTION.dump_python(self.wanted, mode="json", exclude_defaults=True),
            "scorers": [[each.name, each.version, each.definition] for each in self.scorers],
            "sample": self.sample,
        }
        store.append(self.project, judge_version_rows(self.scorers))
        return judging_job(
            self.project,
            JOB_KEY,
            order,
            [[run_id] for run_id in self.standing().lacking],
            score,
            models=[each.choice for each in self.scorers if each.choice],
            noun="run",
            limits=limits,
        )
