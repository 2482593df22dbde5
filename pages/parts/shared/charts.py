"""Draws Plotly charts in the house style."""

import threading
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
]

_styling = threading.Lock()  # Tabs may share a figure.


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
    with _styling:
        apply_house_style(figure)
        if height:
            figure.update_layout(height=height)
    options: dict[str, Any] = {"key": key, "alt": alt, "config": {"displayModeBar": False}}
    if not clickable:
        st.plotly_chart(figure, **options)
        return []
    event = st.plotly_chart(figure, on_select="rerun", selection_mode="points", **options)
    return list(event["selection"]["points"])
