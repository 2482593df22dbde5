"""Which variant answers a request, given its `model` and its user."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

from redraft import store
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Variant
from redraft.experiments.definition import Arm, Experiment, list_experiments
from redraft.experiments.releases import Event, Release, list_events, replay
from redraft.library.queries.variants import all_variants, all_versions
from redraft.store.changes import change_mark

Kind = Literal["experiment", "live", "variant"]


class UnknownModel(RedraftError):
    pass


class UserNeeded(RedraftError):
    pass


@dataclass(frozen=True)
class Route:
    """`experiment` is set only where the request counts in one."""

    arm: Arm
    experiment: Experiment | None = None


@dataclass(frozen=True)
class Directory:
    """All that `model` can name, as it was when `mark` was the history's change mark."""

    mark: bytes
    experiments: dict[str, Experiment]
    events: list[Event]
    variants: dict[str, Variant]
    versions: dict[str, list[Variant]]

    @classmethod
    def load(cls, project: Project) -> Self:
        with store.transaction(project):
            variants = {each.name: each for each in all_variants(project)}
            experiments = {each.name: each for each in list_experiments(project)}
            return cls(
                change_mark(project),
                experiments,
                list_events(project),
                variants,
                all_versions(project),
            )

    @cached_property
    def live(self) -> dict[str, list[Release]]:
        return replay(self.events, self.experiments)

    def kinds(self) -> dict[str, Kind]:
        """Each name once. A stored history or a new starter may give one to a variant too."""
        found: dict[str, Kind] = dict.fromkeys(self.experiments, "experiment")
        for name in self.live:
            found.setdefault(name, "live")
        for name in self.variants:
            found.setdefault(name, "variant")
        return found

    def route(self, model: str, user: str | None) -> Route:
        if experiment := self.experiments.get(model):
            # Asked for in any state, so that a client's omission shows before the start.
            if user is None:
                raise UserNeeded(f"'{model}' is an experiment, so `user` is needed to pick an arm.")
            if experiment.status == "running":
                return Route(experiment.arm_of(user), experiment)
            return Route(self.resting_arm(experiment))
        if model in self.live:
            return Route(self.live[model][-1].arm)
        variant = self._variant(model)
        return Route(Arm(name=variant.name, variant=variant))

    def earlier_arms(self, model: str) -> list[Arm]:
        """All that an experiment or a live name may have served, the latest last."""
        if experiment := self.experiments.get(model):
            return list(experiment.arms)
        own = [each for each in self.events if each.live_name == model]
        return [
            replay(own[:end], self.experiments)[model][-1].arm for end in range(1, len(own) + 1)
        ]

    def resting_arm(self, experiment: Experiment) -> Arm:
        """What everyone gets while it isn't running: its promoted arm, else its baseline."""
        standing = {
            release.event.happened_at: release.arm
            for releases in self.live.values()
            for release in releases
            if release.event and release.experiment == experiment.name
        }
        return standing[max(standing)] if standing else experiment.baseline

    def _variant(self, model: str) -> Variant:
        # Not resolve_variant: a request must never be able to name a file.
        if model in self.variants:
            return self.variants[model]
        name, _, version = model.rpartition("@")
        for variant in self.versions.get(name, ()):
            if version.removeprefix("v") == str(variant.version):
                return variant
        raise UnknownModel(
            f"There is no experiment, live name or variant called '{model}'. "
            "GET /v1/models lists them."
        )
