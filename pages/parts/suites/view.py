"""The list of suites, and one suite: its cases, versions and exports."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import streamlit as st

from parts.shared.actions import action, confirm
from parts.shared.address import pager, pick, tabs
from parts.shared.download import download_button
from parts.shared.form import Form
from parts.shared.navigation import back_link, page_button, page_link, set_address
from parts.shared.session import kept
from parts.shared.text import count, escape, format_when
from parts.suites.editor import PAGE_SIZE, changes_in_words, open_saved, show_editor, suite_editor
from parts.suites.grid import is_edited, show_cases
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import fingerprint
from redraft.library.queries.suites import (
    SuiteInfo,
    delete_suite,
    find_suite,
    iter_cases,
    page_cases,
    save_version,
    suite_versions,
)
from redraft.library.suites import replace_cases, save_suite, starters
from redraft.tables.cases.export import write_cases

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
        offset = pager(len(own), LISTED)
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
        page_link("compare", "Run an eval", **_eval_link(suite))


def _eval_link(suite: SuiteInfo) -> dict[str, object]:
    starter = starters().get(suite.name)
    return {"new": 1, "suite": suite.name, "variant": starter.variants if starter else None}


def show_suite(project: Project, suite: SuiteInfo) -> None:
    back_link("suites", "All suites")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(escape(suite.name), anchor=False, width="stretch")
        _show_manage(project, suite)
        with st.popover("Export", icon=":material/download:"):
            _show_exports(project, suite, "latest")
        unsaved = is_edited(suite_editor(suite.name))
        label = "Run an eval" + f" of version {suite.version}" * unsaved
        page_button("compare", label, "play_circle", **_eval_link(suite))
    facts = [count(suite.size, "case"), f"version {suite.version}", suite.description]
    st.caption(escape(" · ".join(filter(None, facts))))
    for note in kept().pop("suite notes", []):
        st.caption(f":material/info: {escape(note)}")
    name, tab = tabs({"cases": "Cases", "versions": "Versions"})
    with tab:
        (show_editor if name == "cases" else _show_versions)(project, suite)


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
    about = Form("description of", suite.name, saved=True)
    with st.popover("More", key=about.widget_key("popover", None)), st.container(width=420):
        description = about.text("Description", suite.description).strip()
        describe = partial(replace_cases, project, suite, [], [], description)
        about.action("Save description", describe, then=partial(open_saved, suite))
        naming = Form("copy of", suite.name)
        name = naming.text("Name for a copy", f"{suite.name} copy").strip()
        copy = partial(_copy, project, suite, name)
        naming.action("Make a copy", copy, on=suite.version, then=partial(open_saved, None))
    if suite.name not in starters():
        versions = count(len(suite_versions(project, suite.name)), "version")
        confirm(
            "Delete",
            "Delete suite",
            partial(delete_suite, project, suite.name),
            question=f"Delete {suite.name}, with {count(suite.size, 'case')} and {versions}? Evals "
            "that used it keep their results.",
            on=suite.version,
            then=lambda _: set_address(),
            done=f"Deleted {suite.name}.",
            icon=":material/delete:",
        )


def _copy(project: Project, suite: SuiteInfo, name: str) -> SuiteInfo:
    if find_suite(project, name):
        raise RedraftError(f'There is already a suite called "{name}". Choose another name.')
    return save_suite(project, name, iter_cases(project, suite.suite_id), suite.description)


def _show_versions(project: Project, latest: SuiteInfo) -> None:
    versions = suite_versions(project, latest.name)
    earlier = {after.version: before for before, after in pairwise(versions)}
    by_number = {str(each.version): each for each in reversed(versions)}
    titles = {
        number: f"Version {number} · {count(each.size, 'case')} · "
        + (format_when(each.created_at) if each.created_at else "")
        for number, each in by_number.items()
    }
    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = by_number[pick("Version", "version", titles)]
        if chosen.version != latest.version:
            with st.popover("Export this version", icon=":material/download:"):
                _show_exports(project, chosen, "chosen")
            action(
                "Restore as a new version",
                partial(save_version, project, latest.name, chosen, chosen.description),
                on=[latest.name, chosen.version, latest.version],
                then=partial(open_saved, latest),
                icon=":material/history:",
            )
    if before := earlier.get(chosen.version):
        st.caption(changes_in_words(project, before, chosen))
    else:
        st.caption("The first version.")
    if chosen.version != latest.version:
        show_cases(page_cases(project, chosen.suite_id, 0, PAGE_SIZE))
