"""What the webhook reports, once each: a winner, a broken guardrail, a ratio alarm, a fall."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta

import pandas as pd
from filelock import FileLock, Timeout

from redraft.comparisons.traffic.study import THESE_RUNS, traffic_study
from redraft.core.address import screen_url
from redraft.core.project import Project
from redraft.core.records import fingerprint, now
from redraft.core.settings import secret
from redraft.experiments import queries, summary, webhook
from redraft.experiments.definition import list_experiments
from redraft.experiments.live_report import report_on
from redraft.experiments.webhook import Alert
from redraft.insights.drift import find_drift
from redraft.runs.selection import Selection
from redraft.stats.shift import Shift, find_shift
from redraft.stats.wording import format_value

RECENT, BEFORE = timedelta(days=7), timedelta(days=28)
FALL_ALPHA = 0.002
"""It is looked for again and again, so each look is held to much less than 5%."""
_QUIET_AFTER_A_FALL = RECENT + BEFORE / 2


def send_alerts(project: Project, *, falls: bool = True) -> None:
    """One that can't be sent raises, and is sent the next time if it still holds."""
    if not secret(webhook.URL):
        return
    with suppress(Timeout), FileLock(project.folder / "alerts.lock", timeout=0):
        sent = queries.sent_alerts(project)
        found = [*_of_experiments(project), *(_falls(project, sent) if falls else ())]
        for alert in (each for each in found if each.alert_id not in sent):
            webhook.send(alert, project.name)
            queries.note_alert(project, alert.alert_id, alert.kind)


def recent_fall(graded: pd.DataFrame, at: datetime, lower_is_better: bool) -> Shift | None:
    """The last week against the four before it, if it is clearly worse."""
    age = at.replace(tzinfo=None) - graded["started_at"]
    looked_at = age.between(timedelta(), RECENT + BEFORE)
    own, is_recent = graded[looked_at], age[looked_at] < RECENT
    shift = find_shift(own["value"], is_recent, own["seen"], FALL_ALPHA)
    worse = shift and shift.is_clear and (shift.after > shift.before) == lower_is_better
    return shift if worse else None


def _alert(project: Project, kind: str, about: object, text: str, link: str) -> Alert:
    return Alert(f"msg_{fingerprint([project.name, kind, about])}", kind, text, link)


def _of_experiments(project: Project) -> Iterator[Alert]:
    for experiment in (each for each in list_experiments(project) if each.status == "running"):
        report, name = report_on(project, experiment), experiment.name
        link = screen_url(project, "experiments", experiment=name)
        finding = f"In {name}: {summary.headline(report)}"
        if not report.sample_ratio_ok:
            yield _alert(project, "experiment.ratio_alarm", name, finding, link)
        if report.winner:
            yield _alert(project, "experiment.winner", [name, report.winner], finding, link)
        for arm in report.primary.lifts:
            lines = summary.broken_guardrails(report, arm)
            for each, line in zip(report.broken_guardrails(arm), lines, strict=True):
                about, text = (
                    [name, arm, each.metric.name],
                    f"In {name}, a guardrail is broken. {line}",
                )
                yield _alert(project, "experiment.guardrail", about, text, link)


def _falls(project: Project, sent: dict[str, queries.SentAlert]) -> Iterator[Alert]:
    at = now()
    for drift in find_drift(project, Selection(since=(at - timedelta(days=2)).date())):
        if drift.fell:
            link = screen_url(project, "insights", tab="trends", variant=drift.later["variant"])
            about = [drift.later["eval_id"], drift.later["variant"]]
            yield _alert(project, "quality.suite_fell", about, drift.sentence, link)
    kind = "quality.traffic_fell"
    if any(each.kind == kind and at - each.sent_at < _QUIET_AFTER_A_FALL for each in sent.values()):
        return
    study = traffic_study(project, Selection(since=(at - RECENT - BEFORE).date(), in_evals=False))
    if study is None or study.unsound:
        return
    measure = study.measures[0]
    graded = study.results(measure, THESE_RUNS).dropna(subset="value")
    if fall := recent_fall(graded, at, measure.metric.lower_is_better):
        before, after = (format_value(each, measure.metric.unit) for each in fall[:2])
        text = (
            f"Quality has fallen. {measure.metric.name} is {after} over the last {RECENT.days} "
            f"days, against {before} in the {BEFORE.days} before."
        )
        yield _alert(
            project, kind, str(at.date()), text, screen_url(project, "insights", days="30")
        )
