"""What a strategy did that its rounds alone don't show."""

from collections.abc import Callable
from functools import partial

import plotly.graph_objects as go
import streamlit as st

from parts.shared.charts import ACCENT, NEUTRAL, chart_label, show_chart
from parts.shared.navigation import page_link
from parts.shared.run.audit import show_audit
from parts.shared.run.critique import score_badge
from parts.shared.run.tree import show_tree
from parts.shared.text import count, escape, format_percent, shorten, show_plain, show_text
from redraft.core.project import Project
from redraft.core.records import Run
from redraft.core.wording import round_label


def show_strategy(project: Project, run: Run, key: str = "") -> bool:
    """Draw the view of the run's strategy. False if it has none, or nothing to show yet."""
    views: dict[str, Callable[[Run, str], bool]] = {
        **_VIEWS,
        "constitution": partial(show_audit, project),
    }
    view = views.get(run.variant.strategy)
    return bool(view and run.rounds and view(run, f"{key}{run.run_id}"))


def _show_reasoning(run: Run, key: str) -> bool:
    reasoning = run.rounds[0].details.get("reasoning")
    if not reasoning:
        return False
    st.subheader("The reasoning", anchor=False)
    st.caption("Kept apart from the answer: checks and judges don't see it.")
    with st.container(border=True):
        show_text(reasoning)
    return True


def _show_vote(run: Run, key: str) -> bool:
    vote = run.details.get("vote")
    if not vote:
        return False
    groups = [(each["answer"], each["rounds"]) for each in vote["tally"]]
    counted = vote["method"] == "count"
    st.subheader("The vote", anchor=False)
    st.markdown(
        f"**Agreement: {format_percent(vote['agreement'], 0)}**, "
        f"{len(groups[0][1])} of {count(len(run.rounds), 'sample')}."
        + (" :orange-badge[Tied]" if vote["tied"] else "")
    )
    rule = (
        "Answers are counted whatever their capitals, closing stop or way of writing a number. "
        "A tie goes to the earliest sample."
        if counted
        else "The answers are free text, so a model chose one and said which others agree with it."
    )
    st.caption(f"{rule} Samples can agree and still be wrong.")
    voted = {number for _, rounds in groups for number in rounds}
    if others := [each.round for each in run.rounds if each.round not in voted]:
        groups.append(("No vote: unusable answer" if counted else "The rest", others))
    show_chart(_tally_chart(groups), key=f"vote-{key}", height=50 + 34 * len(groups), alt="Votes")
    if reasoned := [each for each in run.rounds if each.details.get("reasoning")]:
        with st.expander("Each sample's reasoning", type="compact"):
            for each in reasoned:
                st.markdown(f"**{round_label(run, each)}**: {escape(shorten(each.answer))}")
                show_text(each.details["reasoning"])
    return True


def _tally_chart(groups: list[tuple[str, list[int]]]) -> go.Figure:
    rows = list(range(len(groups)))
    bars = go.Bar(
        x=[len(rounds) for _, rounds in groups],
        y=rows,
        orientation="h",
        marker_color=[NEUTRAL if row else ACCENT for row in rows],
        text=[
            f"{len(rounds)} (sample {shorten(', '.join(str(n + 1) for n in rounds), 30)})"
            for _, rounds in groups
        ],
        textposition="outside",
        cliponaxis=False,
        hoverinfo="skip",
    )
    labels = [chart_label(shorten(answer, 40)) for answer, _ in groups]
    figure = go.Figure(bars).update_xaxes(visible=False, range=[0, 1.4 * max(bars.x)])
    return figure.update_yaxes(tickvals=rows, ticktext=labels, autorange="reversed")


def _show_lessons(run: Run, key: str) -> bool:
    st.subheader("Attempts and lessons", anchor=False)
    if carried := run.details.get("lessons_carried"):
        with st.expander(f"Started with {count(len(carried), 'saved lesson')}", type="compact"):
            show_plain("\n".join(carried))
    with st.container(border=True):
        for each in run.rounds:
            if each.critique is None:
                result = ":gray-badge[Not evaluated]"
            else:
                passed = each.approved
                result = ":green-badge[Passed]" if passed else ":red-badge[Failed]"
                result += f" {score_badge(each)}"
            with st.container(gap="xxsmall"):
                label = round_label(run, each).lower()
                st.markdown(f"**Attempt {each.round + 1}** ({label}) &nbsp; {result}")
                if lesson := each.details.get("lesson"):
                    show_plain(f"Lesson: {lesson}")
    page_link("variants", "See and edit its lessons", variant=run.variant.name, tab="lessons")
    return True


_VIEWS = {
    "chain_of_thought": _show_reasoning,
    "self_consistency": _show_vote,
    "reflexion": _show_lessons,
    "tree_of_thoughts": show_tree,
}
