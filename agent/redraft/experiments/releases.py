"""Live names, which serve the last promoted variant, and the record of who did what."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from datetime import datetime

from redraft.core.project import Project
from redraft.core.records import now
from redraft.experiments import queries
from redraft.experiments.definition import Arm, Experiment, list_experiments
from redraft.experiments.queries import Action
from redraft.store.connection import read


@dataclass(frozen=True)
class Event:
    """For a promotion or a roll-back, `arm` is what `live_name` served from then on."""

    experiment: str
    action: Action
    who: str
    live_name: str | None = None
    arm: str | None = None
    note: str = ""
    happened_at: datetime = field(default_factory=now)


@dataclass(frozen=True)
class Release:
    """`event` is None for the baseline that stands behind a name's first promotion."""

    experiment: str
    arm: Arm
    event: Event | None


def record(project: Project, event: Event) -> None:
    queries.store_event(project, asdict(event))


def list_events(project: Project) -> list[Event]:
    """Oldest first."""
    return [Event(**row) for row in queries.event_rows(project)]


def live_names(project: Project) -> dict[str, list[Release]]:
    """Each live name's releases that have not been rolled back. The last is being served."""
    with read(project):
        return replay(list_events(project), {each.name: each for each in list_experiments(project)})


def replay(events: Iterable[Event], experiments: dict[str, Experiment]) -> dict[str, list[Release]]:
    names: dict[str, list[Release]] = {}
    for event in events:
        if not event.live_name or not event.arm:
            continue
        releases, experiment = names.setdefault(event.live_name, []), experiments[event.experiment]
        if event.action == "rolled back":
            releases.pop()
            continue
        if not releases and event.arm != experiment.baseline.name:
            releases.append(Release(experiment.name, experiment.baseline, None))
        releases.append(Release(experiment.name, experiment.arm_named(event.arm), event))
    return names
