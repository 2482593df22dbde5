"""Scoring one answer at a time on a judge's rubric."""

from collections.abc import Sequence
from functools import partial
from typing import cast

import streamlit as st

from parts.judges.labelling import (
    Desk,
    Done,
    open_desk,
    pick_judge,
    pick_pool,
    pinned,
    show_case,
    show_progress,
)
from parts.shared.navigation import empty_state, page_link, scroll_to_top
from parts.shared.text import count, escape, show_plain, show_text
from redraft.core.project import Project
from redraft.review.items import QUEUES, blind_view, next_goal, same_to_read
from redraft.review.queries.labels import Answer, Queue, give_label, undo_label
from redraft.review.queries.queues import Pool, next_answer
from redraft.scorers.judges.rubric import Judge
from redraft.stats.trust import FEWEST_LABELS

_PURPOSES: dict[Queue, str] = {
    "random": "Answers drawn at random. They decide trust, and correct the scores.",
    "drafts": "First drafts and their revisions, drawn at random. They show if reflection helped.",
    "judge_vs_check": "Answers on which the judge and the checks disagree.",
    "judge_vs_thumbs": "Answers on which the judge and a user's thumb disagree.",
    "broken": "Drafts that passed and their revisions that failed, mixed together.",
    "second_opinion": "Answers that one other person has labelled.",
    "skipped": "Answers that you passed over.",
}


# Each score leads its description, and the scale stays in view beside a long answer.
_STYLE = """<style>
.st-key-rd-scale > .stElementContainer button:has(kbd) > div,
.st-key-rd-scale > .stElementContainer button:has(kbd) span:has(> kbd) {
  width: 100%; flex-direction: row-reverse; justify-content: flex-end; text-align: start;
}
.st-key-rd-scale > .stElementContainer kbd {
  font-size: 1.05rem; font-weight: 700; opacity: 1; margin-inline-end: 0.4rem;
}
div:has(> .st-key-rd-scale) { position: sticky; top: 4rem; }
</style>"""


def show_scoring(project: Project, labeller: str, pools: Sequence[Pool]) -> None:
    rubric_column, queue_column, pool_column = st.columns([2, 2, 3], vertical_alignment="bottom")
    with rubric_column:
        judge = pick_judge(project, pools)
    with queue_column:
        queue = cast(Queue, pinned("Queue", "queue", QUEUES, "random", help=_queue_help()))
    with pool_column:
        is_sample = queue in ("random", "drafts")
        eval_id = pick_pool(pools, judge.name)["eval_id"] if is_sample else None
        if not is_sample:
            st.caption(_PURPOSES[queue])

    desk = open_desk(labeller, judge.name, queue, eval_id)
    place = next_answer(project, queue, judge.name, labeller, eval_id)
    reflection_page = "compare" if eval_id else "insights"
    if place.answer is None:
        empty_state(
            f"All done: {count(place.done, 'answer')} labelled"
            if place.done
            else "This queue is empty",
            "See what the labels say." if place.done else _PURPOSES[queue],
            reflection_page if queue == "drafts" else "judges",
            "Reflection" if queue == "drafts" else "Trust",
            tab="reflection" if queue == "drafts" else "trust",
            judge=judge.name,
            eval=eval_id,
        )
        desk.undo_button()
        return
    show_progress(place.done, next_goal(place.done, place.left), "labelled")
    answers = same_to_read(project, place.answer, place.drawn_with, judge)
    show_answer_to_score(project, desk, answers, judge, labeller, queue)
    scroll_to_top(desk.step)
    if place.done >= FEWEST_LABELS and queue == "drafts":
        page_link(reflection_page, "See what the labels say so far", eval=eval_id, tab="reflection")
    elif place.done >= FEWEST_LABELS:
        page_link("judges", "See what the labels say so far", tab="trust", judge=judge.name)


def show_answer_to_score(
    project: Project,
    desk: Desk,
    answers: Sequence[Answer],
    judge: Judge,
    labeller: str,
    queue: str,
    *,
    can_skip: bool = True,
) -> None:
    def label(value: int | None, comment: str) -> Done:
        given = give_label(project, answers, judge, labeller, queue, value, comment)
        words = "the skip" if value is None else f"the {value}"
        return Done(words, comment, partial(undo_label, project, given))

    view = blind_view(project, answers[:1], judge)
    st.html(_STYLE)
    reading, scoring = st.columns([4, 3], gap="medium")
    with reading:
        show_case(view)
        with st.container(border=True, key="rd-answer-review"):
            st.caption("Answer")
            show_text(view.answers[0])
        if len(answers) > 1:
            st.caption(f"This same answer was given {len(answers)} times. One label does for all.")
    with scoring, st.container(gap="xsmall", key="rd-scale"):
        with st.container(height="content" if len(judge.rubric) < 600 else 180, border=False):
            show_plain(judge.rubric)
        st.caption(f"Press a number key. {judge.pass_mark} or more is a pass.")
        for value, anchor in enumerate(judge.anchors, 1):
            desk.button(escape(anchor), partial(label, value), str(value), width="stretch")
        desk.comment_box()
        with st.container(horizontal=True):
            desk.undo_button()
            if can_skip and queue != "skipped":
                desk.button("Skip", partial(label, None), "S")


def _queue_help() -> str:
    return "\n\n".join(f"**{QUEUES[queue]}.** {text}" for queue, text in _PURPOSES.items())
