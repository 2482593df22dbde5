"""Choosing between two answers to one case, shown in random order."""

from collections.abc import Sequence
from functools import partial
from typing import cast

import streamlit as st

from parts.judges.labelling import Done, open_desk, pick_pool, pinned, show_case, show_progress
from parts.shared.navigation import empty_state, scroll_to_top
from parts.shared.text import count, show_text
from redraft.core.project import Project
from redraft.review.choices import Choice, give_choice
from redraft.review.items import blind_view, next_goal
from redraft.review.queries.labels import undo_choice
from redraft.review.queries.queues import Pairing, Pool, next_pair

_PAIRINGS = {"variants": "Two variants", "revisions": "A first draft and its revision"}


def show_choices(project: Project, labeller: str, pools: Sequence[Pool]) -> None:
    pairing_column, pool_column = st.columns([4, 3])
    with pairing_column:
        pairing = cast(Pairing, pinned("Choose between", "pairs", _PAIRINGS, "variants"))
    with pool_column:
        eval_id = pick_pool(pools)["eval_id"]
    desk = open_desk(labeller, pairing, eval_id)
    pair, done = next_pair(project, pairing, labeller, eval_id)
    if pair is None:
        if done:
            title = f"All done: {count(done, 'pair')}"
            empty_state(title, "See which side you preferred.", "judges", "Trust", tab="trust")
        else:
            needs = "two variants" if pairing == "variants" else "a variant that revises"
            text = f"This needs an eval with {needs}, and answers that differ."
            empty_state("No pairs here", text, "compare", "Run an eval", new=1)
        desk.undo_button()
        return

    def choose(choice: Choice, words: str, comment: str) -> Done:
        given = give_choice(project, pair, choice, labeller, comment)
        return Done(words, comment, partial(undo_choice, project, given.preference_id))

    show_progress(done, next_goal(done), "chosen")
    view = blind_view(project, pair)
    show_case(view)
    with st.container(horizontal=True):
        desk.button("A is better", partial(choose, "first", "the A"), "A")
        desk.button("B is better", partial(choose, "second", "the B"), "B")
        desk.button("About the same", partial(choose, "tie", "the tie"), "T")
        desk.comment_box()
        desk.undo_button()
    for column, name, text in zip(st.columns(2), "AB", view.answers, strict=True):
        with column, st.container(border=True, key=f"rd-answer-{name}"):
            st.caption(f"Answer {name}")
            show_text(text)
    scroll_to_top(desk.step)
