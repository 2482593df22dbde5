"""What History shows for one filter: its periods, its marks, and the runs behind a click."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Any

from redraft.core.project import Project
from redraft.core.wording import format_cost
from redraft.insights.queries import trends as stored
from redraft.insights.queries.trends import Step, Totals
from redraft.runs.selection import Selection

_MOST_PERIODS = 100


@dataclass(frozen=True)
class Timeline:
    """The days that have runs. `changes` says, by period, which variants or models changed."""

    wanted: Selection
    first: date
    last: date
    step: Step
    changes: dict[date, list[str]]


@dataclass(frozen=True)
class Behind:
    """The runs behind a point: those that meet a filter of the log's, or else a list."""

    wanted: Selection
    run_ids: Sequence[str] | None = None
    title: str = ""


def load_timeline(project: Project, wanted: Selection) -> Timeline | None:
    """None if no run meets the filter."""
    days = stored.first_and_last_day(project, wanted)
    if days is None:
        return None
    first, last = days
    span = (last - first).days
    step: Step = "day" if span < _MOST_PERIODS else "week" if span < 7 * _MOST_PERIODS else "month"
    changes: dict[date, list[str]] = {}
    # Earlier runs and other models are needed to know what counts as a change.
    for day, change in _changes(project, replace(wanted, since=None, model=None)):
        if first <= day <= last:
            changes.setdefault(period_start(day, step), []).append(change)
    return Timeline(wanted, first, last, step, changes)


def period_start(day: date, step: Step) -> date:
    return day - timedelta({"day": 0, "week": day.weekday(), "month": day.day - 1}[step])


def period_end(start: date, step: Step) -> date:
    if step == "month":
        return (start + timedelta(31)).replace(day=1) - timedelta(1)
    return start + timedelta(6 if step == "week" else 0)


def runs_behind(project: Project, timeline: Timeline, point: dict[str, Any]) -> Behind:
    """`point` is what a chart attached to it: a `period`, the log's filters, or a finer choice."""
    point, wanted = dict(point), timeline.wanted
    when = ""
    if period := point.pop("period", None):
        start = date.fromisoformat(period)
        end = period_end(start, timeline.step)
        wanted = replace(
            wanted, since=max(start, wanted.since or start), until=min(end, wanted.until or end)
        )
        when = f", {wanted.since}" + (f" to {wanted.until}" if wanted.until != wanted.since else "")
    if role := point.get("role"):
        return Behind(
            wanted, stored.runs_spent_on(project, wanted, role), f"runs with {role} calls{when}"
        )
    if tool := point.get("failed_tool"):
        return Behind(
            wanted,
            stored.runs_where_tool_failed(project, wanted, tool),
            f"runs where {tool} failed",
        )
    if scorer := point.get("scorer"):
        wanted = replace(wanted, variant=point["variant"])
        run_ids = stored.runs_scored_by(project, wanted, scorer, point["version"])
        return Behind(wanted, run_ids, f"runs of {wanted.variant} scored by {scorer}{when}")
    return Behind(replace(wanted, **point))


def headline_figures(totals: Totals) -> dict[str, str]:
    """Spend is a floor when some calls have no known price."""
    spend = format_cost(totals["spend"])
    if totals["unpriced"]:
        spend = f"over {spend.removeprefix('under ')}" if totals["spend"] >= 0.0001 else "unknown"
    return {
        "Runs": f"{totals['runs']:,}",
        "Errors": f"{totals['errors']:,}",
        "Spend": spend,
        "Thumbs up": f"{totals['up']:,}",
        "Thumbs down": f"{totals['down']:,}",
    }


def _changes(project: Project, wanted: Selection) -> list[tuple[date, str]]:
    """A version or model is new if the variant didn't use it earlier that day or on its last day.

    So two that run side by side, as in an experiment, are marked once.
    """
    seen: dict[tuple[str, int], dict[date, set[str]]] = {}
    changes = []
    for row in stored.configurations(project, wanted):
        parts = [
            (row["variant_hash"], f"version {row['version']}" if row["version"] else "edited"),
            (row["model"], f"model {row['model']}"),
            (row["critic_model"], f"critic {row['critic_model']}"),
        ]
        for part, (value, description) in enumerate(parts):
            if value is None:
                continue
            days = seen.setdefault((row["variant"], part), {})
            days.setdefault(row["day"], set())
            recent = set().union(*list(days.values())[-2:])
            if recent and value not in recent:
                changes.append((row["day"], f"{row['variant']}: {description}"))
            days[row["day"]].add(value)
    return list(dict.fromkeys(changes))
