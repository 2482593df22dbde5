"""The Rubrics tab: the list of judges, and one judge with its versions."""

from collections.abc import Mapping

import streamlit as st

from parts.judges.form import judge_saving, show_form
from parts.shared.diff import show_diff
from parts.shared.download import yaml_download
from parts.shared.form import Form
from parts.shared.navigation import back_link, page_button, page_link, scroll_to_top
from parts.shared.text import escape, shorten, show_error, show_plain
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import fingerprint
from redraft.library.queries.judges import judge_edits, judge_versions, list_judges
from redraft.scorers.judges.rubric import BUILT_IN_JUDGES, EXPECTED_BEHAVIOUR, Judge


def show_rubrics(project: Project) -> None:
    judges = {judge.name: judge for judge in list_judges(project)}
    name = st.query_params.get("judge")
    scroll_to_top(name)
    if "new" in st.query_params:
        back_link("judges", "All judges")
        show_form(project, None)
    elif name in judges:
        back_link("judges", "All judges")
        _show_judge(project, judges[name])
    else:
        if name:
            show_error(f'There is no judge called "{name}".')
        _show_list(project, judges)


def _show_list(project: Project, judges: Mapping[str, Judge]) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        page_button("judges", "Write a rubric", "add", new=1)
        with st.popover("Import YAML", icon=":material/upload:"), st.container(width=480):
            _show_import(project, judges)
    with st.container(gap=None):
        for judge in judges.values():
            key = f"rd-row-{fingerprint(judge.name)}"
            with st.container(key=key, horizontal=True, vertical_alignment="center"):
                with st.container(gap=None):
                    page_link("judges", f"**{escape(judge.name)}**", judge=judge.name)
                    show_plain(shorten(judge.rubric, 400), muted=True)
                st.markdown(f":gray-badge[{_origin(judge)}]", width="content")


def _show_judge(project: Project, judge: Judge) -> None:
    used = judge_versions(project, judge.name)
    st.subheader(f"{escape(judge.name)} &nbsp; :gray-badge[{_origin(judge)}]", anchor=False)
    with st.container(horizontal=True, vertical_alignment="center"):
        if judge.name == EXPECTED_BEHAVIOUR:
            st.caption("This judge joins any eval whose cases say what behaviour is expected.")
        else:
            page_link("compare", "Use it in an eval", new=1, judge=judge.name)
        if used:
            page_link("judges", "Score the labelled answers again", tab="trust", judge=judge.name)
        yaml_download("Export YAML", judge.name, judge.to_yaml())
    show_form(project, judge)
    _show_edits(judge_edits(project, judge.name))
    if used:
        with st.expander("Versions that have given scores"):
            st.caption("A version is a rubric with a model. Their scores are never mixed.")
            rows = [{"Version": j.version, "Edit": j.edit, "Pass mark": j.pass_mark} for j in used]
            st.dataframe(rows, hide_index=True)


def _show_import(project: Project, judges: Mapping[str, Judge]) -> None:
    form = Form("import a judge")
    file = form.file("A judge's YAML file", type=["yaml", "yml"], max_upload_size=1)
    if file is None:
        return
    try:
        judge = Judge.from_yaml(file.getvalue(), file.name)
        if existing := judges.get(judge.name):
            st.caption(escape(f"This becomes the next edit of {judge.name}."))
            show_diff(_as_text(existing), _as_text(judge))
        else:
            st.code(judge.to_yaml(), "yaml", wrap_lines=True)
        form.action("Import", **judge_saving(project, lambda: judge, existing))
    except RedraftError as error:
        show_error(error)


def _origin(judge: Judge) -> str:
    return "Built in" if judge.name in BUILT_IN_JUDGES and judge.edit == 1 else f"Edit {judge.edit}"


def _show_edits(edits: list[Judge]) -> None:
    if len(edits) < 2:
        return
    with st.expander("What each edit changed"):
        numbers = range(len(edits), 1, -1)
        number = st.selectbox("Edit", numbers, format_func=lambda number: f"Edit {number}")
        show_diff(_as_text(edits[number - 2]), _as_text(edits[number - 1]))


def _as_text(judge: Judge) -> str:
    lines = [
        judge.rubric,
        "",
        *(f"{score}: {anchor}" for score, anchor in enumerate(judge.anchors, 1)),
        "",
        f"Passes at {judge.pass_mark} or more.",
        *(["It sees the expected answer."] if judge.sees_expected else []),
        *(["It sees the system prompt and tool results."] if judge.sees_sources else []),
        *([f"Its model is {judge.model}."] if judge.model else []),
    ]
    return "\n".join(lines)
