"""The list of variants."""

from collections.abc import Mapping, Sequence
from functools import partial

import streamlit as st

from parts.shared.address import pager
from parts.shared.form import Form
from parts.shared.navigation import page_button, page_link
from parts.shared.text import count, escape, shorten, show_error, show_plain
from parts.variants.diff import show_changes
from parts.variants.improve.job import show_jobs
from parts.variants.view import variant_saving
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Variant, fingerprint
from redraft.library.queries.lessons import LessonCount, lesson_counts
from redraft.library.queries.variants import (
    archived_names,
    newest_versions,
    starter_variants,
)
from redraft.library.suites import starters
from redraft.library.variants import variant_from_yaml, variant_to_yaml
from redraft.strategies import COMMON_STRATEGIES

LISTED = 20


def show_variant_list(project: Project, variants: Mapping[str, Variant]) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        page_button("variants", "New variant", "add", new=1)
        with st.popover("Import YAML", icon=":material/upload:"), st.container(width=480):
            _show_import(project, variants)
    show_jobs(project, ["prompt", "local", "hosted"], "Searches and fine-tunes")
    included, archived = starter_variants(), archived_names(project)
    listed = {name: each for name, each in variants.items() if name not in archived}
    rows = partial(_show_rows, newest_versions(project), lesson_counts(project))
    if own := [each for each in listed.values() if each.name not in included]:
        st.subheader("Your variants", anchor=False)
        holder = st.container()
        offset = pager(len(own), LISTED)
        with holder:
            rows(own[offset : offset + LISTED])
    for_suites = [name for suite in starters().values() for name in suite.variants]
    general = [each for name, each in listed.items() if name in included and name not in for_suites]
    st.subheader("Starter variants", anchor=False)
    st.caption("To compare prompts, duplicate one and change the copy.")
    rows([each for each in general if each.strategy in COMMON_STRATEGIES])
    for title, some in {
        "For the starter suites (model-written)": [listed[n] for n in for_suites if n in listed],
        "Advanced: other strategies": [e for e in general if e.strategy not in COMMON_STRATEGIES],
        "Archived": [each for name, each in variants.items() if name in archived],
    }.items():
        if some:
            with st.expander(title):
                rows(some)
    for name in sorted(lesson_counts(project).keys() - variants.keys()):
        label = escape(f"The lessons of {name}, which is not a saved variant")
        page_link("variants", label, variant=name, tab="lessons")


def _show_rows(
    newest: Mapping[str, int],
    lessons: Mapping[str, LessonCount],
    variants: Sequence[Variant],
) -> None:
    rows = st.container(gap=None)
    for variant in variants:
        facts = [variant.strategy.replace("_", " "), variant.model, f"version {variant.version}"]
        if candidates := newest[variant.name] - (variant.version or 0):
            facts.append(count(candidates, "candidate"))
        if waiting := lessons.get(variant.name, LessonCount()).waiting:
            facts.append(f"{count(waiting, 'lesson')} to approve")
        with rows.container(key=f"rd-row-{fingerprint(variant.name)}", gap=None):
            with st.container(horizontal=True, vertical_alignment="center"):
                page_link("variants", f"**{escape(variant.name)}**", variant=variant.name)
                st.caption(escape(" · ".join(filter(None, facts))), width="content")
            if about := variant.description or shorten(variant.system, 120):
                show_plain(about, style="preview")


def _show_import(project: Project, variants: Mapping[str, Variant]) -> None:
    form = Form("import a variant")
    file = form.file("A variant's YAML file", type=["yaml", "yml"], max_upload_size=1)
    if file is None:
        return
    try:
        variant = variant_from_yaml(file.getvalue(), file.name)
    except RedraftError as error:
        show_error(error)
        return
    if existing := variants.get(variant.name):
        st.caption(escape(f"Ask, commands and the API will switch to this for {variant.name}."))
        show_changes(existing, variant)
    else:
        st.code(variant_to_yaml(variant), "yaml", wrap_lines=True)
    form.action("Import", **variant_saving(project, variant, existing))
