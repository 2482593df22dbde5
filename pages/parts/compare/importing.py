"""Uploading answers or scores that were made elsewhere."""

from dataclasses import replace
from functools import partial
from pathlib import PurePath

import streamlit as st

from parts.shared.form import Form
from parts.shared.navigation import set_address
from parts.shared.text import count, escape, shorten, show_error
from parts.shared.upload import upload_table
from redraft.core.project import Project
from redraft.importers.direction import lower_is_better_for
from redraft.importers.layout import HINTS, Layout, guess_layout
from redraft.importers.results import import_results
from redraft.importers.sheet import SheetResults, read_results
from redraft.jobs.progress import Progress
from redraft.tables import Table, TableError

_PREVIEW_ROWS = 6
_SHAPES = {
    False: ("Long: a row for each answer", "case,variant,score\n1,A,1\n1,B,0\n2,A,1\n2,B,1"),
    True: ("Wide: a column for each variant", "case,A,B\n1,1,0\n2,1,1"),
}
_FOR_BOTH = {"case": "Case id", "question": "Question", "expected": "Expected answer"}
_FOR_LONG = {
    "scorer": "Scorer's name",
    "reason": "Reason for the score",
    "error": "Error",
    "round": "Round (first draft, then revisions)",
    "cost": "Cost in dollars",
    "seconds": "Latency in seconds",
}


def show_import(project: Project) -> None:
    whole = Form("import results")
    table = upload_table(whole, "A sheet of answers, scores or both", hints=HINTS, show_notes=False)
    if table is None:
        for column, (title, example) in zip(st.columns(2), _SHAPES.values(), strict=True):
            column.caption(title)
            column.code(example, language=None)
        st.caption(
            "A score is any number, or pass and fail. Leave it blank where there is none. Add "
            "questions and answers to read them side by side, or to score them here."
        )
        return
    form = whole.part(table.name, table.sheet, table.columns)
    try:
        results = _read(table, _choose_layout(table, form))
    except TableError as error:
        show_error(error)
        return
    _show_preview(results)
    left, right = st.columns(2)
    with left:
        name = form.text("Name", PurePath(table.name).stem)
    with right:
        lower = form.several(
            "Scores where lower is better",
            results.scorers,
            filter(lower_is_better_for, results.scorers),
            placeholder="None: higher is better",
            disabled=not results.scorers,
        )
    progress = Progress("Importing")
    tell = partial(progress.report, "")
    whole.action(
        "Import and compare",
        lambda: import_results(project, name, results, lower_is_better=lower, on_progress=tell),
        then=lambda eval_id: set_address(eval=eval_id),
        progress=progress,
        type="primary",
    )


def _read(table: Table, layout: Layout) -> SheetResults:
    with st.spinner("Reading the sheet."):
        return read_results(table, layout)


def _choose_layout(table: Table, form: Form) -> Layout:
    wide = form.choice(
        "Shape",
        _SHAPES,
        guess_layout(table).wide,
        widget=st.radio,
        format_func=lambda shape: _SHAPES[shape][0],
        horizontal=True,
    )
    guess, form = guess_layout(table, wide), form.part(wide)

    def one(role: str, label: str, guessed: str | None) -> str | None:
        return form.optional_choice(label, table.columns, guessed, key=role, placeholder="None")

    def several(role: str, label: str) -> tuple[str, ...]:
        return tuple(form.several(label, table.columns, getattr(guess, role), placeholder="None"))

    def row(roles: dict[str, str]) -> dict[str, str | None]:
        chosen = {}
        columns = st.columns(3)
        for at, (role, label) in enumerate(roles.items()):
            with columns[at % 3]:
                chosen[role] = one(role, label, getattr(guess, role))
        return chosen

    chosen = row(_FOR_BOTH)
    first, second, *third = st.columns(2 if wide else 3)
    with first:
        scores = several("scores", "Scores")
    with second:
        if wide:
            answers = several("answers", "Answers")
        else:
            answer = one("answer", "Answer", next(iter(guess.answers), None))
            answers = (answer,) if answer else ()
    if not wide:
        with third[0]:
            chosen["variant"] = one("variant", "Variant", guess.variant)
    with st.expander("More columns"):
        groups = several("groups", "Columns to break results down by")
        chosen |= row({"context": "Context", "repeat": "Repeat"} | ({} if wide else _FOR_LONG))
    return replace(Layout(wide, scores=scores, answers=answers, groups=groups), **chosen)  # type: ignore[arg-type]


def _show_preview(results: SheetResults) -> None:
    cases = len({run.case.id for run in results.runs})
    names = shorten(", ".join(results.variants), 200)
    st.markdown(
        f"**{count(len(results.runs), 'run')} on {count(cases, 'case')}**, "
        f"from {count(len(results.variants), 'variant')}: {escape(names)}"
    )
    for note in results.notes:
        st.caption(escape(note))
    rows = [
        {"Case": run.case.input or run.case.id, "Variant": run.variant}
        | ({"Answer": shorten(run.answers[-1].text, 200)} if run.answers[-1].text else {})
        | run.answers[-1].scores
        for run in results.runs[:_PREVIEW_ROWS]
    ]
    st.dataframe(rows, hide_index=True, placeholder="")
    if not results.scorers:
        st.caption("There are no scores here. You can score the answers after importing.")
