"""The look that screens' and reports' charts share. Mid-tones read on light and on dark."""

import colorsys
import html
import tomllib
from functools import cache
from typing import TYPE_CHECKING

from redraft.core.settings import asset_root

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

GOOD = "#2f9e63"
BAD = "#dc5550"
WARNING = "#d99a1e"
NEUTRAL = "#8a93a6"
ACCENT = "#4c78dd"
_GOLDEN_TURN = 0.381966


def chart_label(text: object) -> str:
    """Make outside text safe as a trace name, tick or hover text: Plotly reads tags in them."""
    return html.escape(str(text), quote=False).replace("$", "&#36;").replace("%{", "&#37;{")


def translucent(colour: str, opacity: float = 0.2) -> str:
    """A `#rrggbb` colour for interval bands and flows."""
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return f"rgba({red},{green},{blue},{opacity})"


def nth_colour(place: int) -> str:
    """One of the theme's, and past those a hue that is as far as can be from the last."""
    palette = _theme_palette()
    if place < len(palette):
        return palette[place]
    parts = colorsys.hls_to_rgb(place * _GOLDEN_TURN % 1, (0.38, 0.52)[place % 2], 0.55)
    return "#" + bytes(round(255 * part) for part in parts).hex()


@cache
def _theme_palette() -> list[str]:
    config = tomllib.loads((asset_root() / ".streamlit" / "config.toml").read_text("utf-8"))
    return config["theme"]["chartCategoricalColors"]


def apply_house_style(figure: "Figure") -> "Figure":
    """Give a figure the shared layout, keeping whatever its own already sets."""
    own_layout = figure.layout.to_plotly_json()
    own_layout.pop("template", None)
    return figure.update_layout(
        height=320,
        margin={"l": 8, "r": 8, "t": 56 if figure.layout.title.text else 28, "b": 8},
        legend={"orientation": "h", "yanchor": "bottom", "y": 1.02, "x": 0, "title_text": ""},
        font={"size": 13},
        dragmode=False,
        # Otherwise one label such as "007" makes the axis numeric and drops the other bars.
        autotypenumbers="strict",
    ).update_layout(own_layout)
