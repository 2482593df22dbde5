"""The chart that a model asked for, drawn from what its query gave."""

import re
from typing import TYPE_CHECKING, Any

from redraft.core.details import QueryRows
from redraft.render.chart_style import chart_label, nth_colour

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def query_chart(result: QueryRows) -> "Figure":
    import plotly.graph_objects as go

    chart = result["chart"]
    rows = [dict(zip(result["columns"], row, strict=True)) for row in result["rows"]]
    scale = _scale([row[chart["x"]] for row in rows], chart["kind"])
    if scale != "category":
        rows = sorted((r for r in rows if r[chart["x"]] is not None), key=lambda r: r[chart["x"]])
    groups: dict[str, list[dict[str, Any]]] = {}
    for row in rows:
        groups.setdefault(_label(row[chart["series"]]) if chart["series"] else "", []).append(row)
    figure = go.Figure()
    for group, own in groups.items():
        x = [_label(row[chart["x"]]) if scale == "category" else row[chart["x"]] for row in own]
        for column in chart["y"]:
            name = [group, chart_label(column) * (len(chart["y"]) > 1 or not group)]
            trace = {
                "x": x,
                "y": [row[column] for row in own],
                "name": ": ".join(filter(None, name)),
            }
            trace["marker_color"] = nth_colour(len(figure.data))
            mode = "markers" if chart["kind"] == "scatter" else "lines+markers"
            figure.add_trace(
                go.Bar(**trace) if chart["kind"] == "bar" else go.Scatter(mode=mode, **trace)
            )
    return figure.update_layout(
        xaxis={"title": chart_label(chart["x"]), "type": scale, "automargin": True},
        yaxis={"title": chart_label(", ".join(chart["y"])), "automargin": True},
        showlegend=len(figure.data) > 1,
    )


def chart_title(result: QueryRows) -> str:
    chart = result["chart"]
    return chart["title"] or f"{', '.join(chart['y'])} by {chart['x']}"


def _label(value: object) -> str:
    return "(blank)" if value is None else chart_label(value)


def _scale(places: list[Any], kind: str) -> str:
    """Bars keep the query's order, unless they stand on dates."""
    known = [each for each in places if each is not None]
    if kind == "bar" and len(known) < len(places):
        return "category"
    if all(isinstance(each, str) and _DATE.match(each) for each in known):
        return "date"
    return "linear" if kind != "bar" and all(type(e) in (int, float) for e in known) else "category"
