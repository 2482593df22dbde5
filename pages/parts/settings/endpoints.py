"""The Endpoints tab of Settings."""

import streamlit as st

from parts.settings.roles import show_connection_test
from parts.shared.connect import headers_field, model_field, show_connect_form, version_field
from parts.shared.diagnosis import show_kept_diagnosis
from parts.shared.saving import key_field, saving
from parts.shared.text import count, escape
from redraft.core.settings import Endpoint
from redraft.models import ModelError
from redraft.models.endpoints import (
    API_NAMES,
    RESERVED_NAMES,
    extra_headers,
    forget_key,
    is_azure,
    key_source,
    key_variable,
    list_endpoints,
    missing_package,
    parse_headers,
    remove_endpoint,
    save_endpoint,
    save_headers,
)
from redraft.models.listing import list_models

_KEY_SOURCES = {
    None: "No key",
    "environment": "Key from the environment",
    "Streamlit secrets": "Key from Streamlit secrets",
    "saved": "Key saved",
}


def show_endpoints() -> None:
    show_kept_diagnosis()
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
        if missing := missing_package(endpoint.api):
            st.warning(escape(missing), icon=":material/download:")
        if tested:
            _show_test(endpoint)


def _show_test(endpoint: Endpoint) -> None:
    try:
        with st.spinner("Asking for its models"):
            listed = list_models(endpoint, refresh=True)
        found = f"It lists {count(len(listed), 'chat model')}."
        if listed or not endpoint.model:
            st.caption(found if listed else "It has no list, so type a model's name under Edit.")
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
            list(API_NAMES),
            index=list(API_NAMES).index(endpoint.api),
            format_func=API_NAMES.__getitem__,
            help="Automatic uses Responses on OpenAI itself and Chat Completions elsewhere.",
        )
        version = version_field(endpoint.api_version) if is_azure(endpoint) else None
        model = model_field(endpoint.model, azure=is_azure(endpoint))
        names = ", ".join(extra_headers(endpoint.url))
        headers = headers_field(endpoint.name, f"Leave empty to keep {names}" if names else "None")
        with st.container(horizontal=True):
            saved = st.form_submit_button("Save endpoint", type="primary")
            has_saved_key = key_source(endpoint.url) == "saved" or names
            forgotten = st.form_submit_button(
                "Forget key and headers" if names else "Forget key", disabled=not has_saved_key
            )
            removed = st.form_submit_button("Remove")
        if saved:
            with saving("Endpoint saved."):
                edited = Endpoint(
                    name=endpoint.name, url=url, api=api, api_version=version, model=model
                )
                extra = parse_headers(headers)
                save_endpoint(edited, key)
                if extra:
                    save_headers(edited.url, extra)
        if forgotten:
            with saving("Key forgotten."):
                forget_key(endpoint.url)
        if removed:
            with saving("Endpoint removed."):
                remove_endpoint(endpoint.name)
