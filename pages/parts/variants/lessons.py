"""The controls of the Lessons screen."""

from functools import partial

import streamlit as st

from parts.shared.navigation import run_link
from parts.shared.text import count, format_when, show_plain
from redraft.core.project import Project
from redraft.library.queries import lessons
from redraft.library.queries.lessons import Lesson

PAGE_SIZE = 20


def show_add_and_clear(project: Project, variant: str, total: int) -> None:
    with st.container(horizontal=True):
        with (
            st.popover("Write a lesson", icon=":material/add:"),
            st.form("new-lesson", clear_on_submit=True, border=False),
        ):
            text = st.text_area("New lesson", max_chars=lessons.MAX_LESSON_CHARACTERS, width=420)
            if st.form_submit_button("Add") and _has_words(text):
                lessons.add_lesson(project, variant, text)
                st.rerun()
        if total:
            with st.popover("Delete all", icon=":material/delete:"):
                st.write(f"Delete this variant's {count(total, 'lesson')}? Its runs are kept.")
                st.button(
                    "Yes, delete all",
                    on_click=partial(lessons.delete_lessons, project),
                    args=[variant],
                )


def show_lesson(project: Project, lesson: Lesson, *, in_use: bool) -> None:
    key = lesson["lesson_id"]
    with st.container(border=True, gap="xsmall"):
        show_plain(lesson["lesson"])
        with st.container(horizontal=True, vertical_alignment="center"):
            waiting = lesson["approved_at"] is None
            badge = " :orange-badge[Not approved]" if waiting else " :blue-badge[In use]" * in_use
            st.caption(_origin(lesson) + badge, width="stretch")
            if waiting:
                st.button(
                    "Approve",
                    key=f"approve-{key}",
                    on_click=partial(lessons.approve_lesson, project),
                    args=[key, lesson["lesson"]],
                )
            if lesson["run_id"]:
                run_link(lesson["run_id"], "Open its run")
            with st.popover("Edit", key=f"editor-{key}"), st.form(f"edit-{key}", border=False):
                text = st.text_area(
                    "Lesson", lesson["lesson"], max_chars=lessons.MAX_LESSON_CHARACTERS, width=420
                )
                if st.form_submit_button("Save and approve" if waiting else "Save") and _has_words(
                    text
                ):
                    lessons.edit_lesson(project, key, text)
                    st.rerun()
            st.button(
                "Delete",
                key=f"delete-{key}",
                on_click=partial(lessons.delete_lesson, project),
                args=[key],
            )


def _has_words(text: str) -> bool:
    if not text.strip():
        st.error("A lesson can't be empty.")
    return bool(text.strip())


def _origin(lesson: Lesson) -> str:
    made = f"{'Learnt' if lesson['run_id'] else 'Written'} {format_when(lesson['learnt_at'])}"
    return made + (f", edited {format_when(lesson['edited_at'])}" if lesson["edited_at"] else "")
