"""The Models tab of Settings, and the connection test."""

import streamlit as st

from parts.shared.diagnosis import examined, show_diagnosis
from parts.shared.models import model_picker, small_model_caution
from parts.shared.saving import saving
from parts.shared.text import escape, show_error
from redraft.core.errors import RedraftError
from redraft.core.records import ModelRole
from redraft.core.settings import RoleSettings, load_settings, save_settings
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
    # Keyed on what is saved, so that a change made elsewhere isn't shown as an unsaved edit.
    key = f"role_{role}_{saved.model_dump_json()}"
    wide, *narrow = st.columns([3, 1.2, 1.4, 1.2])
    with wide:
        automatic = "Chosen for you" if role == "author" else "As the author"
        if role == "judge":
            automatic = "Another on the author's endpoint"
        if role == "utility" and not role_model("author"):
            automatic = "Chosen for you"
        label = f"{role.capitalize()} model"
        model = model_picker(label, saved.model, key=key, role=role, placeholder=automatic)
    for name in ("temperature", "reasoning_effort", "max_tokens"):
        st.session_state.setdefault(f"{key}_{name}", getattr(saved, name))
    temperature = narrow[0].number_input(
        "Temperature", 0.0, 2.0, None, 0.1, placeholder="Not set", key=f"{key}_temperature"
    )
    efforts = list(dict.fromkeys([*_EFFORTS, *filter(None, [saved.reasoning_effort])]))
    effort = narrow[1].selectbox(
        "Reasoning effort", efforts, None, placeholder="Not set", key=f"{key}_reasoning_effort"
    )
    limit = narrow[2].number_input(
        "Token limit", 1, None, None, 100, placeholder="Not set", key=f"{key}_max_tokens"
    )
    edited = saved.model_copy(
        update={
            "model": model,
            "temperature": temperature,
            "reasoning_effort": effort,
            "max_tokens": limit,
        }
    )
    unsaved = edited.model_dump() != saved.model_dump()
    with st.container(horizontal=True, vertical_alignment="center"):
        save = st.button("Save", key=f"save_{role}", type="primary", disabled=not unsaved)
        test = st.button("Test", key=f"test_role_{role}", disabled=unsaved)
        if unsaved:
            st.caption("Not saved yet")
    if save:
        with saving(f"The {role}'s model is saved."):
            if model:
                preview(role, model)  # Refuses a model that is nowhere to be found.
            settings = load_settings()
            settings.roles[role] = edited
            save_settings(settings)
    if test:
        show_connection_test(role)
