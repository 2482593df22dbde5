"""Choosing a model, and what to know about the one chosen."""

from contextlib import suppress

import streamlit as st

from parts.shared.connect import connect_dialog
from parts.shared.navigation import page_link
from parts.shared.text import escape, show_error
from redraft.core.records import ModelRole, RedraftError, Variant
from redraft.models import ModelChoice
from redraft.models.choice import preview, role_model
from redraft.models.destinations import sent_to
from redraft.models.embedded.catalogue import embedded_models
from redraft.models.endpoints import EMBEDDED, list_endpoints
from redraft.models.listing import list_models, shutdown_warning
from redraft.runs.prepare import variant_models


def model_picker(
    label: str,
    current: str | None = None,
    *,
    key: str,
    role: ModelRole = "author",
    placeholder: str | None = None,
) -> str | None:
    """Pick a listed model or type a name. None means the one that Settings gives the role."""
    options = _model_options()
    if current and current not in options:
        options = {current: current} | options
    picked = st.selectbox(
        label,
        list(options),
        index=None,
        key=_seeded(key, current),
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
    if small := next((choice for choice in reversed(choices) if choice.small), None):
        with st.container(border=True):
            caution, action = st.columns([3, 1], vertical_alignment="center")
        caution.markdown(
            f":orange[:material/info:] {escape(small_model_caution(small))}",
            help=escape(small.notice) or None,
        )
        with action.container(horizontal_alignment="right"):
            if list_endpoints():
                page_link("settings", "Choose a better model")
            elif st.button("Connect a better model", icon=":material/key:"):
                connect_dialog()


def show_destinations(variant: Variant) -> None:
    """Name the endpoints that asking this variant would send text to."""
    with suppress(RedraftError):  # `show_model_notice` says what is wrong.
        st.caption(escape(sent_to(_models(variant).items())))


def small_model_caution(choice: ModelChoice) -> str:
    return (
        f"You are using {choice.name}, a small model that runs on this machine. It is free and "
        "private, but its critiques and scores are weak, and its facts are often wrong."
    )


def _models(variant: Variant) -> dict[ModelRole, ModelChoice]:
    return variant_models(variant, ask_hub=False)


def _warn_of_shutdown(choice: ModelChoice) -> None:
    if warning := shutdown_warning(choice.endpoint, choice.name):
        st.warning(escape(warning), icon=":material/event_busy:")


def _seeded(key: str, current: str | None) -> str:
    """A picker given its value through state can be cleared again, which an index forbids."""
    if key not in st.session_state:
        st.session_state[key] = current
    return key


def _model_options() -> dict[str, str]:
    """Labels by model reference. An endpoint that can't be asked just adds nothing."""
    options = {}
    with suppress(RedraftError):
        for endpoint in list_endpoints():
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
