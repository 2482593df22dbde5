"""The Tools tab of Settings."""

from functools import partial

import streamlit as st

from parts.settings.saving import save_button
from parts.shared.actions import confirm
from parts.shared.form import Form
from parts.shared.text import escape
from redraft.core.errors import RedraftError
from redraft.core.settings import (
    Settings,
    clean_host,
    load_settings,
    save_secret,
    secret_source,
)
from redraft.models.endpoints import check_key
from redraft.tools import list_tools

_OPTIONAL_KEYS = {"read_page": ("Tavily", "TAVILY_API_KEY")}


def show_tools() -> None:
    st.subheader("Built in", anchor=False)
    st.caption("A tool that is on can be given to any variant.")
    with st.container(border=True):
        for tool in (each for each in list_tools() if not each.own):
            name, about, action = st.columns([1.5, 3.5, 1.3], vertical_alignment="center")
            badge = ":green-badge[On]" if tool.on else ":gray-badge[Off]"
            name.markdown(f"{badge} **{escape(tool.title)}**")
            about.caption(escape(f"{tool.summary} {tool.how_to_turn_on or ''}"))
            with action:
                if tool.key:
                    _show_key(tool.title, tool.key)
                elif tool.name in _OPTIONAL_KEYS:
                    _show_key(*_OPTIONAL_KEYS[tool.name], button="Optional key")
    form, saved = Form("contact", saved=True), load_settings().contact
    label = "Your email address or site, for Wikipedia and Wikidata"
    contact = form.text(label, saved, max_chars=200, width=420)
    st.caption("Wikimedia asks who is calling, and limits the nameless to 10 requests a minute.")

    def change(settings: Settings) -> None:
        if not (contact.isascii() and contact.isprintable()):
            raise RedraftError("Write the contact in plain letters, with no accents.")
        settings.contact = contact.strip()

    save_button(form, "Save contact", change, seen=saved)


def _show_key(title: str, name: str, button: str = "Add key") -> None:
    source = secret_source(name)
    if source and source != "saved":
        st.caption(f"Key from {'the environment' if source == 'environment' else source}")
        return
    form = Form("key", name)
    with st.popover("Change key" if source else button, width="stretch"), st.container(width=360):
        key = form.secret(f"{escape(title)} key ({escape(name)})").strip()

        def save() -> None:
            if not key:
                raise RedraftError("Paste the key first.")
            check_key(key)
            save_secret(name, key)

        form.action("Save key", save, on=source, done="Key saved.", type="primary")
    if source:
        confirm(
            "Forget key",
            "Forget it",
            partial(save_secret, name, None),
            question=f"Forget the {title} key? It can't be shown again.",
            done="Key forgotten.",
            width="stretch",
        )


def show_allowed_hosts() -> None:
    st.subheader("Allowed hosts", anchor=False)
    st.caption(
        "The page reader refuses private addresses, since a web page could talk the agent into "
        "reading your network. List any private hosts that it may read."
    )
    form, saved = Form("hosts", saved=True), "\n".join(load_settings().allowed_hosts)
    typed = form.area("Hosts, one on a line", saved, placeholder="wiki.internal\n10.0.0.5:8080")

    def change(settings: Settings) -> None:
        hosts = map(clean_host, typed.replace(",", " ").split())
        settings.allowed_hosts = list(dict.fromkeys(hosts))

    save_button(form, "Save hosts", change, seen=saved)
