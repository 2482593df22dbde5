"""Choosing a model, and what to know about the one chosen."""

import os
from contextlib import suppress

import streamlit as st

from parts.shared.connect import connect_dialog
from parts.shared.diagnosis import show_kept_diagnosis
from parts.shared.form import Form
from parts.shared.navigation import page_link
from parts.shared.text import escape, show_error
from redraft.core.errors import RedraftError
from redraft.core.records import ModelRole, Variant
from redraft.core.settings import changing_settings
from redraft.models import ModelChoice
from redraft.models.choice import preview, role_model
from redraft.models.destinations import sent_to, who_answers
from redraft.models.embedded.catalogue import embedded_model, embedded_models
from redraft.models.embedded.picking import on_offer
from redraft.models.endpoints import EMBEDDED, list_endpoints
from redraft.models.listing import list_models, shutdown_warning
from redraft.runs.prepare import variant_models
from redraft.tools import web_tools


def model_picker(
    form: Form,
    label: str,
    current: str | None = None,
    *,
    role: ModelRole = "author",
    placeholder: str | None = None,
) -> str | None:
    """Pick a listed model or type a name. None means the one that Settings gives the role."""
    options = model_options()
    for typed in filter(None, [current, form.entered(label)]):
        options = {typed: typed} | options
    picked = form.optional_choice(
        label,
        options,
        current,
        format_func=lambda ref: options.get(ref, ref),
        placeholder=placeholder or _default_label(role),
        accept_new_options=True,
        help="Pick one from an endpoint's list, or type NAME or NAME@ENDPOINT.",
    )
    picked = (picked or "").strip() or None
    if picked:
        try:
            _warn_of_shutdown(preview(role, picked))
        except RedraftError as error:
            show_error(error)
    return picked


def show_model_notice(variant: Variant | None = None, *, role: ModelRole = "author") -> None:
    """Say so if this variant, or this role, uses the small model or one that is shutting down."""
    try:
        choices = list(_models(variant).values()) if variant else [preview(role)]
    except RedraftError as error:
        show_error(error)
        page_link("settings", "Open Settings")
        return
    for choice in {each.ref: each for each in choices}.values():
        _warn_of_shutdown(choice)
    show_kept_diagnosis()
    if small := next((choice for choice in reversed(choices) if choice.small), None):
        with st.container(border=True, gap="xsmall"):
            st.markdown(
                f":orange[:material/info:] {escape(small_model_caution(small))}",
                help=escape(small.notice) or None,
            )
            _offer_other_models(small, pinned=bool(variant and variant.model))


def _offer_other_models(current: ModelChoice, *, pinned: bool) -> None:
    if list_endpoints():
        page_link("settings", "Choose a better model")
        return
    named = pinned or role_model("author") or os.environ.get("REDRAFT_EMBEDDED_MODEL")
    sizes = {} if named else {each.name: title for title, each in on_offer().items()}
    if len(sizes) > 1:
        # Keyed on what is in use, so that a choice made in another tab shows here.
        key = f"embedded-size-{current.name}"
        st.radio(
            "The model on this machine",
            list(sizes),
            list(sizes).index(current.name) if current.name in sizes else None,
            format_func=lambda name: f"{sizes[name]}: {name}",
            captions=[embedded_model(name).summary for name in sizes],
            key=key,
            on_change=lambda: _use_embedded(st.session_state.pop(key)),
            horizontal=True,
            label_visibility="collapsed",
        )
    with st.container(horizontal=True):
        if st.button("Connect a better model", icon=":material/key:"):
            connect_dialog()
        if st.button("I have Ollama or LM Studio", icon=":material/dns:"):
            connect_dialog("Ollama")


def _use_embedded(name: str) -> None:
    with changing_settings() as settings:
        settings.embedded_model = name


def show_destinations(variant: Variant) -> None:
    """Name the models that asking this variant would use, and the endpoints that get the text."""
    with suppress(RedraftError):  # `show_model_notice` says what is wrong.
        models = _models(variant)
        sent = sent_to(models.items(), web_tools(variant.tools))
        st.caption(escape(f"{who_answers(models)} {sent}"))


def author_calls_tools(variant: Variant) -> bool:
    with suppress(RedraftError):
        return _models(variant)["author"].calls_tools
    return True


def small_model_caution(choice: ModelChoice) -> str:
    weak = "too weak a critic or judge for real decisions"
    if choice.short_prompts:
        weak = "its critiques and scores are weak, and its facts are often wrong"
    return (
        f"You are using {choice.name}, a small model that runs on this machine. It is free, "
        f"but {weak}."
    )


def _models(variant: Variant) -> dict[ModelRole, ModelChoice]:
    return variant_models(variant, ask_hub=False)


def _warn_of_shutdown(choice: ModelChoice) -> None:
    if warning := shutdown_warning(choice.endpoint, choice.name):
        st.warning(escape(warning), icon=":material/event_busy:")


def model_options() -> dict[str, str]:
    """Labels by model reference. An endpoint that can't be asked just adds nothing."""
    options = {}
    with suppress(RedraftError):
        for endpoint in list_endpoints():
            if endpoint.model:
                options[f"{endpoint.model}@{endpoint.name}"] = f"{endpoint.model} ({endpoint.name})"
            with suppress(RedraftError):
                for model in sorted(list_models(endpoint), key=lambda each: each.name):
                    ending = f", shuts down {model.shutdown_date}" if model.shutdown_date else ""
                    options[f"{model.name}@{endpoint.name}"] = (
                        f"{model.name} ({endpoint.name}{ending})"
                    )
    for local in embedded_models():
        options[f"{local.name}@{EMBEDDED}"] = f"{local.name} (on this machine)"
    return options


def _default_label(role: ModelRole) -> str:
    if role != "author" and not role_model(role):
        return "One on the author's endpoint"
    try:
        return f"As in Settings: {preview(role).name}"
    except RedraftError:
        return "As in Settings"
