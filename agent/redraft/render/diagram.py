"""A strategy's LangGraph graph in Graphviz's DOT language, which browsers draw with no network."""

import json

from redraft.render.chart_style import ACCENT, NEUTRAL
from redraft.strategies import Strategy

_ENDS = {"__start__": "Question", "__end__": "Answer"}


def graph_dot(strategy: Strategy) -> str:
    """Steps are boxes. A dashed arrow is taken only on some condition."""
    graph = strategy.graph.get_graph()
    font = 'fontname="Helvetica", fontsize=12'
    lines = [
        'rankdir=LR; bgcolor="transparent"',
        f'node [shape=box, style="rounded,filled", penwidth=0, fontcolor=white, {font}]',
        f'edge [color="{NEUTRAL}", fontcolor="{NEUTRAL}", arrowsize=0.7, {font}]',
    ]
    for name in graph.nodes:
        label = _ENDS.get(name, name.replace("_", " ").capitalize())
        colour = NEUTRAL if name in _ENDS else ACCENT
        lines.append(f'{json.dumps(name)} [label={json.dumps(label)}, fillcolor="{colour}"]')
    for edge in graph.edges:
        style = "dashed" if edge.conditional else "solid"
        arrow = f"{json.dumps(edge.source)} -> {json.dumps(edge.target)}"
        lines.append(f"{arrow} [style={style}, label={json.dumps(str(edge.data or ''))}]")
    return "digraph {\n" + "\n".join(lines) + "\n}"
