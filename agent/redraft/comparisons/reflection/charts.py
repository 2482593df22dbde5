"""The charts that show what reflection did."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import plotly.graph_objects as go

from redraft.comparisons.charts import (
    Colours,
    add_variant_point,
    cost_axis,
    error_bars,
    value_axis,
)
from redraft.comparisons.reflection.analysis import Flow, Reflection, flow_labels
from redraft.comparisons.reflection.what_if import Point
from redraft.comparisons.verdicts import Summary
from redraft.core.wording import count
from redraft.render.chart_style import BAD, GOOD, NEUTRAL, chart_label, translucent
from redraft.stats.wording import format_value


class _Route(NamedTuple):
    flow: Flow
    start: str
    end: str
    colour: str


_ROUTES = (
    _Route("still_right", "Passed", "Passed", NEUTRAL),
    _Route("fixed", "Failed", "Passed", GOOD),
    _Route("same", "All", "All", NEUTRAL),
    _Route("broken", "Passed", "Failed", BAD),
    _Route("still_wrong", "Failed", "Failed", NEUTRAL),
)
_GAP = 0.2
_THINNEST = 0.015
_MIDDLE = (0.39, 0.61)
_NODE_WIDTH = 0.014


def flow_chart(reflection: Reflection) -> go.Figure:
    """First drafts flow through fixed, broken and unchanged to the delivered answers.

    Drawn from bars, because a Sankey trace can't be clicked. A bar's `customdata` is its flow.
    """
    routes = [route for route in _ROUTES if route.flow in reflection.flows]
    if not reflection.has_pass_mark:
        routes = [route._replace(start="All", end="All") for route in routes]
    runs = {route.flow: len(reflection.flows[route.flow]) for route in routes}
    sizes = {flow: n and max(n / reflection.runs, _THINNEST) for flow, n in runs.items()}
    tops, bottom = {}, 0.0
    for route in routes:
        tops[route.flow] = bottom + _GAP
        bottom += _GAP + sizes[route.flow]

    figure = go.Figure()
    for side, x, joins in (("start", 0.0, _MIDDLE[0]), ("end", 1.0, _MIDDLE[1])):
        nodes = [n for n in ("Passed", "Failed", "All") if n in {getattr(r, side) for r in routes}]
        y = (_GAP + bottom - sum(sizes.values()) - _GAP * (len(nodes) - 1)) / 2
        for node in nodes:
            members, top = [route for route in routes if getattr(route, side) == node], y
            for route in members:
                _add_ribbon(figure, (x, y), (joins, tops[route.flow]), sizes[route.flow], route)
                y += sizes[route.flow]
            _add_node(figure, x, top, y, f"{node}<br><b>{sum(runs[r.flow] for r in members):,}</b>")
            y += _GAP
        title = "First draft" if side == "start" else "Delivered"
        figure.add_annotation(x=x, y=0.05, text=f"<b>{title}</b>", showarrow=False)

    names = flow_labels(reflection.has_pass_mark)
    figure.add_bar(
        x=[0.5] * len(routes),
        base=list(tops.values()),
        y=list(sizes.values()),
        width=_MIDDLE[1] - _MIDDLE[0],
        marker={"color": [route.colour for route in routes], "line_width": 0},
        unselected={"marker": {"opacity": 0.55}},
        customdata=[[route.flow] for route in routes],
        hovertext=[f"{names[flow]}: {count(n, 'run')}" for flow, n in runs.items()],
        hovertemplate="%{hovertext}<extra></extra>",
    )
    for flow, top in tops.items():
        text = f"{names[flow]} <b>{runs[flow]:,}</b>"
        figure.add_annotation(x=0.5, y=top, yanchor="bottom", text=text, showarrow=False)
    return figure.update_layout(
        xaxis={"visible": False, "range": [-0.12, 1.12]},
        yaxis={"visible": False, "range": [bottom + 0.03, 0]},
        margin={"l": 0, "r": 0, "t": 4, "b": 4},
        showlegend=False,
        height=330,
    )


def what_if_chart(
    reflection: Reflection, rivals: Sequence[Summary], colours: Colours
) -> go.Figure | None:
    """What each setting would deliver and cost, beside other variants."""
    found, metric = reflection.what_if, reflection.findings.metric
    axis = cost_axis([*found.points, *rivals])
    if axis is None or not found.points:
        return None
    colour, figure = colours[reflection.variant], go.Figure()

    def add(name: str, points: Sequence[Point], bars: bool = False, **marker: object) -> None:
        means = [each.mean for each in points]
        figure.add_scatter(
            name=name,
            x=[axis.of(each) for each in points],
            y=means,
            mode="markers",
            marker={"color": colour, "size": 13} | marker,
            error_y=error_bars(means, [p.interval for p in points], colour) if bars else None,
            hovertext=[
                chart_label(f"{each.title}: {format_value(each.mean, metric.unit)}")
                for each in points
            ],
            hovertemplate="%{hovertext} at %{x}<extra></extra>",
            cliponaxis=False,
        )

    as_run, draft, *others = found.points
    if others := [alike[0] for alike in found.alike(others)]:
        add("Other settings", others, size=9, color=translucent(colour, 0.4))
    add(draft.title, [draft], True, symbol="square")
    add(as_run.title, [as_run], True)
    if found.advice:
        ring = {"symbol": "circle-open", "size": 26, "color": GOOD, "line": {"width": 2.5}}
        add("Recommended", [found.advice.point], False, **ring)
    for rival in rivals:
        add_variant_point(figure, rival, axis, metric.unit, colours[rival.name])
    return figure.update_layout(xaxis=axis.layout, yaxis=value_axis(metric), showlegend=True)


def _add_ribbon(
    figure: go.Figure,
    start: tuple[float, float],
    end: tuple[float, float],
    size: float,
    route: _Route,
) -> None:
    if not size:
        return
    along = np.linspace(0, 1, 24)
    x = start[0] + (end[0] - start[0]) * along
    y = start[1] + (end[1] - start[1]) * (3 * along**2 - 2 * along**3)
    figure.add_scatter(
        x=[*x.tolist(), *x[::-1].tolist()],
        y=[*y.tolist(), *(y[::-1] + size).tolist()],
        mode="none",
        fill="toself",
        fillcolor=translucent(route.colour, 0.2 if route.colour == NEUTRAL else 0.5),
        hoverinfo="skip",
    )


def _add_node(figure: go.Figure, x: float, top: float, bottom: float, text: str) -> None:
    outer = x + (_NODE_WIDTH if x else -_NODE_WIDTH)
    figure.add_shape(
        type="rect", x0=x, x1=outer, y0=top, y1=bottom, fillcolor=NEUTRAL, line_width=0
    )
    anchor = "left" if x else "right"
    figure.add_annotation(
        x=outer, y=(top + bottom) / 2, text=text, xanchor=anchor, align=anchor, showarrow=False
    )
