"""What a variant's templates use, and the messages that they make for a real case."""

import streamlit as st

from parts.shared.text import escape, show_error, show_plain
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Message, Variant
from redraft.library.queries.suites import page_cases
from redraft.library.suites import available_suites
from redraft.strategies.template import check_names, opening_messages, template_names
from redraft.tables.cases.fields import field_for

_ROLES = {"system": "System prompt", "user": "User", "assistant": "Assistant"}


def show_preview(project: Project, variant: Variant, key: str) -> None:
    _warn_about_names(variant)
    box = st.expander("See what the model is sent", key=f"{key}:preview", on_change="rerun")
    if not box.open:
        return
    with box:
        suites = {suite.name: suite for suite in available_suites(project)}
        name = st.selectbox("For the first case of", list(suites), key=f"{key}:suite", width=320)
        try:
            messages = opening_messages(
                variant, page_cases(project, suites[name].suite_id, 0, 1)[0]
            )
        except RedraftError as error:
            show_error(error)
            return
        show_messages(messages)


def show_messages(messages: list[Message]) -> None:
    for message in messages:
        with st.container(gap="xxsmall"):
            st.caption(_ROLES[message["role"]])
            show_plain(message["content"])


def _warn_about_names(variant: Variant) -> None:
    names = template_names(variant)
    allowed = (None, "input", "context", "instructions")
    try:
        check_names(variant, [name for name in names if field_for(name) in allowed])
    except RedraftError as error:
        st.warning(escape(error), icon=":material/warning:")
    if not names:
        st.warning(
            "The prompt template has no {{input}}, so the model would never see the question.",
            icon=":material/warning:",
        )
