"""The grid of a side by side: its answers as they come, and what can be done with them."""

from collections.abc import Iterator, Sequence
from functools import partial
from statistics import fmean
from typing import TypeVar

import streamlit as st

from parts.shared.actions import action
from parts.shared.address import pager
from parts.shared.identity import person
from parts.shared.navigation import go_to, page_link, run_link
from parts.shared.progress import show_ending, watch_job
from parts.shared.run.view import show_run
from parts.shared.text import (
    count,
    escape,
    format_cost,
    format_seconds,
    shorten,
    show_error,
    show_plain,
    show_text,
    stop_label,
)
from redraft.comparisons.side_by_side.draft import Column
from redraft.comparisons.side_by_side.grid import JUDGE, Grid, answered
from redraft.comparisons.side_by_side.queries import Cell
from redraft.core.details import DOUBTS
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Case
from redraft.evals.results import current_status, job_key
from redraft.runs.queries.records import load_run

T = TypeVar("T")
_WARNED = {*DOUBTS, "cut_off", "filtered"}
_ROWS_A_PAGE, _LONG_ANSWER, _ANSWER_HEIGHT = 10, 350, 190


def show_grid(grid: Grid, blind: bool) -> None:
    rows = st.container()
    offset = pager(len(grid.cases), _ROWS_A_PAGE)
    if grid.is_running:
        with rows:
            watch_job(grid.project, job_key(grid.eval_id))
            _watch(grid.project, grid.eval_id, offset, blind)
        return
    winners = grid.winners(person())
    with rows:
        if (status := current_status(grid.project, grid.record)) != "finished":
            show_ending("This", status, f"{grid.record.status_detail} Press Run to carry on.")
        _show_rows(grid, offset, blind, winners)
    _show_columns(grid, winners)
    _offer_eval(grid)
    if run_id := st.session_state.pop("grid-open", None):
        _show_run(grid.project, run_id)


@st.fragment(run_every=1)
def _watch(project: Project, eval_id: str, offset: int, blind: bool) -> None:
    _show_rows(Grid.load(project, eval_id), offset, blind, None)


def _in_lines(items: Sequence[T]) -> Iterator[T]:
    """Each is drawn in a box of its own, with no more to a line than can be read."""
    width = len(items) if len(items) <= 4 else 3 if len(items) in (5, 6, 9) else 4
    for at, item in enumerate(items):
        if at % width == 0:
            places = st.columns(width, gap="xsmall")
        with places[at % width].container(border=True, gap="xsmall", height="stretch"):
            yield item


def _show_rows(grid: Grid, offset: int, blind: bool, winners: dict[str, str] | None) -> None:
    """There are no `winners`, and no buttons, while it is being filled."""
    for case in grid.cases[offset : offset + _ROWS_A_PAGE]:
        with st.container(key=f"rd-row-{case.id}", gap="xsmall"):
            st.markdown(f"**{escape(shorten(case.input, 300))}**")
            row, winner = grid.row(case, blind=blind), (winners or {}).get(case.id)
            hidden = blind and not winner and len(row) > 1
            if hidden and winners is None:
                st.caption("Hidden until all are in, as the order of arrival would give them away.")
                continue
            rivals = sum(bool(cell and answered(cell)) for _, cell in row) > 1
            for at, (column, cell) in _in_lines(list(enumerate(row, 1))):
                won = bool(cell and cell.run_id == winner)
                title = f"Answer {at}" if hidden else escape(column.title)
                st.caption(f"**{title}**" + " &nbsp; :green-badge[:material/star: Best]" * won)
                _show_cell(cell, hidden, going=winners is None)
                if cell and winners is not None:
                    with st.container(horizontal=True):
                        if rivals and answered(cell):
                            _offer_pick(grid, case, cell, won, hidden)
                        if not hidden:
                            _offer_to_open(column, cell)


def _show_cell(cell: Cell | None, hidden: bool, *, going: bool) -> None:
    if cell is None or cell.stop_reason is None:
        st.caption(":shimmer[Answering…]" if cell else "Waiting" if going else "Not run")
        return
    if not answered(cell):
        why = "" if hidden else shorten(cell.stop_detail, 200)
        st.markdown(f":red-badge[{stop_label(cell.stop_reason)}] {escape(why)}")
        return
    long = len(cell.answer or "") > _LONG_ANSWER
    with st.container(height=_ANSWER_HEIGHT if long else "stretch", border=False):
        show_text(cell.answer)
    facts = [f"cost {format_cost(cell.cost)}", format_seconds(cell.seconds)]
    facts += [count(cell.revisions, "revision")] if cell.revisions else []
    facts += [stop_label(cell.stop_reason).lower()] * (cell.stop_reason != "done")
    flagged = " :orange-badge[Has warnings]" * bool(_WARNED & (cell.details or {}).keys())
    if not hidden:
        st.caption(escape(" · ".join(facts)) + flagged)


def _offer_pick(grid: Grid, case: Case, cell: Cell, won: bool, blind: bool) -> None:
    pick = partial(grid.pick, case, None if won else cell, person(), blind=blind)
    shown = [each and each.run_id for _, each in grid.row(case)]
    label, icon = ("Undo", "undo") if won else ("Pick", "star")
    action(label, pick, on=[cell.run_id, shown], type="tertiary", icon=f":material/{icon}:")


def _offer_to_open(column: Column, cell: Cell) -> None:
    label = "Critique" if column.variant.strategy == "reflect" else "Open"
    if st.button(label, f"open-{cell.run_id}", type="tertiary", icon=":material/open_in_full:"):
        st.session_state["grid-open"] = cell.run_id


@st.dialog("Run", width="large")
def _show_run(project: Project, run_id: str) -> None:
    show_run(project, load_run(project, run_id), key="grid")
    run_link(run_id, "Open on its own page")


def _show_columns(grid: Grid, winners: dict[str, str]) -> None:
    st.subheader("By column", anchor=False)
    for column in _in_lines(grid.columns):
        cells = [c for c in grid.cells.values() if c.variant == column.variant.name and answered(c)]
        costs = [cell.cost for cell in cells]
        picked = sum(cell.run_id in winners.values() for cell in cells)
        facts = [f"best in {picked} of {count(len(winners), 'row')}"] * bool(winners)
        if cells:
            cost = None if None in costs else fmean(each or 0 for each in costs)
            seconds = fmean(cell.seconds or 0 for cell in cells)
            facts.append(f"cost {format_cost(cost)} and {format_seconds(seconds)} an answer")
        st.markdown(f"**{escape(column.title)}**")
        show_plain(shorten(column.variant.system, 90) or "No system prompt", muted=True)
        st.caption(escape(" · ".join(facts)))
        action(
            "Save as a variant",
            partial(grid.save_column, column),
            on=column.variant.name,
            done=lambda saved: f"Saved under Variants as {saved.name}.",
            type="tertiary",
            icon=":material/bookmark_add:",
        )


def _offer_eval(grid: Grid) -> None:
    if grid.is_scored:
        page_link("compare", "See this eval's scores and verdict", eval=grid.eval_id)
        return
    if not any(map(answered, grid.cells.values())):
        return
    try:
        cost = grid.judging().sentence
    except RedraftError as error:
        show_error(error)
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        action(
            "Make it a full eval",
            grid.make_eval,
            on=[grid.eval_id, grid.draft],
            then=lambda eval_id: go_to("compare", eval=eval_id),
            icon=":material/compare_arrows:",
        )
        st.caption(
            escape(
                "A few picks can't tell a real difference from chance. This keeps the questions as "
                f"a suite that you can add to, and has the {JUDGE} judge score these: {cost}"
            )
        )
