"""Shows users' and models' text as text, and figures in plain words.

Streamlit reads Markdown in labels, captions and messages: it fetches images, turns `$HOME/$USER`
into maths and eats `:foo[bar]`. So outside text goes through `show_text` or `escape`.
"""

import html
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import streamlit as st

from redraft.core import settings
from redraft.core.wording import (
    count,
    format_cost,
    format_percent,
    format_seconds,
    shorten,
    stop_label,
)
from redraft.render.markdown import markdown_html

__all__ = [
    "count",
    "distinct",
    "escape",
    "format_cost",
    "format_percent",
    "format_seconds",
    "format_when",
    "shorten",
    "show_error",
    "show_lists",
    "show_plain",
    "show_text",
    "show_warnings",
    "stop_badge",
    "stop_label",
    "viewer_zone",
]

_STOP_COLOURS = {
    None: "blue",
    "accepted": "green",
    "done": "gray",
    "cancelled": "gray",
    "critic_failed": "red",
    "error": "red",
}
_MARKUP = re.compile(
    r"[\\`*\[\]<>~$&#|]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.|^[-+=]", re.MULTILINE | re.I
)
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?=\s|$)", re.MULTILINE)
# Streamlit swaps emoji codes and arrows after it has read backslashes. A span of no colour splits
# one up, and unlike an invisible character it isn't copied with the text.
_SHORTCODE = re.compile(
    r"\\:(?!\d\d\\?:)(?=(?:[\w+/-]|\\[_+-])+\\?:)"
    r"|(?:^|(?<=\s))(?=(?:\\<-\\>|\\?-\\>|\\<-|\\?--|\\>=|\\<=|\\~=)(?!\S))(\\?.)(\\?.)",
    re.MULTILINE,
)


def show_text(
    text: str | None, *, marks: Iterable[str] = (), cited: Mapping[str, str] | None = None
) -> None:
    """The one renderer for model text: Markdown works, no HTML runs and nothing is fetched."""
    body = (
        markdown_html(text, marks, cited)
        if text and text.strip()
        else '<p class="rd-muted">(empty)</p>'
    )
    st.html(f'<div class="rd-text" dir="auto">{body}</div>')


def show_plain(
    text: str, *, muted: bool = False, style: Literal["body", "question", "preview"] = "body"
) -> None:
    """Text exactly as typed, with its line breaks and no Markdown: for questions and prompts."""
    classes = f"rd-plain rd-{style}" + " rd-muted" * muted
    st.html(f'<div class="{classes}" dir="auto">{html.escape(text)}</div>')


def show_lists(lists: Mapping[str, Iterable[str]]) -> None:
    """Each under its heading. An empty one is left out."""
    for heading, lines in lists.items():
        if items := "".join(f"<li>{html.escape(line)}</li>" for line in lines):
            title = f"<strong>{html.escape(heading)}</strong>"
            st.html(f'<div class="rd-text rd-list">{title}<ul>{items}</ul></div>')


def escape(text: object) -> str:
    """Make outside text safe inside a label, caption, heading, `st.error` or `st.markdown`."""
    lines = "\n".join(line.strip() for line in str(text).splitlines())
    escaped = _SHORTCODE.sub(_split_up, _MARKUP.sub(r"\\\g<0>", lines))
    return _LIST_NUMBER.sub(r"\1\\\2", escaped).replace("\n", "  \n")


def _split_up(found: re.Match[str]) -> str:
    return f"{found[1]}:color[{found[2]}]" if found[1] else f":color[{found[0]}]"


def distinct(labels: Mapping[str, str]) -> dict[str, str]:
    """Labels by id for a picker. Streamlit knows an option by its text, so no two may be alike."""
    uses = Counter(labels.values())
    return {
        key: text if uses[text] == 1 else f"{text} ({key[-6:]})" for key, text in labels.items()
    }


def show_error(error: Exception | str) -> None:
    st.error(escape(settings.redact(str(error))), icon=":material/error:")


def show_warnings(warnings: Iterable[str]) -> None:
    """In one box, however many there are."""
    if lines := [escape(warning) for warning in warnings]:
        text = lines[0] if len(lines) == 1 else "\n".join(f"- {line}" for line in lines)
        st.warning(text, icon=":material/warning:")


def stop_badge(reason: str | None) -> str:
    """Markdown for a coloured badge that says how a run ended."""
    return f":{_STOP_COLOURS.get(reason, 'orange')}-badge[{escape(stop_label(reason))}]"


def violation_badge(withheld: bool) -> str:
    return ":red-badge[Withheld]" if withheld else ":red-badge[Breaks a rule]"


def viewer_zone() -> tzinfo:
    """The time zone of the person's browser."""
    try:
        return ZoneInfo(st.context.timezone or "")
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return timezone(-timedelta(minutes=st.context.timezone_offset or 0))


def format_when(moment: datetime) -> str:
    """Such as "25 Dec 2026, 14:05", in the viewer's zone. History's bare timestamps are UTC."""
    local = moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(viewer_zone())
    return f"{local.day} {local:%b %Y, %H:%M}"
