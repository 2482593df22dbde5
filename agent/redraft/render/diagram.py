"""A variant's graph as an SVG picture, which needs nothing else to be shown or saved."""

from html import escape

from redraft.core.records import Variant
from redraft.render.chart_style import ACCENT, GOOD, NEUTRAL
from redraft.strategies.strategy import Strategy

_START, _END, _TOOLS = "Question", "Answer", "Tools"
_WIDTH, _HEIGHT, _PITCH, _LEFT, _TOOLS_LEFT, _MARGIN = 120, 34, 62, 90, 280, 12


def graph_svg(strategy: Strategy, variant: Variant) -> str:
    """Steps are boxes, from top to bottom. A dashed arrow is taken only on some condition."""
    targets = {_START: [strategy.nodes[0].name]}
    for node in strategy.nodes:
        targets[node.name] = [*node.targets, *([_END] if node.may_end or not node.then else [])]
    tops = {name: _MARGIN + _PITCH * row for row, name in enumerate([*targets, _END])}
    shapes = [
        _arrow(_route(tops[source], tops[end]), dashed=len(ends) > 1)
        for source, ends in targets.items()
        for end in ends
    ]
    shapes += [_box(name, _LEFT, top) for name, top in tops.items()]
    allowed = ["author", "critic"] if variant.critic_tools else ["author"]
    users = [tops[node.name] for node in strategy.nodes if node.tools_of in allowed]
    width = _LEFT * 2 + _WIDTH
    if users and variant.tools and variant.max_tool_steps:
        top, width = sum(users) // len(users), _TOOLS_LEFT + _WIDTH + _MARGIN
        for user in users:
            start, end = user + _HEIGHT // 2, top + _HEIGHT // 2 + (user - top) // 5
            path = f"M{_LEFT + _WIDTH} {start}L{_TOOLS_LEFT} {end}"
            shapes.append(_arrow(path, dashed=True, both_ways=True))
        shapes.append(_box(_TOOLS, _TOOLS_LEFT, top))
    height = tops[_END] + _HEIGHT + _MARGIN
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="Helvetica, Arial, sans-serif" '
        f'font-size="14"><title>The steps of {escape(strategy.title)}</title>'
        '<marker id="tip" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" '
        f'orient="auto-start-reverse"><path d="M0 0L8 4L0 8z" fill="{NEUTRAL}"/></marker>'
        f"{''.join(shapes)}</svg>"
    )


def _route(source: int, target: int) -> str:
    """Straight down to the next box. Any other is reached by a curve on the left."""
    if target - source == _PITCH:
        return f"M{_LEFT + _WIDTH // 2} {source + _HEIGHT}V{target}"
    # A way back lies inside a way on, so that the two don't cross.
    start, end = source + _HEIGHT // 4, target + _HEIGHT * 3 // 4
    bulge = max(_LEFT - 20 - abs(target - source) // 3, 0)
    return f"M{_LEFT} {start}C{bulge} {start} {bulge} {end} {_LEFT} {end}"


def _arrow(path: str, *, dashed: bool, both_ways: bool = False) -> str:
    look = ' stroke-dasharray="5 4"' * dashed + ' marker-start="url(#tip)"' * both_ways
    return (
        f'<path d="{path}" fill="none" stroke="{NEUTRAL}" stroke-width="1.5" '
        f'marker-end="url(#tip)"{look}/>'
    )


def _box(name: str, left: int, top: int) -> str:
    colour = {_START: NEUTRAL, _END: NEUTRAL, _TOOLS: GOOD}.get(name, ACCENT)
    label = escape(name.replace("_", " ").capitalize())
    return (
        f'<rect x="{left}" y="{top}" width="{_WIDTH}" height="{_HEIGHT}" rx="8" fill="{colour}"/>'
        f'<text x="{left + _WIDTH // 2}" y="{top + 22}" text-anchor="middle" fill="white">'
        f"{label}</text>"
    )
