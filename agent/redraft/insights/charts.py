"""History's charts, for the screen and the periodic report.

Each point's `customdata` starts with JSON that `trends.runs_behind` turns into its runs.
"""

import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from typing import Any, TypeVar

import plotly.graph_objects as go

from redraft.core.project import Project
from redraft.core.wording import category_label, count, shorten, stop_label
from redraft.insights.queries import trends as stored
from redraft.insights.queries.trends import PeriodScores
from redraft.insights.trends import Timeline, period_start
from redraft.render.chart_style import ACCENT, BAD, GOOD, NEUTRAL, WARNING, chart_label, translucent
from redraft.runs.colours import variant_colours
from redraft.runs.queries.outcomes import OUTCOMES
from redraft.stats.intervals import Interval, t_interval, wilson_interval

_Point = TypeVar("_Point", bound=Mapping[str, Any])

MOST_VARIANTS = 8
_DAYS = {"day": 1, "week": 7, "month": 30}
_ROLE_COLOURS = {"author": ACCENT, "critic": WARNING, "judge": GOOD, "utility": NEUTRAL}
_DASHES = ("solid", "dash", "dot", "dashdot")
_SYMBOLS = ("circle", "diamond", "square", "triangle-up")


@dataclass(frozen=True)
class Chart:
    """With no `figure` there is nothing to draw, and `caption` says why."""

    title: str
    figure: go.Figure | None
    caption: str = ""


def runs_chart(project: Project, timeline: Timeline) -> Chart:
    rows = stored.runs_by_variant(project, timeline.wanted, timeline.step)
    figure = _over_time(timeline, barmode="stack")
    shown = _busiest(rows, "runs")
    for name, colour in variant_colours(project, shown).items():
        _add_bars(figure, timeline, _having(rows, variant=name), "runs", name, colour, variant=name)
    others: Counter[Any] = Counter()
    for row in rows:
        others[row["period"]] += 0 if row["variant"] in shown else row["runs"]
    if rest := [{"period": period, "runs": runs} for period, runs in others.items() if runs]:
        _add_bars(figure, timeline, rest, "runs", "All others", NEUTRAL)
    return Chart(f"Runs by {timeline.step}", figure)


def score_charts(project: Project, timeline: Timeline, scorer: str) -> tuple[Chart, Chart]:
    """Pass rate and mean score. Each version of the scorer gets lines of its own."""
    rows = stored.scores_over_time(project, timeline.wanted, timeline.step, scorer)
    shown = variant_colours(project, _busiest(rows, "cases"))
    caption = "With 95% intervals. A change of cases can move the line as much as one of quality."
    caption += " One user's runs count as one."
    if unscored := sum(row["unscored"] for row in rows):
        caption += f" Left out: {count(unscored, 'unscored answer')}."
    if len({row["variant"] for row in rows}) > len(shown):
        caption += f" Only the {MOST_VARIANTS} busiest variants are drawn."

    scored = [row for row in rows if row["cases"]]
    low = min((row["lowest"] for row in rows if row["lowest"] is not None), default=0)
    high = max((row["highest"] for row in rows if row["highest"] is not None), default=0)
    binary = low >= 0 and high <= 1 and all(row["mean"] == row["pass_rate"] for row in scored)
    limits = (1, 5) if low >= 1 and high <= 5 else (-float("inf"), float("inf"))

    def rate(row: PeriodScores) -> tuple[float, Interval | None, int]:
        assert row["pass_rate"] is not None
        n = row["decided"]
        return row["pass_rate"], wilson_interval(row["pass_rate"] * n, n), n

    def mean(row: PeriodScores) -> tuple[float, Interval | None, int]:
        assert row["mean"] is not None
        ends = t_interval(row["mean"], row["sd"], row["cases"])
        ends = ends and Interval(max(ends.low, limits[0]), min(ends.high, limits[1]))
        return row["mean"], ends, row["cases"]

    rates = Chart("Pass rate", None, "Nothing that this scorer graded has a pass or a fail.")
    if decided := [row for row in rows if row["decided"]]:
        figure = _lines_with_intervals(timeline, decided, scorer, shown, rate, ".0%")
        rates = Chart(
            "Pass rate", figure.update_yaxes(range=[-0.03, 1.03], tickformat=".0%"), caption
        )
    if binary:
        return rates, Chart("Mean score", None, "This scorer only passes or fails. Choose a judge.")
    return rates, Chart(
        "Mean score", _lines_with_intervals(timeline, scored, scorer, shown, mean, ".2f")
    )


