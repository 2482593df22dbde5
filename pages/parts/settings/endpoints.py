"""The Endpoints tab of Settings."""

from collections.abc import Iterator
from functools import partial

import streamlit as st

from parts.settings.roles import show_connection_test
from parts.shared.actions import confirm
from parts.shared.connect import headers_field, model_field, show_connect_form, version_field
from parts.shared.diagnosis import show_kept_diagnosis
from parts.shared.form import Form
from parts.shared.text import count, escape
from redraft.core.project import Project
from redraft.core.settings import Endpoint, load_settings
from redraft.core.wording import joined
from redraft.experiments.definition import list_experiments
from redraft.library.queries.judges import list_judges
from redraft.library.queries.variants import list_variants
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


def show_endpoints(project: Project) -> None:
    show_kept_diagnosis()
    endpoints = list_endpoints()
    for position, endpoint in enumerate(endpoints):
        _show_endpoint(project, endpoint, is_default=position == 0)
    title = "Connect another provider" if endpoints else "Connect a model"
    with st.expander(
        title, expanded=not endpoints or Form("connect", "settings").edited, icon=":material/add:"
    ):
        show_connect_form()


def _show_endpoint(project: Project, endpoint: Endpoint, *, is_default: bool) -> None:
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
                with st.popover("Edit"), st.container(width=460):
                    _show_edit_form(endpoint)
                _show_removal(project, endpoint)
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
    form = Form("endpoint", endpoint.name, saved=True)
    url = form.text("Address", endpoint.url, help="A new address needs its key again.")
    key = form.secret("New API key", placeholder="Leave empty to keep it")
    st.caption(f"Or set the variable {escape(key_variable(endpoint.url))}")
    api = form.choice(
        "API",
        API_NAMES,
        endpoint.api,
        format_func=API_NAMES.__getitem__,
        help="Automatic uses Responses on OpenAI itself and Chat Completions elsewhere.",
    )
    version = version_field(form, endpoint.api_version) if is_azure(endpoint) else None
    model = model_field(form, endpoint.model, azure=is_azure(endpoint))
    names = ", ".join(extra_headers(endpoint.url))
    headers = headers_field(form, f"Leave empty to keep {names}" if names else "None")
    moved = url.strip().rstrip("/") != endpoint.url
    if moved and (secrets := _saved_secrets(endpoint)):
        st.caption(escape(f"Saving a new address forgets: {joined(secrets)}."))
        if not key.strip() and not form.check("I can give them again"):
            form.refuse("Paste the key for the new address, or tick the box.")

    def save() -> None:
        edited = Endpoint(name=endpoint.name, url=url, api=api, api_version=version, model=model)
        extra = parse_headers(headers)
        save_endpoint(edited, key)
        if extra:
            save_headers(edited.url, extra)

    form.action("Save endpoint", save, on=endpoint, done="Endpoint saved.", type="primary")


def _show_removal(project: Project, endpoint: Endpoint) -> None:
    secrets = _saved_secrets(endpoint)
    if secrets:
        confirm(
            "Forget key",
            "Forget it",
            partial(forget_key, endpoint.url),
            question=f"Forget how to sign in to {endpoint.name}? A key can't be shown again.",
            lists={"These go": secrets},
            on=endpoint,
            done="Key forgotten.",
        )
    shared = any(each.url == endpoint.url and each != endpoint for each in list_endpoints())
    suffix = f"@{endpoint.name}"
    roles = [
        f"The choice of {each.model} as the {role}"
        for role, each in load_settings().roles.items()
        if (each.model or "").endswith(suffix)
    ]
    confirm(
        "Remove",
        "Remove the endpoint",
        partial(remove_endpoint, endpoint.name),
        question=f"Remove {endpoint.name} from every project?",
        lists={
            "These go too": [*([] if shared else secrets), *roles],
            f"In {project.name}, these stop working": list(_users_of(project, suffix)),
        },
        on=endpoint,
        done="Endpoint removed.",
    )


def _saved_secrets(endpoint: Endpoint) -> list[str]:
    key = ["Its saved key"] * (key_source(endpoint.url) == "saved")
    return key + [f"The header {name}" for name in extra_headers(endpoint.url)]


def _users_of(project: Project, suffix: str) -> Iterator[str]:
    def names_it(*models: str | None) -> bool:
        return any((model or "").endswith(suffix) for model in models)

    for variant in list_variants(project):
        if names_it(variant.model, variant.critic_model):
            yield f"The variant {variant.name}"
    yield from (f"The judge {each.name}" for each in list_judges(project) if names_it(each.model))
    for experiment in list_experiments(project):
        pins = [pin for arm in experiment.arms if arm.pins for pin in arm.pins["models"].values()]
        if names_it(*(pin["model"] for pin in pins)):
            yield f"The experiment {experiment.name}, and any live name that serves its arms"
