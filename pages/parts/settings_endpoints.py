"""The Endpoints tab of Settings."""

from typing import Literal

import streamlit as st

from parts.settings_roles import show_connection_test
from parts.settings_saving import key_field, saving
from parts.text import count, escape
from redraft.models import ModelError
from redraft.models.endpoints import (
    OPENAI_URL,
    RESERVED_NAMES,
    add_endpoint,
    forget_key,
    is_azure,
    key_source,
    key_variable,
    list_endpoints,
    remove_endpoint,
    save_endpoint,
)
from redraft.models.listing import list_models
from redraft.settings import Endpoint

_PROVIDERS = {
    "OpenAI": OPENAI_URL,
    "Azure": "",
    "OpenRouter": "https://openrouter.ai/api/v1",
    "Ollama": "http://localhost:11434/v1",
    "vLLM": "http://localhost:8000/v1",
    "Other": "",
}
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
    with st.expander("Add an endpoint", expanded=not endpoints, icon=":material/add:"):
        _show_add_form()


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


def _show_add_form() -> None:
    provider = st.pills("Provider", list(_PROVIDERS), default="OpenAI", required=True) or "Other"
    with st.form(f"add_endpoint_{provider}", border=False):
        left, right = st.columns([1, 3])
        name = left.text_input("Name", "" if provider == "Other" else provider.lower())
        hint = "https://NAME.openai.azure.com" if provider == "Azure" else "https://HOST/v1"
        url = right.text_input("Address", _PROVIDERS[provider], placeholder=hint)
        local = provider in ("Ollama", "vLLM", "Other")
        key = key_field("API key", f"new_{provider}", "Only if it needs one" if local else "")
        version = _version_field(None) if provider == "Azure" else None
        st.caption(
            "The key is kept in a file that only you can read. It is never shown again, and is "
            "sent to this address only."
        )
        if st.form_submit_button("Add endpoint", type="primary"):
            with saving("Endpoint added."):
                add_endpoint(Endpoint(name=name.strip(), url=url, api_version=version), key)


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
        version = _version_field(endpoint.api_version) if is_azure(endpoint) else None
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


def _version_field(current: str | None) -> str | None:
    hint = "Leave empty for Azure's v1 API"
    return st.text_input("API version", current or "", placeholder=hint).strip() or None
