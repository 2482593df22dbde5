"""The look that screens' and reports' charts share. Mid-tones read on light and on dark."""

import html
import tomllib
from collections.abc import Iterable
from itertools import cycle
from typing import TYPE_CHECKING

from redraft.core.settings import asset_root

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

GOOD = "#2f9e63"
BAD = "#dc5550"
WARNING = "#d99a1e"
NEUTRAL = "#8a93a6"
ACCENT = "#4c78dd"


def chart_label(text: object) -> str:
    """Make outside text safe as a trace name, tick or hover text: Plotly reads tags in them."""
    return html.escape(str(text), quote=False).replace("$", "&#36;").replace("%{", "&#37;{")


def translucent(colour: str, opacity: float = 0.2) -> str:
    """A `#rrggbb` colour for interval bands and flows."""
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return f"rgba({red},{green},{blue},{opacity})"


def theme_colours(names: Iterable[str]) -> dict[str, str]:
    """A colour of the app's theme for each name, in order."""
    config = tomllib.loads((asset_root() / ".streamlit" / "config.toml").read_text("utf-8"))
    return dict(zip(dict.fromkeys(names), cycle(config["theme"]["chartCategoricalColors"])))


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
