"""A strategy's LangGraph graph in Graphviz's DOT language, which browsers draw with no network."""

import json

from redraft.render.chart_style import ACCENT, NEUTRAL
from redraft.strategies import Strategy

_START, _END = "__start__", "__end__"
_ENDS = {_START: "Question", _END: "Answer"}


def graph_dot(strategy: Strategy) -> str:
    """Steps are boxes. A dashed arrow is taken only on some condition."""
    font = 'fontname="Helvetica", fontsize=12'
    lines = [
        'rankdir=LR; bgcolor="transparent"',
        f'node [shape=box, style="rounded,filled", penwidth=0, fontcolor=white, {font}]',
        f'edge [color="{NEUTRAL}", arrowsize=0.7]',
    ]
    targets = {_START: [strategy.nodes[0].name]}
    for node in strategy.nodes:
        targets[node.name] = [*node.targets, *([_END] if node.may_end or not node.then else [])]
    for name in [*targets, _END]:
        label = _ENDS.get(name, name.replace("_", " ").capitalize())
        colour = NEUTRAL if name in _ENDS else ACCENT
        lines.append(f'{json.dumps(name)} [label={json.dumps(label)}, fillcolor="{colour}"]')
    for source, ends in targets.items():
        style = "dashed" if len(ends) > 1 else "solid"
        lines += [f"{json.dumps(source)} -> {json.dumps(end)} [style={style}]" for end in ends]
    return "digraph {\n" + "\n".join(lines) + "\n}"