def spend_chart(project: Project, timeline: Timeline, unpriced: int) -> Chart:
    rows = stored.spend_by_role(project, timeline.wanted, timeline.step)
    caption = "Money that went out, judges included. Cached calls are free."
    if unpriced:
        caption += f" Left out: {count(unpriced, 'call')} with no known price; see Settings."
    if not any(row["spend"] for row in rows):
        return Chart("Cost by role", None, caption if unpriced else "Nothing was spent.")
    # Scoring old answers again spends money after the last run.
    timeline = replace(timeline, last=max(timeline.last, rows[-1]["period"]))
    figure = _over_time(
        timeline, barmode="stack", yaxis={"tickprefix": "$", "exponentformat": "none"}
    )
    for role, colour in _ROLE_COLOURS.items():
        if some := _having(rows, role=role):
            _add_bars(
                figure, timeline, some, "spend", role.capitalize(), colour, "$,.4f", role=role
            )
    return Chart("Cost by role", figure, caption)


def effort_charts(project: Project, timeline: Timeline) -> list[Chart]:
    rows = stored.effort_over_time(project, timeline.wanted, timeline.step)

    def chart(title: str, unit: str, columns: Mapping[str, str], nothing: str) -> Chart:
        figure, drawn = _over_time(timeline, yaxis={"rangemode": "tozero"}), False
        for (column, name), colour in zip(columns.items(), (ACCENT, WARNING), strict=False):
            known = [row for row in rows if row.get(column) is not None]
            drawn |= bool(known)
            figure.add_scatter(
                x=[row["period"] for row in known],
                y=[row.get(column) for row in known],
                customdata=[[_point(row)] for row in known],
                name=name,
                mode="lines+markers",
                cliponaxis=False,
                line_color=colour,
                hovertemplate=f"%{{x|%e %b %Y}}: %{{y:,.2~f}} {unit}<extra>{name}</extra>",
            )
        return Chart(title, figure) if drawn else Chart(title, None, nothing)

    seconds = {"seconds_p50": "Median (p50)", "seconds_p95": "Slowest 5% (p95)"}
    words = {"words_p50": "Median (p50)", "words_p95": "Longest 5% (p95)"}
    revisions = {"revisions": "Mean, of runs with a critic"}
    return [
        chart("Latency in seconds", "s", seconds, "No answered run has a time."),
        chart("Answer length in words", "words", words, "No run has an answer."),
        chart("Revisions per run", "revisions", revisions, "No run had a critic."),
    ]


def stop_reason_chart(project: Project, timeline: Timeline) -> Chart:
    rows = stored.stop_reasons(project, timeline.wanted)
    reasons = [row["stop_reason"] for row in rows]
    figure = _ranking()
    _add_ranked(
        figure,
        [stop_label(None if each == "running" else each) for each in reasons],
        [row["runs"] for row in rows],
        [{"stop_reason": each} for each in reasons],
        "Runs",
        [BAD if each in ("error", "critic_failed") else ACCENT for each in reasons],
    )
    return Chart("Why runs stopped", figure)


def category_chart(project: Project, timeline: Timeline) -> Chart:
    title, rows = "What the critic finds", stored.issue_categories(project, timeline.wanted)
    if not rows:
        return Chart(title, None, "The critic raised no issues.")
    figure = _ranking()
    names, runs = [row["category"] for row in rows], [row["runs"] for row in rows]
    points = [{"category": name} for name in names]
    _add_ranked(figure, list(map(category_label, names)), runs, points, "Runs", ACCENT)
    return Chart(title, figure, "Runs with at least one issue of each kind.")


