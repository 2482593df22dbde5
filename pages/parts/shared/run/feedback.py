"""Thumbs up or down on a run, with a comment."""

import streamlit as st

from parts.shared.text import escape, shorten
from redraft.core.project import Project
from redraft.core.records import Thumb
from redraft.runs.queries.records import give_feedback, load_feedback

THUMBS: list[Thumb] = ["down", "up"]


def show_feedback(project: Project, run_id: str, key: str) -> None:
    saved = load_feedback(project, run_id)
    thumb_key, comment_key = f"thumb-{key}", f"comment-{key}"
    # History is the truth: someone else may have changed it since the last rerun.
    st.session_state[thumb_key] = THUMBS.index(saved["thumb"]) if saved["thumb"] else None

    def save_thumb() -> None:
        chosen = st.session_state[thumb_key]
        comment = load_feedback(project, run_id)["comment"]
        give_feedback(project, run_id, None if chosen is None else THUMBS[chosen], comment)

    def save_comment() -> None:
        thumb = load_feedback(project, run_id)["thumb"]
        give_feedback(project, run_id, thumb, st.session_state[comment_key].strip())
        st.session_state[f"commenting-{key}"] = False

    st.feedback("thumbs", key=thumb_key, on_change=save_thumb)
    label = escape(shorten(saved["comment"], 50)) or "Add a comment"
    with (
        st.popover(
            label,
            icon=":material/comment:",
            type="tertiary",
            key=f"commenting-{key}",
            on_change="rerun",
        ),
        st.form(f"feedback-{key}", border=False, width=380),
    ):
        st.text_area("What was good or bad about it?", saved["comment"], key=comment_key)
        st.form_submit_button("Save comment", on_click=save_comment)
