"""Draws Plotly charts in the house style, with one colour per variant."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import streamlit as st

from redraft.render.chart_style import (
    ACCENT,
    BAD,
    GOOD,
    NEUTRAL,
    WARNING,
    apply_house_style,
    chart_label,
    translucent,
)

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

__all__ = [
    "ACCENT",
    "BAD",
    "GOOD",
    "NEUTRAL",
    "WARNING",
    "chart_label",
    "show_chart",
    "translucent",
    "variant_colours",
]


def variant_colours(names: Iterable[str]) -> dict[str, str]:
    """A colour for each variant, which it keeps on every chart and screen of the session.

    The exception is a clash: when the palette has been used up, variants shown together still
    get different colours.
    """
    palette = st.get_option("theme.chartCategoricalColors") or [ACCENT]
    given: dict[str, str] = st.session_state.setdefault("variant_colours", {})
    chosen: dict[str, str] = {}
    for name in sorted(wanted := dict.fromkeys(names), key=lambda name: name not in given):
        free = [colour for colour in palette if colour not in chosen.values()]
        if name not in given or (free and given[name] not in free):
            given[name] = min(free or palette, key=list(given.values()).count)
        chosen[name] = given[name]
    return {name: chosen[name] for name in wanted}


def show_chart(
    figure: "Figure",
    *,
    key: str,
    height: int | None = None,
    clickable: bool = False,
    alt: str | None = None,
) -> list[dict[str, Any]]:
    """Draw a figure in the house style, keeping whatever its layout already sets.

    With `clickable`, returns the points that were clicked, each with its `customdata`.
    """
    apply_house_style(figure)
    if height:
        figure.update_layout(height=height)
    options: dict[str, Any] = {"key": key, "alt": alt, "config": {"displayModeBar": False}}
    if not clickable:
        st.plotly_chart(figure, **options)
        return []
    event = st.plotly_chart(figure, on_select="rerun", selection_mode="points", **options)
    return list(event["selection"]["points"])
