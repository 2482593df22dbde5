"""Who is labelling, what they are looking at, and what they can undo.

A widget that has the focus swallows the keyboard, so each gets a new key once it has been used.
Keys show in the page's HTML, so none may hold a run's id.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from parts.shared.actions import announce
from parts.shared.address import pick
from parts.shared.identity import given_name
from parts.shared.judge_trust import OUTSIDE_EVALS
from parts.shared.session import kept
from parts.shared.text import count, escape, format_when, show_plain
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import fingerprint
from redraft.library.queries.judges import list_judges
from redraft.review.items import BlindView
from redraft.review.queries.labels import LONGEST_NAME, count_labels, labeller_name
from redraft.review.queries.queues import Pool
from redraft.scorers.judges.rubric import Judge

_LONG_BACKGROUND = 500


@dataclass
class Done:
    """Something that can be undone."""

    words: str
    comment: str
    take_back: Callable[[], None]


@dataclass
class Desk:
    """One task's state. `step` counts actions, so a late key press can't hit the next answer."""

    name: str
    step: int = 0
    comment: str = ""
    filled_at: int | None = None
    done: list[Done] = field(default_factory=list)

    def button(self, label: str, action: Callable[[str], Done], shortcut: str, **look: Any) -> None:
        """`action` is given the comment."""
        step = self.step

        def pressed() -> None:
            if step == self.step:
                typed = st.session_state.get(self._comment_key, self.comment)
                try:
                    self.done.append(action(typed))
                except RedraftError as error:
                    announce(str(error))
                self.step, self.comment = step + 1, ""

        key = f"{self.name}_{shortcut}_{step}"
        st.button(label, key=key, on_click=pressed, shortcut=shortcut, **look)

    def undo_button(self) -> None:
        step = self.step

        def pressed() -> None:
            if step == self.step and self.done:
                last = self.done.pop()
                last.take_back()
                self.step, self.comment = step + 1, last.comment

        st.button(
            f"Undo {self.done[-1].words}" if self.done else "Undo",
            key=f"{self.name}_undo_{step}",
            on_click=pressed,
            shortcut="U",
            disabled=not self.done,
        )

    def start_from(self, comment: str) -> None:
        """Fill the comment box, once for each step so that it can still be cleared."""
        if self.filled_at != self.step:
            self.comment, self.filled_at = comment, self.step

    def comment_box(self) -> None:
        key, step = self._comment_key, self.step

        def typed() -> None:
            if step == self.step:
                self.comment = st.session_state[key]

        st.text_input(
            "Comment",
            self.comment,
            key=key,
            on_change=typed,
            placeholder="Optional comment: type it, press Enter, then choose",
            label_visibility="collapsed",
        )

    @property
    def _comment_key(self) -> str:
        return f"{self.name}_comment_{self.step}_{fingerprint(self.comment)}"


def open_desk(*what: object) -> Desk:
    """The desk for one person's work on one queue."""
    name = f"review_{fingerprint(what)}"
    return kept().setdefault(name, Desk(name))


def ask_for_name(project: Project) -> str | None:
    if name := given_name():
        return labeller_name(project, name[:LONGEST_NAME])
    with st.form("labeller_form", width=560):
        st.markdown(
            "You will see one answer at a time, without its variant or the judge's score. "
            "About 50 labels are a good start."
        )
        typed = st.text_input("Your name", max_chars=LONGEST_NAME, help="Stored with each label.")
        if st.form_submit_button("Start labelling", type="primary"):
            st.session_state["name"] = labeller_name(project, typed)
            st.rerun()
    return None


def show_labeller(labeller: str) -> None:
    st.button(
        f"Labelling as {escape(labeller)}",
        type="tertiary",
        icon=":material/person:",
        help="Change the name",
        on_click=lambda: st.session_state.update(name=None),
    )


def pinned(label: str, name: str, options: Mapping[str, str], start: str, **look: Any) -> str:
    """A `pick` that goes into the address at once, so that it stays put when its default moves."""
    if st.query_params.get(name) not in options:
        st.query_params[name] = start
    return pick(label, name, options, refocus=False, **look)


def pick_judge(project: Project, pools: Sequence[Pool]) -> Judge:
    judges = {each.name: each for each in list_judges(project)}
    linked = [pool for pool in pools if pool["eval_id"] == st.query_params.get("eval")]
    likely = [name for pool in [*linked, *pools] for name in pool["judges"]]
    default = next(
        name for name in [*likely, *count_labels(project), "helpfulness"] if name in judges
    )
    return judges[pinned("Rubric", "judge", {name: name for name in judges}, default, width=360)]


def pick_pool(pools: Sequence[Pool], judge: str | None = None) -> Pool:
    by_id = {pool["eval_id"] or OUTSIDE_EVALS: pool for pool in pools}
    names = {
        key: f"{pool['name']} · {format_when(pool['created_at'])}"
        if pool["created_at"]
        else f"Outside evals · {count(pool['answers'], 'answer')}"
        for key, pool in by_id.items()
    }
    judged = [key for key, pool in by_id.items() if judge in pool["judges"]]
    return by_id[pinned("Answers from", "eval", names, next(iter(judged or by_id)))]


def show_case(view: BlindView) -> None:
    st.caption("Question")
    show_plain(view.question)
    for title, text in view.background:
        with st.expander(title, expanded=len(text) < _LONG_BACKGROUND):
            show_plain(text)
    if view.prompts:
        with st.expander("Prompts, which count as sources"):
            st.caption("Every variant's are shown, so that you can't tell which one answered.")
            for text in view.prompts:
                with st.container(border=True):
                    show_plain(text)


def show_progress(done: int, goal: int, noun: str) -> None:
    st.progress(done / goal if goal else 0.0, f"{done:,} of {goal:,} {noun}")
