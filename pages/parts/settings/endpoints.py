"""The Endpoints tab of Settings."""

from typing import Literal

import streamlit as st

from parts.settings.roles import show_connection_test
from parts.shared.connect import show_connect_form, version_field
from parts.shared.saving import key_field, saving
from parts.shared.text import count, escape
from redraft.core.settings import Endpoint
from redraft.models import ModelError
from redraft.models.endpoints import (
    RESERVED_NAMES,
    forget_key,
    is_azure,
    key_source,
    key_variable,
    list_endpoints,
    remove_endpoint,
    save_endpoint,
)
from redraft.models.listing import list_models

_APIS: dict[Literal["auto", "chat", "responses"], str] = {
    "auto": "Automatic",
    "chat": "Chat Completions",
    "responses": "Responses",
}
_KEY_SOURCES = {
    None: "No key",
    "environment": "Key from the environment",
    "Streamlit secrets": "Key from Streamlit secrets",
    "saved": "Key saved",
}


def show_endpoints() -> None:
    endpoints = list_endpoints()
    for position, endpoint in enumerate(endpoints):
        _show_endpoint(endpoint, is_default=position == 0)
    title = "Connect another provider" if endpoints else "Connect a model"
    with st.expander(title, expanded=not endpoints, icon=":material/add:"):
        show_connect_form()


def _show_endpoint(endpoint: Endpoint, *, is_default: bool) -> None:
    editable = endpoint.name not in RESERVED_NAMES
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            with st.container(gap=None):
                st.markdown(f"**{escape(endpoint.name)}**" + " :blue-badge[Default]" * is_default)
                facts = [endpoint.url, _KEY_SOURCES[key_source(endpoint.url)]]
                facts += [] if editable else ["Set outside the app"]
                st.caption(escape(" · ".join(facts)))
            tested = st.button("Test connection", key=f"test_{endpoint.name}")
            if editable:
                with st.popover("Edit"):
                    _show_edit_form(endpoint)
        if tested:
            _show_test(endpoint)


def _show_test(endpoint: Endpoint) -> None:
    try:
        with st.spinner("Asking for its models"):
            listed = list_models(endpoint, refresh=True)
        found = f"It lists {count(len(listed), 'chat model')}."
        unlisted = "a deployment's name" if is_azure(endpoint) else "a model's name"
        st.caption(found if listed else f"It has no list, so type {unlisted} under Models.")
    except ModelError:
        pass  # Some keys may call models but not list them. The call says what is wrong.
    show_connection_test("author", endpoint=endpoint.name)


def _show_edit_form(endpoint: Endpoint) -> None:
    with st.form(f"edit_endpoint_{endpoint.name}", border=False, width=460):
        url = st.text_input("Address", endpoint.url, help="A new address needs its key again.")
        key = key_field("New API key", f"endpoint_{endpoint.name}", "Leave empty to keep it")
        st.caption(f"Or set the variable {escape(key_variable(endpoint.url))}")
        api = st.selectbox(
            "API",
            list(_APIS),
            index=list(_APIS).index(endpoint.api),
            format_func=_APIS.__getitem__,
            help="Automatic uses Responses on OpenAI itself and Chat Completions elsewhere.",
        )
        version = version_field(endpoint.api_version) if is_azure(endpoint) else None
        with st.container(horizontal=True):
            saved = st.form_submit_button("Save endpoint", type="primary")
            has_saved_key = key_source(endpoint.url) == "saved"
            forgotten = st.form_submit_button("Forget key", disabled=not has_saved_key)
            removed = st.form_submit_button("Remove")
        if saved:
            with saving("Endpoint saved."):
                edited = Endpoint(name=endpoint.name, url=url, api=api, api_version=version)
                save_endpoint(edited, key)
        if forgotten:
            with saving("Key forgotten."):
                forget_key(endpoint.url)
        if removed:
            with saving("Endpoint removed."):
                remove_endpoint(endpoint.name)
