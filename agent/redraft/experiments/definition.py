"""An experiment as data: its arms, what it measures, and how its runs are judged."""

import re
from dataclasses import replace
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Variant, now
from redraft.experiments.assignment import assign
from redraft.experiments.metrics import (
    GUARDRAILS,
    NAME_PATTERN,
    Counting,
    Metric,
    guardrail_named,
    metric_named,
    silence_costs,
)
from redraft.experiments.queries import experiment_rows
from redraft.models.choice import undated
from redraft.scorers.judges.rubric import Judge
from redraft.stats.sequential import users_needed
from redraft.strategies.plan import PlanPins

Status = Literal["draft", "running", "paused", "stopped"]
MOST_ARMS = 8


class UnknownExperiment(RedraftError):
    pass


def checked_name(name: str) -> str:
    """A name that a client can send as `model`. It has no colon, so the hash is unambiguous."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", name):
        raise RedraftError(
            f"'{name[:80]}' can't be used as a name. Use up to 64 letters, digits, hyphens, dots "
            "and underscores, with no spaces, as in shorter-answers."
        )
    return name


class Arm(BaseModel):
    """One version of a variant. `pins` holds the models and lessons fixed at the start."""

    model_config = ConfigDict(frozen=True)

    name: str
    variant: Variant
    weight: int = Field(default=1, ge=1, le=1_000_000)
    pins: PlanPins | None = None

    def model(self, role: str) -> str | None:
        """The name of the model that was fixed for a role, if the arm has that role."""
        pinned = self.pins["models"].get(role) if self.pins else None
        return pinned["model"].rpartition("@")[0] if pinned else None


class Experiment(BaseModel):
    """The first arm is the baseline. `smallest_lift` and `sd` are in the metric's own units."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    name: str
    arms: tuple[Arm, ...]
    metric: str
    lower_is_better: bool
    count_as: Counting | None = None
    smallest_lift: float = Field(ge=1e-9, le=1e15)
    sd: float | None = Field(default=None, gt=0, le=1e15)
    answering: float = Field(default=1.0, ge=0.0001, le=1)
    guardrails: tuple[str, ...] = GUARDRAILS
    judge: Judge | None = None
    judge_share: float = Field(default=0.1, gt=0, le=1)
    judge_cap: float = Field(default=5.0, ge=0)
    status: Status = "draft"
    created_at: datetime = Field(default_factory=now)

    @field_validator("name")
    @classmethod
    def _usable_name(cls, name: str) -> str:
        return checked_name(name)

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if not 2 <= len(self.arms) <= MOST_ARMS:
            raise RedraftError(f"An experiment needs from 2 to {MOST_ARMS} variants.")
        if len({arm.name for arm in self.arms}) < len(self.arms):
            raise RedraftError("The same version of a variant can't be in two arms.")
        if not re.fullmatch(NAME_PATTERN, self.metric):
            raise RedraftError(
                "A metric's name has lower-case letters, digits and underscores, as in order_value."
            )
        if self.metric == "judge" and not self.judge:
            raise RedraftError("The judge's score can't be the primary metric without a judge.")
        if "judge" in self.guarded and not self.judge:
            raise RedraftError("The judge's score can't be a guardrail without a judge.")
        if self.judge and self.judge.sees_expected:
            raise RedraftError(
                f"The judge '{self.judge.name}' needs an expected answer, and live runs have none."
            )
        bounds = self.primary.bounds
        if bounds and self.smallest_lift >= bounds[1] - bounds[0]:
            raise RedraftError(
                f"{self.primary.title} runs from {bounds[0]:g} to {bounds[1]:g}, so it can't gain "
                f"{self.smallest_lift:g}. Give a rate's lift as a fraction: 5 points is 0.05."
            )
        return self

    @property
    def baseline(self) -> Arm:
        return self.arms[0]

    @property
    def weights(self) -> list[int]:
        return [arm.weight for arm in self.arms]

    @property
    def primary(self) -> Metric:
        return replace(
            metric_named(self.metric, self.count_as), lower_is_better=self.lower_is_better
        )

    @property
    def guarded(self) -> dict[str, Metric]:
        """The guardrails by name. The primary metric has its own test."""
        metrics = map(guardrail_named, self.guardrails)
        return {each.name: each for each in metrics if each.name != self.metric}

    @property
    def judged_by_own_critic(self) -> list[str]:
        """The arms that revise until the judge's own model is content."""
        judge = undated(self.scorer[1].rpartition("/")[0]) if self.scorer else None
        return [arm.name for arm in self.arms if undated(arm.model("critic") or "") == judge]

    @property
    def scorer(self) -> tuple[str, str] | None:
        return (self.judge.name, self.judge.version) if self.judge and self.judge.pinned else None

    @property
    def users_needed(self) -> int | None:
        """As planned, before any user was seen. None where the spread could not be guessed."""
        if self.sd is None:
            return None
        answering = 1.0 if self.primary.counts_everyone else self.answering
        costs = silence_costs(self.primary, self.sd, answering)
        return users_needed(
            self.smallest_lift, self.sd, self.weights, answering=answering, silence_costs=costs
        )

    def arm_of(self, user: str) -> Arm:
        return self.arms[assign(self.name, user, self.weights)]

    def arm_named(self, name: str) -> Arm:
        for arm in self.arms:
            if arm.name == name:
                return arm
        names = ", ".join(arm.name for arm in self.arms)
        raise RedraftError(f"'{self.name}' has no arm called '{name}'. Its arms are {names}.")


def list_experiments(project: Project) -> list[Experiment]:
    """Every experiment, newest first."""
    rows: list[dict[str, Any]] = [dict(row) for row in experiment_rows(project)]
    return [Experiment.model_validate(row.pop("definition") | row) for row in rows]


def load_experiment(project: Project, name: str) -> Experiment:
    experiments = {each.name: each for each in list_experiments(project)}
    if name not in experiments:
        known = f"There is: {', '.join(experiments)}." if experiments else "There are none yet."
        raise UnknownExperiment(f"There is no experiment called '{name}'. {known}")
    return experiments[name]
