"""What every Plotly chart shares. The colours are mid-tones, which read on light and on dark."""

import html
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import streamlit as st

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

GOOD = "#2f9e63"
BAD = "#dc5550"
WARNING = "#d99a1e"
NEUTRAL = "#8a93a6"
ACCENT = "#4c78dd"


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


def chart_label(text: object) -> str:
    """Make outside text safe as a trace name, tick or hover text: Plotly reads tags in them."""
    return html.escape(str(text), quote=False).replace("$", "&#36;").replace("%{", "&#37;{")


def translucent(colour: str, opacity: float = 0.2) -> str:
    """A `#rrggbb` colour for interval bands and flows."""
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return f"rgba({red},{green},{blue},{opacity})"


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
    own_layout = figure.layout.to_plotly_json()
    own_layout.pop("template", None)
    figure.update_layout(
        height=320,
        margin={"l": 8, "r": 8, "t": 56 if figure.layout.title.text else 28, "b": 8},
        legend={"orientation": "h", "yanchor": "bottom", "y": 1.02, "x": 0, "title_text": ""},
        font={"size": 13},
        dragmode=False,
        # Otherwise one label such as "007" makes the axis numeric and drops the other bars.
        autotypenumbers="strict",
    ).update_layout(own_layout)
    if height:
        figure.update_layout(height=height)
    options: dict[str, Any] = {"key": key, "alt": alt, "config": {"displayModeBar": False}}
    if not clickable:
        st.plotly_chart(figure, **options)
        return []
    event = st.plotly_chart(figure, on_select="rerun", selection_mode="points", **options)
    return list(event["selection"]["points"])
