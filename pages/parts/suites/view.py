"""The list of suites, and one suite: its cases, versions and exports."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import NoReturn

import streamlit as st

from parts.shared.download import download_button
from parts.shared.navigation import back_link, go_to, page_link, pager
from parts.shared.text import count, escape, format_when, show_error
from parts.suites.grid import choose_extra_columns, edit_cases, is_edited, read_grid, show_cases
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import fingerprint
from redraft.library.queries.suites import (
    SuiteInfo,
    cases_at,
    changes,
    delete_suite,
    find_suite,
    iter_cases,
    page_cases,
    save_version,
    search_cases,
    suite_versions,
)
from redraft.library.suites import replace_cases, save_suite, starters
from redraft.tables.cases.export import write_cases

PAGE_SIZE = 200
LISTED = 20
_FORMAT_TITLES = {
    "xlsx": "Excel (xlsx)",
    "csv": "CSV",
    "tsv": "TSV",
    "json": "JSON",
    "jsonl": "JSONL",
}


def show_suite_list(suites: Sequence[SuiteInfo]) -> None:
    known = starters()
    if own := [suite for suite in suites if suite.name not in known]:
        st.subheader("Your suites", anchor=False)
        rows = st.container(gap=None)
        offset = pager(len(own), key="suites-page", page_size=LISTED)
        with rows:
            for suite in own[offset : offset + LISTED]:
                _show_row(suite)
    st.subheader("Starter suites", anchor=False)
    st.caption("No sheet yet? Each of these comes with three variants to compare.")
    with st.container(gap=None):
        for suite in suites:
            if suite.name in known:
                _show_row(suite)


def _show_row(suite: SuiteInfo) -> None:
    key = f"rd-row-{fingerprint(suite.name)}"
    with st.container(key=key, horizontal=True, vertical_alignment="center"):
        with st.container(gap=None):
            page_link("suites", f"**{escape(suite.name)}**", suite=suite.name)
            st.caption(
                escape(" · ".join(filter(None, [count(suite.size, "case"), suite.description])))
            )
        page_link("evals", "Run an eval", **_eval_link(suite))


def _eval_link(suite: SuiteInfo) -> dict[str, object]:
    starter = starters().get(suite.name)
    return {"suite": suite.name, "variant": starter.variants if starter else None}


def open_saved(saved: SuiteInfo, before: SuiteInfo | None) -> NoReturn:
    same = before is not None and before.version == saved.version
    done = "Nothing changed, so it is still" if same else f"Saved {count(saved.size, 'case')} as"
    st.session_state["suite-saved"] = f"{done} version {saved.version}."
    st.session_state["suite-notes"] = saved.notes
    st.session_state.pop("suite-editing", None)
    st.query_params.from_dict({"suite": saved.name})
    st.rerun()


def show_suite(project: Project, latest: SuiteInfo) -> None:
    # An edit stays on the version that it began with, even if someone saves another meanwhile.
    editing = st.session_state.get("suite-editing")
    suite = (
        editing if editing and editing.name == latest.name and is_edited(_key(editing)) else latest
    )
    st.session_state["suite-editing"] = suite

    back_link("suites", "All suites")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(escape(suite.name), anchor=False, width="stretch")
        _show_manage(project, suite)
        with st.popover("Export", icon=":material/download:"):
            _show_exports(project, suite, "latest")
        if st.button("Run an eval", type="primary", icon=":material/play_circle:"):
            go_to("evals", **_eval_link(suite))
    facts = [count(suite.size, "case"), f"version {suite.version}", suite.description]
    st.caption(escape(" · ".join(filter(None, facts))))
    for note in st.session_state.pop("suite-notes", []):
        st.caption(f":material/info: {escape(note)}")
    cases, versions = st.tabs(["Cases", "Versions"])
    with cases:
        _show_editor(project, suite)
    with versions:
        _show_versions(project, latest)


def _key(suite: SuiteInfo) -> str:
    return f"suite:{suite.name}:{suite.version}:{st.session_state.get('suite-discards', 0)}"


def _discard() -> None:
    st.session_state["suite-discards"] = st.session_state.get("suite-discards", 0) + 1


def _show_editor(project: Project, suite: SuiteInfo) -> None:
    key = _key(suite)
    edited = is_edited(key)
    with st.container(horizontal=True):
        text = st.text_input(
            "Search",
            placeholder="Search the cases",
            icon=":material/search:",
            label_visibility="collapsed",
            disabled=edited,
            key=f"{key}:search",
        ).strip()
        extra = choose_extra_columns(key, disabled=edited)
    found = search_cases(project, suite.suite_id, text) if text else range(suite.size)
    if not found:
        st.caption("No case holds that text.")
        return
    grid, offset_key = st.container(), f"{key}:offset"
    # Turning the page would drop the edits, so there are no page buttons until they are saved.
    if not edited:
        st.session_state[offset_key] = pager(len(found), key=f"{key}:{text}", page_size=PAGE_SIZE)
    positions = found[st.session_state[offset_key] :][:PAGE_SIZE]
    with grid:
        columns, rows = edit_cases(cases_at(project, suite.suite_id, positions), key, extra)
    if not edited:
        st.caption(
            "Double-click a cell to read or change it. Add a case in the last row. To remove "
            "cases, tick them on the left and press Delete."
        )
        return
    with st.container(horizontal=True):
        saving = st.button("Save as a new version", type="primary")
        st.button("Discard changes", on_click=_discard)
    if saving:
        try:
            with st.spinner("Saving", show_time=True):
                cases = read_grid(columns, rows, need_question=not suite.without_question)
                saved = replace_cases(project, suite, positions, cases)
        except RedraftError as error:
            show_error(error)
        else:
            _discard()
            open_saved(saved, suite)


def _show_exports(project: Project, suite: SuiteInfo, key: str) -> None:
    stem = re.sub(r"[^\w.-]+", "-", f"{suite.name}-v{suite.version}")
    for format, title in _FORMAT_TITLES.items():
        download_button(
            project,
            title,
            partial(
                write_cases, read_cases=partial(iter_cases, project, suite.suite_id), format=format
            ),
            f"{stem}.{format}",
            key=f"suite-export-{key}-{format}",
            type="tertiary",
        )


def _show_manage(project: Project, suite: SuiteInfo) -> None:
    key = f"suite:{suite.name}:{suite.version}"
    with st.popover("More", key=f"{key}:more"), st.container(width=420):
        with st.form(f"{key}:describe", border=False):
            description = st.text_input("Description", suite.description)
            if st.form_submit_button("Save description"):
                open_saved(save_version(project, suite.name, suite, description.strip()), suite)
        with st.form(f"{key}:copy", border=False):
            name = st.text_input("Name for a copy", f"{suite.name} copy").strip()
            if st.form_submit_button("Make a copy"):
                _copy(project, suite, name)
        if suite.name not in starters():
            st.caption("Evals that used this suite keep their results if you delete it.")
            sure = st.checkbox("Delete it with all its versions", key=f"{key}:sure")
            if st.button("Delete suite", icon=":material/delete:", disabled=not sure):
                delete_suite(project, suite.name)
                st.session_state["suite-saved"] = f"Deleted {suite.name}."
                st.query_params.clear()
                st.rerun()


def _copy(project: Project, suite: SuiteInfo, name: str) -> None:
    try:
        if find_suite(project, name):
            raise RedraftError(f'There is already a suite called "{name}". Choose another name.')
        saved = save_suite(project, name, iter_cases(project, suite.suite_id), suite.description)
    except RedraftError as error:
        show_error(error)
    else:
        open_saved(saved, None)


def _show_versions(project: Project, latest: SuiteInfo) -> None:
    versions = suite_versions(project, latest.name)
    earlier = {after.version: before for before, after in pairwise(versions)}
    by_number = {each.version: each for each in reversed(versions)}

    def label(number: int | None) -> str:
        each = by_number[number]
        when = format_when(each.created_at) if each.created_at else ""
        return f"Version {number} · {count(each.size, 'case')} · {when}"

    with st.container(horizontal=True, vertical_alignment="bottom"):
        key = f"suite:{latest.name}:{latest.version}:version"
        chosen = by_number[st.selectbox("Version", list(by_number), format_func=label, key=key)]
        if chosen.version != latest.version:
            with st.popover("Export this version", icon=":material/download:"):
                _show_exports(project, chosen, "chosen")
            if st.button("Restore as a new version", icon=":material/history:"):
                open_saved(save_version(project, latest.name, chosen, chosen.description), latest)
    if before := earlier.get(chosen.version):
        counts = changes(project, before.suite_id, chosen.suite_id)
        told = ", ".join(f"{number:,} {what}" for what, number in counts.items() if number)
        st.caption(f"Since version {before.version}: {told or 'no case was added or changed'}.")
    else:
        st.caption("The first version.")
    if chosen.version != latest.version:
        show_cases(page_cases(project, chosen.suite_id, 0, PAGE_SIZE))