def tool_chart(project: Project, timeline: Timeline) -> Chart:
    rows = stored.tool_use(project, timeline.wanted)
    if not rows:
        return Chart("Tool calls", None, "No run used a tool.")
    figure, names = _ranking(), [row["tool"] for row in rows]
    for title, calls, colour, key in (
        ("Worked", [row["worked"] for row in rows], ACCENT, "tool"),
        ("Failed", [row["failed"] for row in rows], BAD, "failed_tool"),
    ):
        _add_ranked(figure, names, calls, [{key: name} for name in names], title, colour)
    return Chart("Tool calls", figure)


def thumbs_chart(project: Project, timeline: Timeline) -> Chart:
    rows = stored.thumbs_over_time(project, timeline.wanted, timeline.step)
    if not rows:
        return Chart("Thumbs", None, "Nobody has given a thumb up or down.")
    figure = _over_time(timeline, barmode="stack")
    for thumb, colour in (("down", BAD), ("up", GOOD)):
        some = _having(rows, thumb=thumb)
        _add_bars(figure, timeline, some, "runs", thumb.capitalize(), colour, thumbs=thumb)
    return Chart("Thumbs", figure)


def outcomes_chart(project: Project, timeline: Timeline) -> Chart:
    rows = stored.outcomes_over_time(project, timeline.wanted, timeline.step)
    if not rows:
        return Chart("Outcomes", None, "No run has a CSAT, an escalation or a resolution.")
    figure = _over_time(timeline, barmode="stack")
    colours = BAD, WARNING, GOOD, translucent(BAD, 0.5), translucent(GOOD, 0.5)
    for (name, (title, _)), colour in zip(OUTCOMES.items(), colours, strict=True):
        if some := _having(rows, outcome=name):
            _add_bars(figure, timeline, some, "runs", title, colour, outcome=name)
    return Chart("Outcomes", figure, "A run counts under each outcome that was reported for it.")


def _over_time(timeline: Timeline, **layout: Any) -> go.Figure:
    """Axes that cover the timeline, with a dotted line wherever a variant or model changed."""
    days = _DAYS[timeline.step]
    first, last = (
        datetime.combine(period_start(day, timeline.step), time())
        for day in (timeline.first, timeline.last)
    )
    periods = (last - first).days // days + 1
    margin = timedelta(days * max(0.7, (5 - periods) / 2, periods / 50))
    xaxis: dict[str, Any] = {
        "type": "date",
        "range": [first - margin, last + margin],
        "tickformat": "%b %Y" if timeline.step == "month" else "%e %b",
        "dtick": 86_400_000 if (last - first).days < 7 else None,
    }
    line = {"color": NEUTRAL, "width": 1, "dash": "dot"}
    shapes, notes = [], []
    for period, changes in timeline.changes.items():
        at = period.isoformat()
        shapes.append(
            {
                "type": "line",
                "x0": at,
                "x1": at,
                "y0": 0,
                "y1": 1,
                "yref": "paper",
                "line": line,
                "layer": "below",
            }
        )
        text = "<br>".join(chart_label(shorten(each)) for each in changes[:12])
        notes.append(
            {
                "x": at,
                "y": 1,
                "yref": "paper",
                "text": "▼",
                "hovertext": text,
                "showarrow": False,
                "font": {"color": NEUTRAL, "size": 11},
            }
        )
    legend = {"traceorder": "normal"}
    return go.Figure(
        layout={
            "xaxis": xaxis,
            "shapes": shapes,
            "annotations": notes,
            "showlegend": True,
            "legend": legend,
        }
        | layout
    )


