"""The Lessons tab of a variant: see, approve, edit and delete what Reflexion has learnt."""

from functools import partial

import streamlit as st

from parts.shared.actions import action, confirm
from parts.shared.address import pager
from parts.shared.form import Form
from parts.shared.navigation import empty_state, run_link
from parts.shared.text import format_when, shorten, show_plain
from redraft.core.project import Project
from redraft.core.records import Variant
from redraft.core.wording import count
from redraft.library.queries import lessons
from redraft.library.queries.lessons import Lesson, LessonCount
from redraft.strategies.reflexion import ReflexionOptions

_PAGE_SIZE = 20


def show_lessons(project: Project, name: str, saved: Variant | None) -> None:
    approved, waiting = lessons.lesson_counts(project).get(name, LessonCount())
    total, carried = approved + waiting, 0
    if saved and saved.strategy == "reflexion":
        carried = ReflexionOptions(**saved.options).lessons_carried
    if not total:
        empty_state(
            "No lessons yet",
            "A lesson waits here for your approval whenever an attempt fails its evaluation, "
            "except in evals and live traffic. You can also write one.",
            "ask",
            "Ask a question",
            variant=name,
        )
    elif carried:
        st.caption(
            f"{count(approved, 'lesson')} approved and {waiting:,} waiting. Each new run, whoever "
            f"asks, starts with the newest {carried} approved, so approve none that is private. "
            "An eval or an experiment keeps those that it started with, whatever you change here."
        )
    else:
        st.info(
            "No saved variant of this name carries these into later runs. To use them, give it "
            "the Reflexion strategy and turn on `carry_over`."
        )
    _show_add_and_clear(project, name, approved, total)
    offset = pager(total, _PAGE_SIZE)
    for at, lesson in enumerate(lessons.list_lessons(project, name, _PAGE_SIZE, offset), offset):
        _show_lesson(project, lesson, in_use=at - waiting < carried)


def _show_add_and_clear(project: Project, variant: str, approved: int, total: int) -> None:
    with st.container(horizontal=True):
        with st.popover("Write a lesson", icon=":material/add:", key=f"new-lesson-{total}"):
            form = Form("new lesson", variant)
            text = form.area("New lesson", width=420)
            form.action("Add", partial(lessons.add_lesson, project, variant, text))
        if total:
            confirm(
                "Delete all",
                "Yes, delete all",
                partial(lessons.delete_lessons, project, variant),
                question=f"Delete the {count(total, 'lesson')} of {variant}, {approved:,} of them "
                "approved? Its runs are kept.",
                icon=":material/delete:",
            )


def _show_lesson(project: Project, lesson: Lesson, *, in_use: bool) -> None:
    lesson_id, shown = lesson["lesson_id"], lesson["lesson"]
    waiting = lesson["approved_at"] is None
    with st.container(border=True, gap="xsmall"):
        show_plain(shown)
        with st.container(horizontal=True, vertical_alignment="center"):
            badge = " :orange-badge[Not approved]" if waiting else " :blue-badge[In use]" * in_use
            st.caption(_origin(lesson) + badge, width="stretch")
            if waiting:
                approve = partial(lessons.approve_lesson, project, lesson_id, shown)
                action("Approve", approve, on=[lesson_id, shown])
            if lesson["run_id"]:
                run_link(lesson["run_id"], "Open its run")
            form = Form("lesson", lesson_id, saved=True)
            with st.popover("Edit", key=form.widget_key("popover", None)):
                text = form.area("Lesson", shown, width=420)
                edit = partial(lessons.edit_lesson, project, lesson_id, text, shown)
                form.action("Save and approve" if waiting else "Save", edit)
            confirm(
                "Delete",
                "Delete this lesson",
                partial(lessons.delete_lesson, project, lesson_id),
                question=f"Delete “{shorten(shown, 60)}” for good?",
                on=[lesson_id, shown],
            )


def _origin(lesson: Lesson) -> str:
    made = f"{'Learnt' if lesson['run_id'] else 'Written'} {format_when(lesson['learnt_at'])}"
    return made + (f", edited {format_when(lesson['edited_at'])}" if lesson["edited_at"] else "")
