"""Bringing a log in: a preview, the choice of columns, and earlier imports."""

from dataclasses import replace

import streamlit as st

from parts.shared.form import Form
from parts.shared.navigation import back_link, page_header, page_link, set_address
from parts.shared.session import remembered
from parts.shared.text import count, escape, format_when, show_error
from parts.shared.upload import FILE_TYPES, open_table, reading_choices
from parts.shared.verdicts import show_table
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.importers.traffic.importing import PREVIEWED_RECORDS, Imported, import_traffic, preview
from redraft.importers.traffic.queries import list_imports
from redraft.importers.traffic.reading import HINTS, Traffic
from redraft.importers.traffic.rows import ROLES
from redraft.jobs.progress import Progress
from redraft.tables import ChoiceNeeded, TableError
from redraft.tables.choices import SheetChoices
from redraft.tables.errors import MAX_ROWS

_MAIN_ROLES = 8
_SKIPS_SHOWN = 200


def show_import(project: Project) -> None:
    back_link("log", "Back to the log")
    purpose = (
        "Chats, a Langfuse or LangSmith export, OTLP traces, or any table of questions and answers."
    )
    page_header("Import runs", purpose, "log#importing")
    whole = Form("import runs")
    if file := whole.file("A log", type=[*FILE_TYPES, "parquet"]):
        try:
            _show_file(project, whole, whole.part(file.file_id), file.getvalue(), file.name)
        except RedraftError as error:
            show_error(error)
    _show_earlier(project)


def _show_file(project: Project, whole: Form, form: Form, data: bytes, name: str) -> None:
    given = reading_choices(form)
    reading = SheetChoices(**{k: v for k, v in given.items() if k != "separator"})
    try:
        traffic = remembered("log", (form.name, reading), lambda: Traffic(data, reading, name))
    except TableError as error:
        if not (isinstance(error, ChoiceNeeded) and error.option != "column"):
            raise
        open_table(form, data, name, HINTS, MAX_ROWS)
        return
    if traffic.reader.offered:
        if traffic.log.table and len(traffic.log.table.sheets) > 1:
            open_table(form, data, name, HINTS, MAX_ROWS)
        reading = replace(
            reading, columns=_choose_columns(form.part(traffic.reader.offered), traffic)
        )
    variant = (
        form.text(
            "Variant",
            placeholder=f"As the log says, or else {traffic.usual_variant}",
            max_chars=200,
            width=420,
        ).strip()
        or None
    )
    if missing := [
        ROLES[role][0]
        for role in traffic.reader.needs
        if not reading.columns.get(role, traffic.reader.columns.get(role))
    ]:
        st.info(f"Choose the column for: {', '.join(missing)}.", icon=":material/help:")
        return
    asked = form.name, reading, variant, list_imports(project)
    with st.spinner("Reading the log."):
        found = remembered(
            "log's preview", asked, lambda: preview(project, Traffic(data, reading, name), variant)
        )
    _show_preview(found, traffic.log.unit)
    progress = Progress("Importing")
    whole.action(
        "Import",
        lambda: import_traffic(project, Traffic(data, reading, name), variant, progress),
        on=[form.name, reading, variant],
        then=lambda done: set_address(**{"import": done.import_id, "do": "score"}),
        done=lambda done: done.sentence,
        progress=progress,
        type="primary",
        disabled=found.is_whole and not found.imported,
    )


def _choose_columns(form: Form, traffic: Traffic) -> dict[str, str | None]:
    """Only those that the person has changed."""
    guess, chosen = traffic.reader.columns, {}
    roles = [role for role in ROLES if role != "input" or "input" in traffic.reader.needs]
    main, more = st.container(), st.expander("More columns")
    for place, some in ((main, roles[:_MAIN_ROLES]), (more, roles[_MAIN_ROLES:])):
        for start in range(0, len(some), 4):
            for column, role in zip(place.columns(4), some[start : start + 4], strict=False):
                with column:
                    picked = form.optional_choice(
                        ROLES[role][0], traffic.reader.offered, guess.get(role), placeholder="None"
                    )
                if picked != guess.get(role):
                    chosen[role] = picked
    return chosen


def _show_preview(found: Imported, unit: str) -> None:
    part = "" if found.is_whole else f" That is in the first {PREVIEWED_RECORDS:,} records."
    st.markdown(f"**{escape(found.sentence)}**{part} {escape(found.contents)}")
    for note in found.notes:
        st.caption(escape(note))
    if found.examples:
        show_table(found.table)
    if found.skipped:
        with st.expander(f"{count(len(found.skipped), 'record')} that will be skipped"):
            rows = [[f"{line:,}", reason] for line, reason in found.skipped[:_SKIPS_SHOWN]]
            show_table(([unit.capitalize(), "Why"], rows))


def _show_earlier(project: Project) -> None:
    if imports := list_imports(project):
        st.subheader("Earlier imports", anchor=False)
    for each in imports:
        with st.container(
            horizontal=True, vertical_alignment="center", key=f"rd-row-{each.import_id}"
        ):
            label = f"{escape(each.name)}: {count(each.runs, 'run')}"
            page_link("log", label, **{"import": each.import_id})
            st.caption(format_when(each.imported_at), width="stretch")
            page_link("settings", "Undo", tab="data", **{"import": each.import_id})