def _add_bars(
    figure: go.Figure,
    timeline: Timeline,
    rows: Sequence[Mapping[str, Any]],
    column: str,
    name: str,
    colour: str,
    number: str = ",",
    **filters: str,
) -> None:
    figure.add_bar(
        x=[row["period"] for row in rows],
        y=[row[column] for row in rows],
        customdata=[[_point(row, **filters)] for row in rows],
        width=_DAYS[timeline.step] * 86_400_000 * 0.8,
        name=chart_label(shorten(name, 30)),
        marker_color=colour,
        hovertemplate=f"%{{x|%e %b %Y}}: %{{y:{number}}}",
    )


def _lines_with_intervals(
    timeline: Timeline,
    rows: Sequence[PeriodScores],
    scorer: str,
    colours: Mapping[str, str],
    measure: Callable[[PeriodScores], tuple[float, Interval | None, int]],
    number: str,
) -> go.Figure:
    figure = _over_time(timeline)
    versions = list(dict.fromkeys(row["scorer_version"] for row in rows))
    for place, (variant, colour) in enumerate(colours.items()):
        # Side by side within the period, so that one variant's interval doesn't hide another's.
        nudge = timedelta(_DAYS[timeline.step] * 0.5 * ((place + 0.5) / len(colours) - 0.5))
        for at, version in enumerate(versions):
            if not (some := _having(rows, variant=variant, scorer_version=version)):
                continue
            points = [measure(row) for row in some]
            hovers = [
                f"{row['period'].day} {row['period']:%b %Y}: {value:{number}}"
                + (f" ({ends.low:{number}} to {ends.high:{number}})" if ends else "")
                + f", {count(n, 'case')}"
                for row, (value, ends, n) in zip(some, points, strict=True)
            ]
            behind = {"variant": variant, "scorer": scorer, "version": version}
            name = shorten(variant, 30) + (f" · {version}" if len(versions) > 1 else "")
            figure.add_scatter(
                x=[datetime.combine(row["period"], time()) + nudge for row in some],
                y=[value for value, _, _ in points],
                error_y={
                    "array": [ends and ends.high - value for value, ends, _ in points],
                    "arrayminus": [ends and value - ends.low for value, ends, _ in points],
                    "color": translucent(colour, 0.45),
                    "width": 0,
                },
                customdata=[[_point(row, **behind)] for row in some],
                hovertext=hovers,
                hovertemplate="%{hovertext}",
                name=chart_label(name),
                mode="lines+markers",
                line={"color": colour, "dash": _DASHES[at % 4]},
                marker={"symbol": _SYMBOLS[at % 4], "size": 7},
            )
    return figure


def _ranking() -> go.Figure:
    yaxis = {"autorange": "reversed", "type": "category", "automargin": True}
    return go.Figure(
        layout={"barmode": "stack", "yaxis": yaxis, "legend": {"traceorder": "normal"}}
    )


def _add_ranked(
    figure: go.Figure,
    names: Sequence[str],
    counts: Sequence[int],
    points: Sequence[Mapping[str, str]],
    name: str,
    colour: str | Sequence[str],
) -> None:
    figure.add_bar(
        y=list(map(chart_label, names)),
        x=counts,
        customdata=[[json.dumps(point)] for point in points],
        orientation="h",
        width=min(0.7, 0.15 * len(names)),
        name=name,
        marker_color=colour,
        hovertemplate="%{y}: %{x:,}",
    )


def _point(row: Mapping[str, Any], **filters: str) -> str:
    return json.dumps({"period": row["period"].isoformat(), **filters})


def _having(rows: Sequence[_Point], **values: str) -> list[_Point]:
    return [row for row in rows if all(row[key] == value for key, value in values.items())]


def _busiest(rows: Sequence[Mapping[str, Any]], column: str) -> list[str]:
    sizes: Counter[str] = Counter()
    for row in rows:
        sizes[row["variant"]] += row[column]
    return sorted(name for name, _ in sizes.most_common(MOST_VARIANTS))
