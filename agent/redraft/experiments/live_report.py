"""A stored experiment's report, its interval over time, and its users for export."""

from collections import defaultdict
from dataclasses import dataclass, fields
from datetime import datetime

from redraft import history
from redraft.experiments.analysis import MetricResult, Report, Split, analyse
from redraft.experiments.definition import Experiment
from redraft.experiments.files import COLUMNS
from redraft.experiments.metrics import BUILT_IN, metric_named
from redraft.history import experiments as store
from redraft.history.database import Row
from redraft.records import RedraftError
from redraft.stats.sequential import Lift, Sample, lift
from redraft.tables import write_csv

LOOKS = 30


@dataclass(frozen=True)
class Look:
    """An arm's lift as it stood at one time. `users` is the fewer of its own and the baseline's."""

    at: datetime
    users: int
    lift: Lift


def _sample(row: Row) -> Sample:
    return Sample(*(row[each.name] for each in fields(Sample)))


def report_on(experiment: Experiment, baseline: str | None = None) -> Report:
    """Every metric, in every arm, against the experiment's baseline or the arm named."""
    base = experiment.arm_named(baseline) if baseline else experiment.baseline
    with history.read():
        users = store.users_by_arm(experiment.name)
        rows = store.samples(experiment.name, experiment.scorer)
        strays = store.stray_outcomes(experiment.name)
    samples = {(row["metric"], row["arm"]): _sample(row) for row in rows}
    names = dict.fromkeys([experiment.metric, *BUILT_IN, *(name for name, _ in samples)])
    metrics = [experiment.primary, *map(metric_named, list(names)[1:])]
    split = [Split(arm.name, arm.weight, users.get(arm.name, 0)) for arm in experiment.arms]
    return analyse(split, base.name, metrics, samples, experiment.smallest_lift, strays)


def lifts_over_time(
    experiment: Experiment, report: Report, result: MetricResult
) -> dict[str, list[Look]]:
    """For each arm but the baseline, what a report would have shown at several past times."""
    seen: dict[datetime, dict[str, Sample]] = defaultdict(dict)
    metric = result.metric
    for row in store.samples_over_time(experiment.name, experiment.scorer, metric.name, LOOKS):
        seen[row["looked_at"]][row["arm"]] = _sample(row)
    looks: dict[str, list[Look]] = {arm: [] for arm in result.lifts}
    for at, samples in seen.items():
        base = samples.get(report.baseline, Sample())
        for arm in looks.keys() & samples.keys():
            found = lift(base, samples[arm], result.alpha, metric.bounds)
            if found.ci_low is not None:
                looks[arm].append(Look(at, min(base.n, samples[arm].n), found))
    return looks


def export_csv(experiment: Experiment, metric: str | None = None) -> bytes:
    """A row for each assigned user, in the form that `redraft experiment report --file` reads."""
    rows = store.user_values(experiment.name, experiment.scorer, metric or experiment.metric)
    if metric and all(row["value"] is None for row in rows):
        raise RedraftError(f"No user of '{experiment.name}' has a value for '{metric}'.")
    return write_csv(list(COLUMNS), rows)
