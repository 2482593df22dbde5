"""Connecting a model: one form, shown in Settings and wherever a better model is wanted."""

import streamlit as st

from parts.shared.diagnosis import keep_diagnosis
from parts.shared.form import Form
from parts.shared.text import escape
from redraft.core.errors import RedraftError
from redraft.core.settings import Endpoint
from redraft.jobs.background import run_sync
from redraft.jobs.progress import Progress
from redraft.models import choose
from redraft.models.doctor import Diagnosis, examine
from redraft.models.endpoints import (
    add_endpoint,
    azure_deployment,
    key_source,
    list_endpoints,
    missing_package,
    parse_headers,
    remove_endpoint,
    save_headers,
)
from redraft.models.providers import PROVIDERS


@st.dialog("Connect a model", width="medium")
def connect_dialog(first: str = "OpenAI") -> None:
    show_connect_form(first, "dialog")


def show_connect_form(first: str = "OpenAI", place: str = "settings") -> None:
    whole = Form("connect", place)
    title = whole.part(first).choice("Provider", PROVIDERS, first, widget=st.pills, required=True)
    provider, azure, form = PROVIDERS[title], title == "Azure", whole.part("for", title)
    if missing := missing_package(provider.api):
        st.warning(escape(f"{missing}\nThen start Redraft again."), icon=":material/download:")
    main = st.container()
    more = st.expander("More settings", type="compact")
    with more if provider.url and provider.hosted else main:
        hint = "https://NAME.openai.azure.com" if azure else "https://HOST/v1"
        url = form.text("Address", provider.url, placeholder=hint)
    with main:
        hint = "Paste your key" if provider.hosted else "Only if it needs one"
        key = form.secret("API key", placeholder=hint)
        model = model_field(form, None, azure=azure)
    with more:
        name = form.text("Name", "custom" if title == "Other" else title.lower().replace(" ", "-"))
        version = version_field(form, None) if azure else None
        headers = headers_field(form, "Only if it needs any")
        tested = form.check("Check it with a few tiny calls first", True)
    st.caption(
        "The key is kept in a file that only you can read. It is never shown again, and is "
        "sent to this provider only."
    )

    def connect() -> Diagnosis | None:
        endpoint = Endpoint(
            name=name.strip(), url=url, api=provider.api, api_version=version, model=model
        )
        extra = parse_headers(headers)
        _check_key_given(title, endpoint, bool(key.strip() or extra))
        if azure and not (model or azure_deployment(endpoint)):
            raise RedraftError("Give the name of one of your Azure deployments.")
        add_endpoint(endpoint, key)
        if extra:
            save_headers(endpoint.url, extra)
        return _keep_if_it_works(endpoint) if tested else None

    form.action(
        "Connect",
        connect,
        then=keep_diagnosis,
        done="Connected.",
        progress=Progress("Calling the model"),
        type="primary",
        disabled=bool(missing),
    )


def model_field(form: Form, current: str | None, *, azure: bool) -> str | None:
    label, hint = (
        ("Deployment name", None) if azure else ("Default model", "Empty to pick from its list")
    )
    return form.text(label, current or "", placeholder=hint, max_chars=2000).strip() or None


def version_field(form: Form, current: str | None) -> str | None:
    hint = "Leave empty for Azure's v1 API"
    return form.text("API version", current or "", placeholder=hint).strip() or None


def headers_field(form: Form, hint: str) -> str:
    return form.secret("Extra headers, as Name: value; Name: value", placeholder=hint)


def _check_key_given(title: str, endpoint: Endpoint, given: bool) -> None:
    if PROVIDERS[title].hosted and not given and not key_source(endpoint.url):
        raise RedraftError(f"Paste your {title} API key.")
    # An address has one key, and a failed check must not cost the one that works.
    if given and (other := next((e for e in list_endpoints() if e.url == endpoint.url), None)):
        raise RedraftError(f'This address is already connected, as "{other.name}".')


def _keep_if_it_works(endpoint: Endpoint) -> Diagnosis:
    """A mistyped key is caught here, where it can be corrected, and not at the first question."""
    works = False
    try:
        diagnosis = run_sync(examine(choose("author", f"@{endpoint.name}")))
        works = diagnosis.answers
    finally:
        if not works:
            remove_endpoint(endpoint.name)
    if not works:
        raise RedraftError(
            f"{diagnosis.sentence}\nNothing was saved. To save it anyway, turn off the check "
            "under More settings."
        )
    return diagnosis
