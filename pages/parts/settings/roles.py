"""The Models tab of Settings, and the connection test."""

from functools import partial

import streamlit as st

from parts.settings.saving import save_button
from parts.shared.diagnosis import examined, show_diagnosis
from parts.shared.form import Form
from parts.shared.models import model_picker, small_model_caution
from parts.shared.text import escape, show_error
from redraft.core.errors import RedraftError
from redraft.core.records import ModelRole
from redraft.core.settings import RoleSettings, Settings, load_settings
from redraft.models import choose
from redraft.models.choice import preview, role_model
from redraft.models.listing import shutdown_warning

_ROLES: dict[ModelRole, str] = {
    "author": "Writes and revises answers.",
    "critic": "Reviews each answer during a run.",
    "judge": "Scores answers in evals. A model tends to favour its own, so prefer another.",
    "utility": "Does small jobs, such as translation. A cheap model will do.",
}
_EFFORTS = ["none", "minimal", "low", "medium", "high", "xhigh", "max"]


def show_summary() -> None:
    """Which model each role would use now."""
    try:
        choices = {role: preview(role) for role in _ROLES}
    except RedraftError as error:
        show_error(error)
        return
    for column, (role, choice) in zip(st.columns(4, border=True), choices.items(), strict=True):
        with column.container(gap=None):
            st.caption(role.capitalize())
            st.markdown(f"**{escape(choice.name)}**")
            st.caption("On this machine" if choice.small else f"On {escape(choice.endpoint_name)}")
    distinct = {choice.ref: choice for choice in choices.values()}.values()
    for choice in distinct:
        if warning := shutdown_warning(choice.endpoint, choice.name):
            st.warning(escape(warning), icon=":material/event_busy:")
    if small := next((choice for choice in distinct if choice.small), None):
        advice = "For better results, connect a model below."
        text = f"{small_model_caution(small)} {small.notice} {advice}"
        st.info(escape(text), icon=":material/info:")


def show_roles() -> None:
    st.caption("A variant or a judge that names its own model overrides these.")
    for role, purpose in _ROLES.items():
        with st.container(border=True):
            st.markdown(f"**{role.capitalize()}** &nbsp; :gray[{purpose}]")
            _show_role(role)


def show_connection_test(role: ModelRole, *, endpoint: str | None = None) -> None:
    """Call the role's model or, given an endpoint, a model of that endpoint."""
    try:
        show_diagnosis(examined(choose(role, _model_on(endpoint) if endpoint else None)))
    except RedraftError as error:
        show_error(error)


def _model_on(endpoint: str) -> str:
    in_use = (role_model(role) or "" for role in _ROLES)
    return next((ref for ref in in_use if ref.endswith(f"@{endpoint}")), f"@{endpoint}")


def _show_role(role: ModelRole) -> None:
    saved = load_settings().roles.get(role) or RoleSettings()
    form = Form("role", role, saved=True)
    wide, *narrow = st.columns([3, 1.2, 1.4, 1.2])
    with wide:
        automatic = "Chosen for you" if role == "author" else "As the author"
        if role == "judge":
            automatic = "Another on the author's endpoint"
        if role == "utility" and not role_model("author"):
            automatic = "Chosen for you"
        label = f"{role.capitalize()} model"
        model = model_picker(form, label, saved.model, role=role, placeholder=automatic)
    number = partial(form.optional_number, placeholder="Not set")
    with narrow[0]:
        temperature = number("Temperature", saved.temperature, step=0.1, least=0, most=2)
    with narrow[1]:
        efforts = dict.fromkeys([*_EFFORTS, *filter(None, [saved.reasoning_effort])])
        effort = form.optional_choice(
            "Reasoning effort", efforts, saved.reasoning_effort, placeholder="Not set"
        )
    with narrow[2]:
        limit = number("Token limit", saved.max_tokens, step=100, least=1)
    edited = saved.model_copy(
        update={
            "model": model,
            "temperature": temperature,
            "reasoning_effort": effort,
            "max_tokens": limit,
        }
    )

    def change(settings: Settings) -> None:
        if model:
            preview(role, model)  # Refuses a model that is nowhere to be found.
        settings.roles[role] = edited

    with st.container(horizontal=True, vertical_alignment="center"):
        save_button(
            form, "Save", change, seen=saved, type="primary" if form.edited else "secondary"
        )
        test = st.button("Test", key=f"test_role_{role}", disabled=form.edited)
        if form.edited:
            st.caption("Not saved yet")
    if test:
        show_connection_test(role)
