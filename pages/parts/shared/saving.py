"""How every form on the Settings screen saves."""

from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st
from pydantic import ValidationError

from parts.shared.text import escape, show_error
from redraft.core.errors import RedraftError


@contextmanager
def saving(message: str) -> Iterator[None]:
    """Redraw the screen with `message`, or show why the block failed and keep what was typed."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        show_error(
            f"The {first['loc'][-1] if first['loc'] else 'value'} is not valid: {first['msg']}."
        )
    except RedraftError as error:
        show_error(error)
    else:
        st.session_state["settings_saved"] = message
        st.session_state["settings_saves"] = st.session_state.get("settings_saves", 0) + 1
        st.rerun()


def announce_save() -> None:
    if message := st.session_state.pop("settings_saved", None):
        st.toast(escape(message), icon=":material/check:")


def key_field(label: str, name: str, placeholder: str = "") -> str:
    """A field for a key. It is a new widget after each save, so a saved key never comes back."""
    return st.text_input(
        label,
        type="password",
        autocomplete="off",
        placeholder=placeholder,
        key=f"settings_key_{name}_{st.session_state.get('settings_saves', 0)}",
    )
