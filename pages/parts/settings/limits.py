"""The Prices and Advanced tabs of Settings."""

import os
from functools import partial
from typing import get_args

import streamlit as st

from parts.settings.saving import save_button
from parts.shared.form import Form
from parts.shared.text import escape
from redraft.core.errors import RedraftError
from redraft.core.records import ModelRole
from redraft.core.settings import Price, Settings, SettingsError, load_settings
from redraft.evals.runner import check_cluster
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
            remove = partial(_remove_price, name)
            save_button(Form("price of", name), "Remove price", remove, seen=price, type="tertiary")
    form = Form("new price")
    with st.container(border=True):
        with st.container(horizontal=True):
            hint = "NAME, or NAME@ENDPOINT for one endpoint"
            model = form.text("Model", placeholder=hint).strip()
            read = form.optional_number("Input price", least=0, width=160)
            written = form.optional_number("Output price", least=0, width=160)

        def set_price(settings: Settings) -> None:
            if not model or read is None or written is None:
                raise SettingsError("Give the model's name and both prices. 0 means free.")
            settings.prices[model] = Price(input=read, output=written)

        save_button(form, "Set price", set_price, seen=own)


def show_limits() -> None:
    saved, form = load_settings(), Form("limits", saved=True)
    with st.container(border=True):
        st.markdown("**Calls to endpoints**")
        with st.container(horizontal=True):
            timeout = form.number(
                "Time-out in seconds",
                float(saved.timeout_seconds),
                step=30.0,
                above=0,
                help="For a streamed answer, this is the longest silence.",
            )
            retries = form.number(
                "Retries when it is busy or fails", saved.max_retries, least=0, most=20
            )

        def change(settings: Settings) -> None:
            settings.timeout_seconds, settings.max_retries = timeout, retries

        save_button(form, "Save limits", change, seen=[saved.timeout_seconds, saved.max_retries])


def show_cluster() -> None:
    saved, form = load_settings().scheduler or "", Form("cluster", saved=True)
    with st.container(border=True):
        st.markdown("**Evals on a cluster**")
        typed = form.text("Dask scheduler", saved, placeholder="tcp://10.0.0.5:8786", width=360)
        st.caption(
            "Left empty, evals run on this machine. Workers see your cases, use their own keys, "
            "and can run code here, so name only a cluster that you trust."
        )

        def change(settings: Settings) -> None:
            if typed.strip():
                check_cluster(typed.strip())
            settings.scheduler = typed.strip() or None

        save_button(form, "Save scheduler", change, seen=saved)


def show_embedded() -> None:
    saved, form = load_settings(), Form("embedded", saved=True)
    labels = {"": "The best that suits this machine"}
    labels |= {model.name: f"{model.name} ({model.summary})" for model in embedded_models()}
    with st.container(border=True):
        st.markdown("**The model on this machine**")
        with st.container(horizontal=True):
            name = form.choice(
                "Embedded model", labels, saved.embedded_model, format_func=labels.__getitem__
            )
            why = "0 means one a core, up to 8."
            threads = form.number("Threads", saved.embedded_threads or 0, least=0, help=why)
        st.caption(
            "It serves when there is no endpoint. A GGUF file put in "
            f"{escape(local_models_folder())} joins the list."
        )
        if os.environ.get("REDRAFT_EMBEDDED_MODEL"):
            st.caption(escape("REDRAFT_EMBEDDED_MODEL is set, and overrides this choice."))

        def change(settings: Settings) -> None:
            settings.embedded_model, settings.embedded_threads = name or None, threads or None

        seen = [saved.embedded_model, saved.embedded_threads]
        save_button(form, "Save embedded model", change, seen=seen)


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


def _remove_price(name: str, settings: Settings) -> None:
    settings.prices.pop(name, None)
