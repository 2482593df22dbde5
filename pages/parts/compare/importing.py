"""Uploading answers or scores that were made elsewhere."""

from dataclasses import replace
from pathlib import PurePath

import streamlit as st

from parts.shared.navigation import back_link, go_to
from parts.shared.progress import show_progress
from parts.shared.text import count, escape, shorten, show_error
from parts.shared.upload import upload_table
from redraft.core.project import Project
from redraft.core.records import fingerprint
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
    back_link("compare", "Back to Compare")
    table = upload_table(
        "A sheet of answers, scores or both", key="results", hints=HINTS, show_notes=False
    )
    if table is None:
        for column, (title, example) in zip(st.columns(2), _SHAPES.values(), strict=True):
            column.caption(title)
            column.code(example, language=None)
        st.caption(
            "A score is any number, or pass and fail. Leave it blank where there is none. Add "
            "questions and answers to read them side by side, or to score them here."
        )
        return
    key = f"import-{fingerprint([table.name, table.sheet, table.columns])}"
    try:
        results = _read(table, _choose_layout(table, key))
    except TableError as error:
        show_error(error)
        return
    _show_preview(results)

    left, right = st.columns(2)
    name = left.text_input("Name", PurePath(table.name).stem, key=f"{key}-name")
    lower = right.multiselect(
        "Scores where lower is better",
        results.scorers,
        list(filter(lower_is_better_for, results.scorers)),
        key=f"{key}-lower-{fingerprint(results.scorers)}",
        placeholder="None: higher is better",
        disabled=not results.scorers,
    )
    if st.button("Import and compare", type="primary"):
        bar = st.empty()

        def tell(done: float) -> None:
            with bar:
                show_progress(Progress("Importing", fraction=done))

        eval_id = import_results(project, name, results, lower_is_better=lower, on_progress=tell)
        go_to("compare", eval=eval_id)


def _read(table: Table, layout: Layout) -> SheetResults:
    with st.spinner("Reading the sheet."):
        return read_results(table, layout)


def _choose_layout(table: Table, key: str) -> Layout:
    wide = st.radio(
        "Shape",
        list(_SHAPES),
        int(guess_layout(table).wide),
        format_func=lambda shape: _SHAPES[shape][0],
        horizontal=True,
        key=f"{key}-shape",
    )
    guess, key = guess_layout(table, wide), f"{key}-{wide}"

    def one(role: str, label: str, guessed: str | None) -> str | None:
        widget_key = f"{key}-{role}"
        # Only a selectbox that starts empty can be emptied, so the guess goes in as its state.
        st.session_state.setdefault(widget_key, guessed)
        return st.selectbox(label, table.columns, None, key=widget_key, placeholder="None")

    def several(role: str, label: str) -> tuple[str, ...]:
        guessed = getattr(guess, role)
        return tuple(
            st.multiselect(label, table.columns, guessed, key=f"{key}-{role}", placeholder="None")
        )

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
        st.caption("There are no scores here. After importing, score the answers on Evals.")
