"""The Prices and Advanced tabs of Settings."""

import os
from typing import get_args

import streamlit as st

from parts.shared.saving import saving
from parts.shared.text import escape
from redraft.core.errors import RedraftError
from redraft.core.records import ModelRole
from redraft.core.settings import Price, SettingsError, load_settings, save_settings
from redraft.models import ModelChoice, estimate_cost
from redraft.models.choice import preview
from redraft.models.embedded.catalogue import embedded_models, local_models_folder


def show_prices() -> None:
    st.caption(
        "Dollars for a million tokens. Prices come from the genai-prices table unless you set "
        "your own. A price that isn't known shows as unknown, never as zero."
    )
    own = load_settings().prices
    for choice in _hosted_models_in_use():
        if choice.name not in own and choice.ref not in own:
            # Priced on a small call, since very long prompts can be on a dearer tier.
            read, written = estimate_cost(choice, 1000, 0), estimate_cost(choice, 0, 1000)
            if read is None or written is None:
                st.markdown(f"**{escape(choice.name)}** :orange-badge[Price unknown]")
            else:
                st.markdown(_price_line(choice.name, read * 1000, written * 1000))
    for name, price in own.items():
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"{_price_line(name, price.input, price.output)} :blue-badge[Your price]")
            removed = st.button("Remove price", key=f"price_{name}", type="tertiary")
        if removed:
            _remove_price(name)
    with st.form("price"):
        wide, left, right = st.columns([3, 1, 1])
        name = wide.text_input("Model", placeholder="NAME, or NAME@ENDPOINT for one endpoint")
        read = left.number_input("Input price", 0.0, value=None, format="%g")
        written = right.number_input("Output price", 0.0, value=None, format="%g")
        if st.form_submit_button("Set price"):
            with saving("Price saved."):
                if not name.strip() or read is None or written is None:
                    raise SettingsError("Give the model's name and both prices. 0 means free.")
                settings = load_settings()
                settings.prices[name.strip()] = Price(input=read, output=written)
                save_settings(settings)


def show_limits() -> None:
    settings = load_settings()
    with st.form("limits"):
        st.markdown("**Calls to endpoints**")
        left, right = st.columns(2)
        timeout = left.number_input(
            "Time-out in seconds",
            min(1.0, settings.timeout_seconds),
            value=float(settings.timeout_seconds),
            step=30.0,
            format="%g",
            help="For a streamed answer, this is the longest silence.",
        )
        retries = right.number_input(
            "Retries when it is busy or fails", 0, 20, settings.max_retries
        )
        if st.form_submit_button("Save limits"):
            with saving("Limits saved."):
                settings.timeout_seconds, settings.max_retries = timeout, retries
                save_settings(settings)


def show_embedded() -> None:
    settings = load_settings()
    labels = {"": "The best that suits this machine"}
    labels |= {model.name: f"{model.name} ({model.summary})" for model in embedded_models()}
    with st.form("embedded"):
        st.markdown("**The model on this machine**")
        left, right = st.columns(2)
        names = list(labels)
        name = left.selectbox(
            "Embedded model",
            names,
            names.index(settings.embedded_model) if settings.embedded_model in names else 0,
            format_func=labels.__getitem__,
        )
        threads = right.number_input(
            "Threads", 0, None, settings.embedded_threads or 0, help="0 means one a core, up to 8."
        )
        st.caption(
            "It serves when there is no endpoint. A GGUF file put in "
            f"{escape(local_models_folder())} joins the list."
        )
        if os.environ.get("REDRAFT_EMBEDDED_MODEL"):
            st.caption(escape("REDRAFT_EMBEDDED_MODEL is set, and overrides this choice."))
        if st.form_submit_button("Save embedded model"):
            with saving("Embedded model saved."):
                settings.embedded_model, settings.embedded_threads = name or None, threads or None
                save_settings(settings)


def _hosted_models_in_use() -> list[ModelChoice]:
    try:
        choices = [preview(role) for role in get_args(ModelRole)]
    except RedraftError:
        return []  # The summary above has said why.
    return list({choice.ref: choice for choice in choices if not choice.small}.values())


def _price_line(name: str, read: float, written: float) -> str:
    return f"**{escape(name)}** &nbsp; {_dollars(read)} in, {_dollars(written)} out"


def _dollars(amount: float) -> str:
    return f"\\${amount:.2f}" if round(amount, 2) == round(amount, 6) else f"\\${amount:g}"


def _remove_price(name: str) -> None:
    with saving("Price removed."):
        settings = load_settings()
        settings.prices.pop(name, None)
        save_settings(settings)
