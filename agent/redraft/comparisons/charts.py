"""A comparison's charts, for the screen and the report. Each sums up every case."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
import plotly.graph_objects as go

from redraft.comparisons.breakdown import Slice
from redraft.comparisons.verdicts import Findings, Summary
from redraft.core.wording import count, shorten
from redraft.render.chart_style import NEUTRAL, chart_label, translucent
from redraft.stats.intervals import Interval
from redraft.stats.metric import Metric
from redraft.stats.wording import Unit, format_diff, format_interval, format_value

Colours = Mapping[str, str]

_MOST_BARS = 11
_HOVER = "%{hovertext}<extra></extra>"


class CostAxis(NamedTuple):
    """Dollars where they are known, and otherwise tokens, which follow them."""

    field: Literal["cost", "tokens"]
    title: str
    factor: float

    def of(self, measured: Any) -> float | None:
        amount = getattr(measured, self.field)
        return None if amount is None else amount * self.factor

    @property
    def layout(self) -> dict[str, Any]:
        prefix = "$" if self.field == "cost" else ""
        return {"title": self.title, "tickprefix": prefix, "rangemode": "tozero"}


DOLLARS = CostAxis("cost", "Cost of 1,000 runs", 1000)
TOKENS = CostAxis("tokens", "Tokens a run (no prices to compare)", 1)


def cost_axis(measured: Sequence[Any]) -> CostAxis | None:
    """The axis that places most of `measured`, which have `cost` and `tokens`."""

    def placed(axis: CostAxis) -> int:
        amounts = [amount for each in measured if (amount := axis.of(each)) is not None]
        return len(amounts) if any(amounts) else 0

    best = max((DOLLARS, TOKENS), key=placed)
    return best if placed(best) else None


def label(name: object, length: int = 28) -> str:
    return chart_label(shorten(str(name), length))


def value_axis(metric: Metric) -> dict[str, Any]:
    axis: dict[str, Any] = {"title": label(metric.name, 40)}
    if metric.unit == "rate":
        return axis | {"tickformat": ".1~%"}
    return axis | {"tickprefix": "$"} if metric.unit == "dollars" else axis


def error_bars(
    middles: Sequence[float | None], intervals: Sequence[Interval | None], colour: str
) -> dict[str, Any]:
    ends = [
        (middle - interval.low, interval.high - middle)
        if interval and middle is not None
        else (None, None)
        for middle, interval in zip(middles, intervals, strict=True)
    ]
    below, above = zip(*ends, strict=True)
    return {"arrayminus": below, "array": above, "color": colour, "thickness": 2, "width": 5}


def differences_chart(findings: Findings, colours: Colours) -> go.Figure:
    """Each variant's gap to the baseline, with its interval."""
    unit, figure = findings.metric.unit, go.Figure()
    factor = 100 if unit == "rate" else 1
    reach = 0.0
    for row, each in enumerate(findings.contrasts):
        result, colour = each.comparison, colours[each.variant]
        if result.diff is None:
            continue
        ends = None
        if result.ci_low is not None and result.ci_high is not None:
            ends = Interval(result.ci_low * factor, result.ci_high * factor)
        reach = max(reach, *map(abs, ends or [result.diff * factor]))
        gap = format_diff(result.diff, unit)
        interval = format_interval(result.ci_low, result.ci_high, unit)
        figure.add_scatter(
            x=[result.diff * factor],
            y=[row],
            mode="markers+text",
            text=[chart_label(gap)],
            textposition="top center",
            cliponaxis=False,
            marker={"size": 13, "color": colour},
            error_x=error_bars([result.diff * factor], [ends], colour),
            hovertext=[chart_label(f"{each.variant}: {gap} (95% interval {interval})")],
            hovertemplate=_HOVER,
        )
    figure.add_vline(
        0, line={"color": colours[findings.baseline], "width": 1, "dash": "dot"}, layer="below"
    )
    sides = ("Better", "Worse") if findings.metric.lower_is_better else ("Worse", "Better")
    for x, text, anchor in ((0, f"← {sides[0]}", "left"), (1, f"{sides[1]} →", "right")):
        place = {"x": x, "y": 1, "xref": "paper", "yref": "paper", "yanchor": "bottom"}
        figure.add_annotation(text=text, xanchor=anchor, showarrow=False, **place)
    reach = 1.15 * reach or 1
    title = f"Difference from {label(findings.baseline)}" + (", in points" * (unit == "rate"))
    return figure.update_layout(
        xaxis={"title": title, "range": [-reach, reach], "zeroline": False, "showgrid": True},
        yaxis=_rows_axis([each.variant for each in findings.contrasts]),
        showlegend=False,
        height=_height(len(findings.contrasts)),
    )


