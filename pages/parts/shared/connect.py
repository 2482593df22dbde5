"""Connecting a model: one form, shown in Settings and wherever a better model is wanted."""

import streamlit as st

from parts.shared.saving import key_field, saving
from redraft.core.records import RedraftError
from redraft.core.settings import Endpoint, RoleSettings, load_settings, save_settings
from redraft.jobs.background import run_sync
from redraft.models import choose
from redraft.models.endpoints import (
    OPENAI_URL,
    add_endpoint,
    key_source,
    list_endpoints,
    remove_endpoint,
)

_HOSTED = {"OpenAI": OPENAI_URL, "Azure": "", "OpenRouter": "https://openrouter.ai/api/v1"}
_PROVIDERS = _HOSTED | {
    "Ollama": "http://localhost:11434/v1",
    "vLLM": "http://localhost:8000/v1",
    "Other": "",
}


@st.dialog("Connect a model", width="medium")
def connect_dialog() -> None:
    show_connect_form()


def show_connect_form() -> None:
    provider = st.pills("Provider", list(_PROVIDERS), default="OpenAI", required=True) or "Other"
    azure, usual = provider == "Azure", _PROVIDERS[provider]
    with st.form(f"add_endpoint_{provider}", border=False):
        main = st.container()
        more = st.expander("More settings", type="compact")
        hint = "https://NAME.openai.azure.com" if azure else "https://HOST/v1"
        place = more if usual and provider in _HOSTED else main
        url = place.text_input("Address", usual, placeholder=hint)
        with main:
            hint = "Paste your key" if provider in _HOSTED else "Only if it needs one"
            key = key_field("API key", f"new_{provider}", hint)
            deployment = st.text_input("Deployment name").strip() if azure else ""
        with more:
            name = st.text_input("Name", "custom" if provider == "Other" else provider.lower())
            version = version_field(None) if azure else None
            tested = st.checkbox("Check it with two tiny calls first", True)
        st.caption(
            "The key is kept in a file that only you can read. It is never shown again, and is "
            "sent to this provider only."
        )
        if st.form_submit_button("Connect", type="primary"):
            with saving("Connected."):
                endpoint = Endpoint(name=name.strip(), url=url, api_version=version)
                _check_key_given(provider, endpoint, key.strip())
                if azure and not deployment:
                    raise RedraftError("Give the name of one of your Azure deployments.")
                add_endpoint(endpoint, key)
                if tested:
                    _keep_if_it_works(endpoint, deployment)
                if deployment:
                    _offer_as_author(f"{deployment}@{endpoint.name}")


def version_field(current: str | None) -> str | None:
    hint = "Leave empty for Azure's v1 API"
    return st.text_input("API version", current or "", placeholder=hint).strip() or None


def _check_key_given(provider: str, endpoint: Endpoint, key: str) -> None:
    if provider in _HOSTED and not key and not key_source(endpoint.url):
        raise RedraftError(f"Paste your {provider} API key.")
    # An address has one key, and a failed check must not cost the one that works.
    if key and (other := next((e for e in list_endpoints() if e.url == endpoint.url), None)):
        raise RedraftError(f'This address is already connected, as "{other.name}".')


def _keep_if_it_works(endpoint: Endpoint, model: str) -> None:
    """A mistyped key is caught here, where it can be corrected, and not at the first question."""
    from redraft.models.connection import check_connection

    with st.spinner("Checking"):
        report = run_sync(check_connection(choose("author", f"{model}@{endpoint.name}")))
        if not report.works:
            remove_endpoint(endpoint.name)
            raise RedraftError(
                f"{report.message}\nNothing was saved. To save it anyway, turn off the check "
                "under More settings."
            )


def _offer_as_author(model: str) -> None:
    """Azure has no list to pick a default from."""
    settings = load_settings()
    author = settings.roles.setdefault("author", RoleSettings())
    if not author.model and len(settings.endpoints) == 1:
        author.model = model
        save_settings(settings)
