"""Editing a suite's cases, on top of whatever others have saved meanwhile."""

from functools import partial

import streamlit as st

from parts.shared.actions import announce
from parts.shared.address import linked, pager
from parts.shared.form import Form
from parts.shared.navigation import set_address
from parts.shared.session import kept
from parts.suites.grid import choose_extra_columns, edit_cases, is_edited, read_grid, show_cases
from redraft.core.project import Project
from redraft.core.wording import count
from redraft.jobs.progress import Progress
from redraft.library.queries.suites import SuiteInfo, cases_at, cases_new_in, changes, search_cases
from redraft.library.suites import apply_edit, replace_cases

PAGE_SIZE = 200


def open_saved(before: SuiteInfo | None, saved: SuiteInfo) -> None:
    same = before is not None and before.version == saved.version
    done = "Nothing changed, so it is still" if same else f"Saved {count(saved.size, 'case')} as"
    announce(f"{done} version {saved.version}.")
    kept()["suite notes"] = saved.notes
    if st.query_params.get("suite") != saved.name:
        set_address(suite=saved.name)


def suite_editor(name: str) -> Form:
    return Form("cases of", name)


def show_editor(project: Project, latest: SuiteInfo) -> None:
    form = suite_editor(latest.name)
    edited = is_edited(form)
    with st.container(horizontal=True):
        text = st.text_input(
            "Search",
            placeholder="Search the cases",
            icon=":material/search:",
            label_visibility="collapsed",
            disabled=edited,
            **linked("q", st.query_params.get("q", "")),
        )
        extra = choose_extra_columns(form)
    grid = st.container()
    # Turning the page would drop the edits, so there are no page buttons until they are saved.
    if not edited:
        text = (text or "").strip()
        found = search_cases(project, latest.suite_id, text) if text else range(latest.size)
        if not found:
            st.caption("No case holds that text.")
            return
        positions = found[pager(len(found), PAGE_SIZE) :][:PAGE_SIZE]
        form.notes["page"] = latest, positions, cases_at(project, latest.suite_id, positions)
    begun_on, positions, before = form.notes["page"]
    with grid:
        columns, rows = edit_cases(form, before, extra)
    if not edited:
        st.caption(
            "Double-click a cell to read or change it. Add a case in the last row. To remove "
            "cases, tick them on the left and press Delete."
        )
        return
    moved = begun_on.suite_id != latest.suite_id
    if moved:
        _show_their_changes(project, begun_on, latest)

    def save() -> SuiteInfo:
        after = read_grid(columns, rows, need_question=not begun_on.without_question)
        if moved:
            return apply_edit(project, latest, before, after)
        return replace_cases(project, latest, positions, after)

    with st.container(horizontal=True, vertical_alignment="center"):
        form.action(
            "Save as a new version",
            save,
            on=latest.suite_id,
            then=partial(open_saved, latest),
            progress=Progress("Saving"),
            type="primary",
        )
        form.discard_button(also=True)


def _show_their_changes(project: Project, begun_on: SuiteInfo, latest: SuiteInfo) -> None:
    with st.container(border=True, gap="xsmall", key="rd-conflict-suite"):
        st.markdown(
            f"**Someone saved version {latest.version} while you were editing.** "
            f"{changes_in_words(project, begun_on, latest)} Saving applies your changes to it. "
            "Where you both changed a case with an id of its own, yours takes its place."
        )
        if theirs := cases_new_in(project, latest.suite_id, begun_on.suite_id, PAGE_SIZE):
            show_cases(theirs)


def changes_in_words(project: Project, before: SuiteInfo, after: SuiteInfo) -> str:
    counts = changes(project, before.suite_id, after.suite_id)
    told = ", ".join(f"{number:,} {what}" for what, number in counts.items() if number)
    return f"Since version {before.version}: {told or 'no case was added or changed'}."