def wins_chart(findings: Findings, colours: Colours) -> go.Figure:
    """For each variant, the cases that it won, tied and lost, in the colour of the winner."""
    results = [each.comparison for each in findings.contrasts]
    names = [each.variant for each in findings.contrasts]
    parts = {
        "won": ([each.wins for each in results], [colours[name] for name in names]),
        "tied": ([each.ties for each in results], translucent(NEUTRAL, 0.25)),
        "lost": ([each.losses for each in results], colours[findings.baseline]),
    }
    figure = go.Figure()
    for outcome, (cases, colour) in parts.items():
        figure.add_bar(
            x=cases,
            y=list(range(len(names))),
            orientation="h",
            width=0.34,
            marker_color=colour,
            hovertext=[
                f"{label(name)} {outcome} {count(number, 'case')}"
                for name, number in zip(names, cases, strict=True)
            ],
            hovertemplate=_HOVER,
        )
    for row, result in enumerate(results):
        captions = (
            (0, "left", f"Won {result.wins:,}"),
            (0.5, "center", f"Tied {result.ties:,}"),
            (1, "right", f"Lost {result.losses:,}"),
        )
        for x, anchor, text in captions:
            place = {"x": x, "xref": "paper", "y": row - 0.17, "yanchor": "bottom"}
            figure.add_annotation(text=text, xanchor=anchor, showarrow=False, **place)
    most = max([each.n for each in results] + [1])
    return figure.update_layout(
        barmode="stack",
        xaxis={"title": f"Cases, against {label(findings.baseline)}", "range": [0, most]},
        yaxis=_rows_axis(names),
        showlegend=False,
        height=_height(len(names)),
    )


def distribution_chart(findings: Findings, colours: Colours) -> go.Figure:
    """The share of each variant's cases at each score, or in each band of scores."""
    scored = {name: s.values.to_numpy() for name, s in findings.summaries.items() if len(s.values)}
    everything = np.concatenate([[], *scored.values()])
    edges, ticks = _bands(everything, findings.metric)
    figure = go.Figure()
    for name, values in scored.items():
        cases = np.histogram(values, edges)[0].tolist()
        figure.add_bar(
            name=label(name),
            x=list(range(len(ticks))),
            y=[number / len(values) for number in cases],
            marker_color=colours[name],
            hovertext=[
                f"{label(name)}, {tick}: {count(number, 'case')}"
                for tick, number in zip(ticks, cases, strict=True)
            ],
            hovertemplate=_HOVER,
        )
    name = findings.metric.name.removesuffix(", pass rate")
    return figure.update_layout(
        barmode="group",
        showlegend=True,
        xaxis={"title": label(name, 40), "tickvals": list(range(len(ticks))), "ticktext": ticks},
        yaxis={"title": "Share of cases", "tickformat": ".0%"},
    )


def quality_cost_chart(findings: Findings, colours: Colours) -> go.Figure | None:
    """None when no variant has a cost to place it by."""
    summaries = [each for each in findings.summaries.values() if each.mean is not None]
    axis = cost_axis(summaries)
    if axis is None or findings.metric.unit == "dollars":
        return None
    figure = go.Figure()
    for each in summaries:
        add_variant_point(figure, each, axis, findings.metric.unit, colours[each.name])
    return figure.update_layout(
        xaxis=axis.layout, yaxis=value_axis(findings.metric), showlegend=True
    )


def cost_caption(findings: Findings) -> str:
    summaries = [each for each in findings.summaries.values() if each.mean is not None]
    axis = cost_axis(summaries)
    caption = "Lines are 95% intervals. Judges are not part of a variant's cost."
    if unplaced := [each.name for each in summaries if axis and axis.of(each) is None]:
        caption += f" Not shown, as the cost is unknown: {', '.join(unplaced)}."
    if any(each.unpaired for each in findings.contrasts):
        caption += " The variants were not all given the same cases, so go by the differences."
    return caption


