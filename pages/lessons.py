"""Lessons: see, approve, edit and delete what Reflexion has learnt."""

import streamlit as st

from parts.shared.navigation import empty_state, page_header, pager
from parts.shared.text import count
from parts.variants.lessons import PAGE_SIZE, show_add_and_clear, show_lesson
from redraft.core.project import Project
from redraft.library.queries.lessons import LessonCount, lesson_counts, list_lessons
from redraft.library.variants import all_variants
from redraft.strategies.reflexion import ReflexionOptions

page_header("Lessons", "What Reflexion has learnt from failed attempts, for its later runs.")

project = Project.default()
counts = lesson_counts(project)
learners = {each.name: each for each in all_variants(project) if each.strategy == "reflexion"}

names = list(dict.fromkeys([*counts, *learners]))
if not names:
    empty_state(
        "No lessons yet", "Give a variant the Reflexion strategy.", "variants", "Open Variants"
    )
    st.stop()

asked_for = st.query_params.get("variant")
name = st.selectbox(
    "Variant",
    sorted(names),
    index=sorted(names).index(asked_for if asked_for in names else names[0]),
)
approved, waiting = counts.get(name, LessonCount())
total = approved + waiting
carried = ReflexionOptions(**learners[name].options).lessons_carried if name in learners else 0

if not total:
    empty_state(
        "No lessons yet",
        "A lesson waits here for your approval whenever an attempt fails its evaluation, except "
        "in evals and live traffic. You can also write one.",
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
        "No saved variant of this name carries these into later runs. To use them, give it the "
        "Reflexion strategy and turn on `carry_over`."
    )

show_add_and_clear(project, name, total)
offset = pager(total, key=f"lessons-{name}", page_size=PAGE_SIZE)
for position, lesson in enumerate(list_lessons(project, name, PAGE_SIZE, offset), offset):
    show_lesson(project, lesson, in_use=position - waiting < carried)
