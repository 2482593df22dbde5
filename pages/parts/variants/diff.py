"""What differs between two variants, field by field."""

from typing import Any

import streamlit as st

from parts.shared.diff import show_diff
from parts.shared.text import escape
from parts.variants.form import TITLES, option_title
from redraft.core.records import Variant


def show_changes(before: Variant, after: Variant) -> None:
    old, new = _by_title(before), _by_title(after)
    changed = [title for title in old | new if old.get(title) != new.get(title)]
    if not changed:
        st.caption("They are the same.")
    for title in changed:
        with st.container(gap="xxsmall"):
            st.caption(escape(title))
            show_diff(_text(old.get(title)), _text(new.get(title)))


def _by_title(variant: Variant) -> dict[str, Any]:
    fields = variant.model_dump(exclude={"name", "version", "options"})
    options = {f"Option: {option_title(name)}": value for name, value in variant.options.items()}
    return {TITLES.get(name, name): value for name, value in fields.items()} | options


def _text(value: object) -> str:
    if isinstance(value, list):
        return "\n".join(map(str, value))
    if isinstance(value, bool):
        return "on" if value else "off"
    return (
        "(default)" if value is None else f"{value:g}" if isinstance(value, float) else str(value)
    )