def add_variant_point(
    figure: go.Figure, summary: Summary, axis: CostAxis, unit: Unit, colour: str
) -> None:
    if (amount := axis.of(summary)) is None or summary.mean is None:
        return
    figure.add_scatter(
        name=label(summary.name),
        x=[amount],
        y=[summary.mean],
        mode="markers",
        marker={"size": 13, "color": colour},
        error_y=error_bars([summary.mean], [summary.interval], colour),
        hovertext=[chart_label(f"{summary.name}: {format_value(summary.mean, unit)}")],
        hovertemplate="%{hovertext} at %{x}<extra></extra>",
    )


def breakdown_chart(slices: Sequence[Slice], metric: Metric, colours: Colours) -> go.Figure:
    groups = list(dict.fromkeys(each.group for each in slices))
    names = list(dict.fromkeys(each.variant for each in slices))
    figure = go.Figure()
    for place, name in enumerate(names):
        own = [each for each in slices if each.variant == name]
        means = [each.mean for each in own]
        offset = 0.6 * ((place + 0.5) / len(names) - 0.5)
        figure.add_scatter(
            name=label(name),
            x=means,
            y=[groups.index(each.group) + offset for each in own],
            mode="markers",
            marker={"size": 10, "color": colours[name]},
            error_x=error_bars(means, [e.interval for e in own], translucent(colours[name], 0.55))
            | {"width": 0},
            hovertext=[
                f"{label(name)}, {label(each.group, 60)} ({count(each.cases, 'case')}): "
                + chart_label(format_value(each.mean, metric.unit))
                for each in own
            ],
            hovertemplate=_HOVER,
        )
    for row in range(0, len(groups), 2):
        figure.add_hrect(row - 0.5, row + 0.5, fillcolor=translucent(NEUTRAL, 0.08), line_width=0)
    return figure.update_layout(
        xaxis=value_axis(metric) | {"showgrid": True},
        yaxis=_rows_axis(groups) | {"range": [len(groups) - 0.5, -0.5]},
        showlegend=True,
        height=100 + len(groups) * max(14 + 13 * len(names), 36),
    )


def _bands(values: np.ndarray, metric: Metric) -> tuple[np.ndarray, list[str]]:
    """Edges that give each distinct score a bar if there are few, and even bands otherwise."""
    distinct = np.unique(values.round(12))
    if metric.unit == "rate" and set(distinct) <= {0, 1}:
        pass_fail = ["0", "1"] if metric.lower_is_better else ["Failed", "Passed"]
        return np.array([-0.5, 0.5, 1.5]), pass_fail

    def tick(value: float) -> str:
        return f"{value:.0%}" if metric.unit == "rate" else f"{float(f'{value:.4g}'):,g}"

    if metric.scale and (distinct == distinct.round()).all():
        distinct = np.arange(metric.scale[0], metric.scale[1] + 1)
    if len(distinct) <= _MOST_BARS:
        between = (distinct[1:] + distinct[:-1]) / 2
        return np.array([-np.inf, *between, np.inf]), [tick(value) for value in distinct]
    rough = (distinct[-1] - distinct[0]) / 8
    power = 10 ** np.floor(np.log10(rough))
    width = next(step * power for step in (1, 2, 5, 10) if step * power >= rough)
    edges = width * np.arange(np.floor(distinct[0] / width), np.ceil(distinct[-1] / width) + 1)
    ticks = [f"{tick(low)} to {tick(high)}" for low, high in pairwise(edges)]
    return np.array([-np.inf, *edges[1:-1].round(12), np.inf]), ticks


def _rows_axis(names: Sequence[str]) -> dict[str, Any]:
    """Rows are placed by number, so that names which look alike when cut short stay apart."""
    return {
        "tickvals": list(range(len(names))),
        "ticktext": [f"{label(name)}  " for name in names],
        "range": [len(names) - 0.55, -0.7],
        "showgrid": False,
        "zeroline": False,
        "automargin": True,
    }


def _height(rows: int) -> int:
    return 105 + 58 * rows
