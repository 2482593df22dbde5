"""A stored experiment's report, its interval over time, and its users for export."""

from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from redraft import store
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.experiments import queries
from redraft.experiments.analysis import MetricResult, Report, Split, analyse, measure
from redraft.experiments.definition import Experiment
from redraft.experiments.files import as_csv
from redraft.experiments.metrics import BUILT_IN, MEASURED, Metric, metric_named
from redraft.experiments.values import Values
from redraft.stats.sequential import Lift

LOOKS = 30
_OF_THE_ANSWER = ("judge", "words")


@dataclass(frozen=True)
class Look:
    """An arm's lift as it stood at one time. `users` is the fewer of its own and the baseline's."""

    at: datetime
    users: int
    lift: Lift


class _Stored:
    """An experiment's users and values, which can be seen as they stood at any time."""

    def __init__(self, project: Project, experiment: Experiment, metric: str | None = None) -> None:
        self.project = project
        self.users: dict[str, list[str]] = {arm.name: [] for arm in experiment.arms}
        self._columns: dict[tuple[str | None, str], list[np.ndarray]] = {}
        for row in queries.observations(project, experiment.name, experiment.scorer, metric):
            columns = [np.array(row[name]) for name in ("owners", "values", "times")]
            self._columns[row["metric"], row["arm"]] = columns
            if users := row["users"]:
                self.users[row["arm"]] = [users[at] for at in np.argsort(columns[0])]

    @property
    def metrics(self) -> list[str]:
        return [metric for metric, _ in self._columns if metric and metric != queries.WITHHELD]

    def times(self, metric: str | None) -> np.ndarray:
        return np.concatenate([self._until(metric, arm, np.inf)[2] for arm in self.users])

    def values(self, metric: str, until: float = np.inf) -> dict[str, Values]:
        found = {}
        for arm in self.users:
            users = len(self._until(None, arm, until)[0])
            owners, failed, _ = self._until("unanswered", arm, until)
            failures = np.bincount(owners, failed, users).astype(float)
            if metric in _OF_THE_ANSWER:
                # Or an arm would gain by having its worst answers withheld.
                failures += np.bincount(self._until(queries.WITHHELD, arm, until)[0], None, users)
            own = Values(failures, *self._until(metric, arm, until)[:2])
            found[arm] = own if metric in MEASURED else own.all_due()
        return found

    def _until(self, metric: str | None, arm: str, until: float) -> list[np.ndarray]:
        empty = [np.zeros(0, int), np.zeros(0), np.zeros(0, int)]
        columns = self._columns.get((metric, arm), empty)
        return [column[columns[2] <= until] for column in columns]


def report_on(project: Project, experiment: Experiment, baseline: str | None = None) -> Report:
    """Every metric, in every arm, against the experiment's baseline or the arm named."""
    base = experiment.arm_named(baseline) if baseline else experiment.baseline
    with store.read(project):
        stored = _Stored(project, experiment)
        strays = queries.stray_outcomes(project, experiment.name)
    names = dict.fromkeys([experiment.metric, *experiment.guarded, *BUILT_IN, *stored.metrics])
    values = {(name, arm): own for name in names for arm, own in stored.values(name).items()}
    metrics = [metric_of(experiment, name) for name in names]
    split = [Split(arm.name, arm.weight, len(stored.users[arm.name])) for arm in experiment.arms]
    return analyse(
        split,
        base.name,
        metrics,
        values,
        experiment.smallest_lift,
        strays,
        experiment.judged_by_own_critic,
        experiment.guarded,
    )


def metric_of(experiment: Experiment, name: str | None) -> Metric:
    if not name or name == experiment.metric:
        return experiment.primary
    return experiment.guarded.get(name) or metric_named(name)


def lifts_over_time(
    project: Project, experiment: Experiment, report: Report, result: MetricResult
) -> dict[str, list[Look]]:
    """For each arm but the baseline, what a report would have shown at several past times."""
    metric = result.metric
    stored = _Stored(project, experiment, metric.name)
    looks: dict[str, list[Look]] = {arm: [] for arm in result.lifts}
    times = stored.times(metric.name)
    if not times.size:
        return looks
    if metric.counts_everyone:
        times = np.append(times, stored.times(None))
    # Closer together at first, where the interval changes fastest.
    shares = (np.arange(1, LOOKS + 1) / LOOKS) ** 2
    for time in np.unique(np.quantile(times, shares, method="higher")):
        then = measure(metric, stored.values(metric.name, time), report.baseline, result.alpha)
        for arm, found in then.lifts.items():
            if found.ci_low is not None:
                users = min(then.samples[arm].n, then.samples[report.baseline].n)
                looks[arm].append(Look(datetime.fromtimestamp(time / 1e6, UTC), users, found))
    return looks


def export_csv(project: Project, experiment: Experiment, metric: str | None = None) -> bytes:
    """Every assigned user, in the form that `redraft experiment report --file` reads."""
    measured = metric_of(experiment, metric)
    stored = _Stored(project, experiment, measured.name)
    values = stored.values(measured.name)
    if metric and not any(own.given.size for own in values.values()):
        raise RedraftError(f"No user of '{experiment.name}' has a value for '{metric}'.")
    return as_csv(stored.users, values, measured.counting)
