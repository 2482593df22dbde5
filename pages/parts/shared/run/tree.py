"""The tree that `tree_of_thoughts` explored, drawn from left to right."""

import html
import textwrap
from collections import defaultdict

import plotly.graph_objects as go
import streamlit as st

from parts.shared.charts import ACCENT, GOOD, NEUTRAL, chart_label, show_chart, translucent
from parts.shared.text import count, shorten, show_plain
from redraft.core.records import Round, Run

Place = tuple[int, float]

_COLOURS = {"Best path": GOOD, "Kept": ACCENT, "Pruned": NEUTRAL}
_CHARACTERS_ACROSS = 105
_BEND = 0.9


def show_tree(run: Run, key: str) -> bool:
    thoughts = [each for each in run.rounds if each.kind == "thought"]
    if not thoughts:
        return False
    best = _best_path(run)
    places = _lay_out(thoughts)
    pruned = sum(each.details.get("kept") is False for each in thoughts)
    st.subheader("The tree", anchor=False)
    st.caption(
        f"{count(len(thoughts), 'step')} proposed, {pruned} pruned. The number is the critic's "
        "value, from 1 (a dead end) to 5."
    )
    height = 110 + 44 * int(max(row for _, row in places.values()))
    figure = _draw(thoughts, places, {each.round for each in best})
    with st.container(key=f"rd-wide-tree-{key}"):
        show_chart(figure, key=f"tree-{key}", height=height, alt="The steps that were explored")
        st.caption("Point at a step to read all of it.")
    outline = _outline(thoughts, None, {each.round for each in best})
    st.html(f'<div class="rd-text rd-narrow rd-outline">{outline}</div>')
    if best:
        with st.container(border=True):
            st.markdown("**The best path**")
            show_plain("\n".join(f"{n}. {each.answer}" for n, each in enumerate(best, 1)))
    return True


def _best_path(run: Run) -> list[Round]:
    path: list[Round] = []
    parent = run.answers[-1].parent if run.answers else None
    while parent is not None:
        path.insert(0, run.rounds[parent])
        parent = run.rounds[parent].parent
    return path


def _outline(thoughts: list[Round], parent: int | None, best: set[int]) -> str:
    """The tree as nested lists, for a screen that is too narrow for the chart."""
    items = "".join(
        f'<li style="border-color: {_COLOURS[fate]}">'
        f'<div class="rd-label">{fate} · {each.details.get("value", "?")}</div>'
        f"{html.escape(each.answer)}{_outline(thoughts, each.round, best)}</li>"
        for each in thoughts
        if each.parent == parent
        for fate in [_fate(each, best)]
    )
    return f"<ul>{items}</ul>" if items else ""


def _lay_out(thoughts: list[Round]) -> dict[int | None, Place]:
    """Each leaf gets a row, and a parent sits midway beside its children. None is the question."""
    children = defaultdict(list)
    for each in thoughts:
        children[each.parent].append(each.round)
    places: dict[int | None, Place] = {}
    free_rows = iter(range(len(thoughts)))

    def place(node: int | None, depth: int) -> float:
        rows = [place(child, depth + 1) for child in children[node]] or [next(free_rows)]
        places[node] = depth, (rows[0] + rows[-1]) / 2
        return places[node][1]

    place(None, 0)
    return places


def _draw(thoughts: list[Round], places: dict[int | None, Place], best: set[int]) -> go.Figure:
    depth = max(level for level, _ in places.values())
    figure = go.Figure()
    for fate, colour in _COLOURS.items():
        steps = [each for each in thoughts if _fate(each, best) == fate]
        branches = [point for each in steps for point in _branch(each, places)]
        figure.add_scatter(
            x=[x for x, _ in branches],
            y=[y for _, y in branches],
            mode="lines",
            line={"color": translucent(colour, 0.7), "width": 3 if fate == "Best path" else 1},
            hoverinfo="skip",
            showlegend=False,
            zorder=-1,
        )
        figure.add_scatter(
            x=[places[each.round][0] for each in steps],
            y=[places[each.round][1] for each in steps],
            name=fate,
            mode="markers+text",
            marker={"size": 24, "color": colour},
            text=[str(each.details.get("value", "?")) for each in steps],
            textfont={"color": "white"},
            hovertext=[_in_full(each) for each in steps],
            hoverinfo="text",
        )
    for each in thoughts:
        x, y = places[each.round]
        label = chart_label(shorten(each.answer, _CHARACTERS_ACROSS // depth))
        figure.add_annotation(
            x=x, y=y, text=label, showarrow=False, xanchor="left", xshift=14, yshift=10
        )
    figure.update_xaxes(visible=False, range=[0.78, depth + 1])
    return figure.update_yaxes(visible=False, autorange="reversed")


def _branch(step: Round, places: dict[int | None, Place]) -> list[tuple[float | None, ...]]:
    """An elbow that runs under the parent's label, and a gap before the next branch."""
    (parent_x, parent_y), (x, y) = places[step.parent], places[step.round]
    bend = parent_x + _BEND
    return [(parent_x, parent_y), (bend, parent_y), (bend, y), (x, y), (None, None)]


def _fate(step: Round, best: set[int]) -> str:
    if step.round in best:
        return "Best path"
    return "Kept" if step.details.get("kept", True) else "Pruned"


def _in_full(step: Round) -> str:
    reason = step.details.get("reason")
    texts = [step.answer[:1000], *([f"Critic: {reason[:500]}"] if reason else [])]
    return "<br>".join(chart_label(line) for text in texts for line in textwrap.wrap(text, 60))
