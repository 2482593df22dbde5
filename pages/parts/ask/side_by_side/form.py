"""The questions, prompts and models of a side by side, and the button that fills its grid."""

import streamlit as st

from parts.ask.side_by_side.grid import show_grid
from parts.shared.address import linked
from parts.shared.attachments import choose_attachments, uploads
from parts.shared.form import Form
from parts.shared.models import model_options, show_model_notice
from parts.shared.navigation import set_address, whole_query
from parts.shared.text import count, escape, show_error
from redraft.comparisons.side_by_side.draft import MOST_COLUMNS, Critic, Draft
from redraft.comparisons.side_by_side.grid import Grid, run_grid, to_run
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.jobs.progress import Progress
from redraft.models.choice import preview
from redraft.runs.attachments.attaching import together

_CRITICS: dict[Critic, str] = {"off": "Off", "on": "On", "both": "Both"}
_PROMPTS_A_LINE = 4


def show_side_by_side(project: Project, eval_id: str | None) -> None:
    grid = Grid.load(project, eval_id) if eval_id else None
    form = Form("side by side", eval_id, saved=grid is not None)
    with st.container(border=True, key="rd-send"):
        draft = _choose(project, form, grid.draft if grid else Draft())
        try:
            _offer_to_run(project, form, draft, grid)
        except RedraftError as error:
            show_error(error)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader("Answers", anchor=False, width="stretch")
        link = linked("blind", "blind" in st.query_params, write=lambda on: "yes" * on)
        why = "Shuffles each row, and hides who wrote what until you have picked its best answer."
        blind = st.toggle("Blind", help=why, **link)
    if grid:
        show_grid(grid, blind)
    else:
        st.caption("They appear here, each with its cost and time. You can then pick the best.")


def _choose(project: Project, form: Form, start: Draft) -> Draft:
    questions = form.area(
        "Questions, one on each line",
        start.questions,
        height=140,
        placeholder="Type them, or paste a column of a spreadsheet",
        help="For questions of several lines, put a line of --- between them.",
    )
    prompts = _choose_prompts(form, list(start.prompts))
    usual = list(start.models) or [preview("author").ref]
    options = {ref: ref.rpartition("@")[0] or ref for ref in usual} | model_options()
    left, right = st.columns([3, 1])
    with left:
        models = form.several(
            "Models",
            options,
            usual,
            format_func=lambda ref: options.get(ref, ref),
            accept_new_options=True,
        )
    with right:
        critic = form.switch(
            "Critic", _CRITICS, start.critic, format_func=_CRITICS.get, label_visibility="visible"
        )
    in_use = start.context or start.attachments or form.entered("Context") or uploads(form)
    with st.expander(
        "Context and files, for every question (optional)", bool(in_use), type="compact"
    ):
        context = form.area("Context", start.context)
        earlier = {each.name: each for each in start.attachments}
        names = form.several("Attached", earlier, earlier) if earlier else []
        files = together([*map(earlier.__getitem__, names), *choose_attachments(project, form)])
    return Draft(questions, prompts, models, critic, context, files)


def _choose_prompts(form: Form, start: list[str]) -> list[str]:
    """There is always an empty box for one more."""
    start += [""] * (MOST_COLUMNS - len(start))
    labels = [f"Prompt {number}" for number in range(1, MOST_COLUMNS + 1)]
    used = [at for at, label in enumerate(labels) if start[at] or form.entered(label)]
    shown, prompts = min(max(max(used, default=0) + 2, _PROMPTS_A_LINE), MOST_COLUMNS), []
    for at in range(shown):
        if at % _PROMPTS_A_LINE == 0:
            places = st.columns(_PROMPTS_A_LINE)
        hint = "Another, to set beside it" if at else "A system prompt. Left empty, there is none."
        with places[at % _PROMPTS_A_LINE]:
            prompts.append(form.area(labels[at], start[at], placeholder=hint))
    return prompts


def _offer_to_run(project: Project, form: Form, draft: Draft, grid: Grid | None) -> None:
    ready = bool(draft.cases and draft.columns)
    estimate = to_run(project, draft, grid) if ready else None
    with st.container(horizontal=True, vertical_alignment="center"):
        form.action(
            "Run",
            lambda: run_grid(project, draft, grid),
            on=grid and (grid.draft, grid.is_scored),
            then=lambda eval_id: set_address(**whole_query() | {"grid": eval_id}),
            progress=Progress("Starting"),
            type="primary",
            icon=":material/play_arrow:",
        )
        size = f"{count(len(draft.cases), 'question')} by {count(len(draft.columns), 'column')}."
        if grid and grid.is_scored:
            size = f"This grid is an eval now, so running makes a new one: {size}"
        if not ready:
            st.caption("Each prompt is tried with each model, and the answers fill a grid.")
        elif not (grid and grid.is_running):
            still = f"To run: {estimate.sentence}" if estimate else "Every cell has its answer."
            st.caption(escape(f"{size} {still}"))
    if draft.columns and not grid:
        show_model_notice(draft.columns[0].variant)
