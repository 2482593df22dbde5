"""The Tools tab of Settings."""

import streamlit as st

from parts.shared.saving import key_field, saving
from parts.shared.text import escape
from redraft.core.errors import RedraftError
from redraft.core.settings import (
    clean_host,
    load_settings,
    save_secret,
    save_settings,
    secret_source,
)
from redraft.models.endpoints import check_key
from redraft.tools import list_tools

_OPTIONAL_KEYS = {"read_page": ("Tavily", "TAVILY_API_KEY")}


def show_tools() -> None:
    st.caption("A tool that is on can be given to any variant.")
    with st.container(border=True):
        for tool in list_tools():
            name, about, action = st.columns([1.5, 3.5, 1.3], vertical_alignment="center")
            badge = ":green-badge[On]" if tool.on else ":gray-badge[Off]"
            name.markdown(f"{badge} **{escape(tool.title)}**")
            about.caption(escape(f"{tool.summary} {tool.how_to_turn_on or ''}"))
            with action:
                if tool.key:
                    _show_key(tool.title, tool.key)
                elif tool.name in _OPTIONAL_KEYS:
                    _show_key(*_OPTIONAL_KEYS[tool.name], button="Optional key")
    with st.form("contact", border=False):
        contact = st.text_input(
            "Your email address or site, for Wikipedia and Wikidata",
            load_settings().contact,
            max_chars=200,
            width=420,
        )
        st.caption(
            "Wikimedia asks who is calling, and limits the nameless to 10 requests a minute."
        )
        if st.form_submit_button("Save contact"):
            with saving("Contact saved."):
                if not (contact.isascii() and contact.isprintable()):
                    raise RedraftError("Write the contact in plain letters, with no accents.")
                settings = load_settings()
                settings.contact = contact.strip()
                save_settings(settings)


def _show_key(title: str, name: str, button: str = "Add key") -> None:
    source = secret_source(name)
    if source and source != "saved":
        st.caption(f"Key from {'the environment' if source == 'environment' else source}")
        return
    with (
        st.popover("Change key" if source else button, width="stretch"),
        st.form(f"tool_key_{name}", border=False, width=360),
    ):
        key = key_field(f"{escape(title)} key ({escape(name)})", name).strip()
        with st.container(horizontal=True):
            saved = st.form_submit_button("Save key", type="primary", key=f"save_{name}")
            forgotten = st.form_submit_button("Forget key", disabled=not source, key=f"drop_{name}")
        if saved and key:
            with saving("Key saved."):
                check_key(key)
                save_secret(name, key)
        if forgotten:
            with saving("Key forgotten."):
                save_secret(name, None)


def show_allowed_hosts() -> None:
    st.subheader("Allowed hosts", anchor=False)
    with st.form("allowed_hosts", border=False):
        st.caption(
            "The page reader refuses private addresses, since a web page could talk the agent "
            "into reading your network. List any private hosts that it may read."
        )
        typed = st.text_area(
            "Hosts, one on a line",
            "\n".join(load_settings().allowed_hosts),
            placeholder="wiki.internal\n10.0.0.5:8080",
        )
        if st.form_submit_button("Save hosts"):
            with saving("Hosts saved."):
                settings = load_settings()
                hosts = map(clean_host, typed.replace(",", " ").split())
                settings.allowed_hosts = list(dict.fromkeys(hosts))
                save_settings(settings)
