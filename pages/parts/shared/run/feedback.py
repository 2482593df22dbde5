"""What people say of a run: a thumb each, and a thread of comments."""

from functools import partial
from typing import Any

import streamlit as st

from parts.shared.actions import confirm
from parts.shared.form import Form
from parts.shared.identity import person, signed_in
from parts.shared.session import kept
from parts.shared.text import escape, format_when, show_plain
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Thumb, fingerprint
from redraft.review.queries.labels import LONGEST_NAME, tidy_name
from redraft.runs.queries.feedback import (
    Remark,
    delete_remark,
    give_feedback,
    speaker,
    take_back_thumb,
)
from redraft.runs.queries.outcomes import outcomes_of

THUMBS: list[Thumb] = ["down", "up"]


def show_feedback_buttons(project: Project, run_id: str, thread: list[Remark], key: str) -> None:
    who = person()
    own = next((each["thumb"] for each in thread if each["thumb"] and each["who"] == who), None)
    key = f"feedback-{key}-{fingerprint([who, own])}"
    st.session_state[f"{key}-thumb"] = THUMBS.index(own) if own else None

    def save_thumb() -> None:
        if (chosen := st.session_state[f"{key}-thumb"]) is None:
            take_back_thumb(project, run_id, who)
        else:
            give_feedback(project, run_id, THUMBS[chosen], who=who)

    st.feedback("thumbs", key=f"{key}-thumb", on_change=save_thumb)
    # The key closes it once this person's comment has joined the thread.
    said = kept().get("comments", 0)
    look: dict[str, Any] = {"icon": ":material/comment:", "type": "tertiary"}
    with st.popover("Add a comment", key=f"{key}-{said}", **look), st.container(width=380):
        form = Form("comment on", run_id)
        text = form.area("What was good or bad about it?")
        name = signed_in() or form.text("Your name", who, max_chars=LONGEST_NAME)

        def save() -> str:
            if not text.strip():
                raise RedraftError("Write a comment first.")
            give_feedback(project, run_id, None, text, who=(tidy := tidy_name(name)))
            return tidy

        def remember(name: str) -> None:
            kept()["comments"] = said + 1
            if name != who:
                st.session_state["name"] = name

        form.action("Save comment", save, then=remember)


def show_thread(project: Project, thread: list[Remark]) -> None:
    """All but this person's own thumb, which the buttons show."""
    who = person()
    for remark in thread:
        if remark["thumb"] and remark["who"] == who:
            continue
        thumb = remark["thumb"]
        line = f"**{escape(speaker(remark))}**, {format_when(remark['given_at'])}"
        with st.container(gap=None, key=f"rd-row-{fingerprint(repr(remark))}"):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.caption(line + f": {thumb_badge(thumb)}" if thumb else line, width="stretch")
                if remark["role"] == "reviewer" and remark["who"] in (who, None):
                    confirm(
                        "Delete",
                        "Delete it",
                        partial(delete_remark, project, remark),
                        question=f"Delete this {'thumb' if thumb else 'comment'} for good?",
                        on=remark,
                        type="tertiary",
                    )
            if remark["comment"]:
                show_plain(remark["comment"])


def thumb_badge(thumb: Thumb, words: str = "") -> str:
    colour = "green" if thumb == "up" else "red"
    return f":{colour}-badge[:material/thumb_{thumb}: {words or 'Thumbs'} {thumb}]"


def outcome_badges(project: Project, run_id: str) -> list[str]:
    """What came of the run for its user."""
    badges = []
    for metric, value in outcomes_of(project, run_id).items():
        words, good = f"{metric} {value:g}", None
        if metric == "csat":
            words, good = f"CSAT {value:g} of 5", None if 2 < value < 4 else value >= 4
        elif metric in ("escalated", "resolved"):
            words, good = (
                (metric if value else f"not {metric}").capitalize(),
                bool(value) == (metric == "resolved"),
            )
        badges.append(
            f":{ {True: 'green', False: 'red', None: 'gray'}[good] }-badge[{escape(words)}]"
        )
    return badges
