"""The list of variants, and one variant: its editor, versions and YAML."""

from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

import streamlit as st

from parts.shared.download import yaml_download
from parts.shared.navigation import back_link, page_link, pager
from parts.shared.text import count, escape, shorten, show_error
from parts.variants.diff import show_changes
from parts.variants.form import variant_form
from parts.variants.preview import show_preview
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Variant, fingerprint
from redraft.core.settings import clean_url
from redraft.experiments.switches import switch_of_adopting
from redraft.library.queries.variants import (
    newest_versions,
    save_variant,
    starter_variants,
    variant_versions,
)
from redraft.library.suites import starters
from redraft.library.variants import make_variant, variant_from_yaml, variant_to_yaml

LISTED = 20


def show_variant_list(project: Project, variants: Mapping[str, Variant]) -> None:
    with st.container(horizontal=True):
        st.button(
            "New variant",
            type="primary",
            icon=":material/add:",
            on_click=_open,
            args=[{"new": "1"}],
        )
        with st.popover("Import YAML", icon=":material/upload:"), st.container(width=480):
            _show_import(project, variants)
    included = starter_variants()
    if own := [each for each in variants.values() if each.name not in included]:
        st.subheader("Your variants", anchor=False)
        rows = st.container(gap=None)
        offset = pager(len(own), key="variants-page", page_size=LISTED)
        with rows:
            _show_rows(project, own[offset : offset + LISTED])
    for_suites = [name for suite in starters().values() for name in suite.variants]
    general = [name for name in variants if name in included and name not in for_suites]
    for title, text, names in (
        ("Starter variants", "To compare prompts, duplicate one and change the copy.", general),
        (
            "For the starter suites",
            "Model-written: a baseline and two rivals for each.",
            for_suites,
        ),
    ):
        st.subheader(title, anchor=False)
        st.caption(text)
        with st.container(gap=None):
            _show_rows(project, [variants[name] for name in names])


def _show_rows(project: Project, variants: Sequence[Variant]) -> None:
    newest = newest_versions(project)
    for variant in variants:
        facts = [variant.strategy.replace("_", " "), variant.model, f"version {variant.version}"]
        if waiting := newest[variant.name] - (variant.version or 0):
            facts.append(count(waiting, "candidate"))
        key = f"rd-row-{fingerprint(variant.name)}"
        with st.container(key=key, horizontal=True, wrap=False, vertical_alignment="center"):
            with st.container(width=220):
                page_link("variants", f"**{escape(variant.name)}**", variant=variant.name)
            st.caption(escape(variant.description or shorten(variant.system, 120)), width="stretch")
            st.caption(escape(" · ".join(filter(None, facts))), width="content")


def _show_import(project: Project, variants: Mapping[str, Variant]) -> None:
    file = st.file_uploader("A variant's YAML file", type=["yaml", "yml"], max_upload_size=1)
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
    if st.button("Import"):
        _save(project, variant, existing)


def show_new_variant(
    project: Project, variants: Mapping[str, Variant], copy_of: Variant | None
) -> None:
    back_link("variants", "All variants")
    st.subheader(escape(f"A copy of {copy_of.name}") if copy_of else "New variant", anchor=False)
    start = copy_of or Variant(name="new")
    key = _key(f"new:{start.name}")
    suggested = _free_name(f"{copy_of.name}-copy", variants) if copy_of else ""
    name = st.text_input("Name", suggested, key=f"{key}:name", max_chars=200, width=400).strip()
    fields = variant_form(start, key) | {"name": name or "new"}
    variant = _checked(fields)
    if variant:
        show_preview(project, variant, key)
    if st.button("Save variant", type="primary", disabled=variant is None) and variant:
        if not name:
            show_error("Give the variant a name.")
        elif name in variants:
            show_error(f'There is already a variant called "{name}". Choose another name.')
        elif name.lower().endswith((".yaml", ".yml")):
            show_error("That name would be taken for a file. Choose another.")
        else:
            _save(project, variant, None)


def show_variant(project: Project, latest: Variant) -> None:
    back_link("variants", "All variants")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(
            f"{escape(latest.name)} :gray-badge[version {latest.version}]",
            anchor=False,
            width="stretch",
        )
        page_link("ask", "Use on Ask", variant=latest.name)
        page_link("evals", "Test in an eval", variant=latest.name)
        copy = {"new": "1", "variant": latest.name}
        st.button("Duplicate", icon=":material/content_copy:", on_click=_open, args=[copy])
        _show_download(latest, "Export YAML")
    _show_candidates(project, latest)
    edit, versions = st.tabs(["Edit", "Versions"])
    with edit:
        _show_editor(project, latest)
    with versions:
        _show_versions(project, latest)


def _show_candidates(project: Project, current: Variant) -> None:
    waiting = {
        each.version: each for each in variant_versions(project, current.name)[current.version :]
    }
    if not waiting:
        return
    with st.container(border=True):
        version = st.selectbox(
            "Candidates, which the name doesn't mean until you adopt one",
            list(reversed(waiting)),
            format_func="Version {}".format,
            width=400,
        )
        candidate, reference = waiting[version], f"{current.name}@{version}"
        show_changes(current, candidate)
        switch = switch_of_adopting(project, candidate)
        st.caption(escape(switch.sentence if switch else "It answers as the current one does."))
        with st.container(horizontal=True, vertical_alignment="center"):
            if st.button(f"Adopt version {version}", key=f"adopt:{reference}:{current.version}"):
                _save(project, candidate, current)
            page_link("ask", "Try it on Ask", variant=reference)
            page_link("evals", "Compare in an eval", variant=[current.name, reference])
            page_link(
                "experiments", "Start an experiment", baseline=current.name, variant=reference
            )


def _show_editor(project: Project, latest: Variant) -> None:
    key = _key(f"edit:{latest.name}")
    variant = _checked(variant_form(latest, key) | {"name": latest.name, "version": latest.version})
    if variant:
        show_preview(project, variant, key)
    with st.container(horizontal=True):
        # Never disabled for want of changes: a text box sends its text only when it is left.
        if st.button("Save as a new version", type="primary", disabled=variant is None) and variant:
            _save(project, variant, latest)
        if variant != latest:
            st.button("Discard changes", on_click=_start_afresh)
    if variant and variant != latest:
        with st.container(border=True):
            st.markdown(f"**Unsaved changes to version {latest.version}**")
            show_changes(latest, variant)


def _show_versions(project: Project, latest: Variant) -> None:
    past = variant_versions(project, latest.name)[: latest.version]
    versions = {each.version or 0: each for each in reversed(past)}
    if len(versions) == 1:
        st.caption("This is the first version. Each edit that you save makes another.")
        st.code(variant_to_yaml(latest), "yaml", wrap_lines=True)
        return
    key = f"variant:{latest.name}:{latest.version}"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        before, after = (
            versions[
                st.selectbox(
                    label, list(versions), index, "Version {}".format, f"{key}:{label}", width=160
                )
            ]
            for label, index in (("From", 1), ("To", 0))
        )
        st.space("stretch")
        if before.version != latest.version:
            _show_download(before, f"Export version {before.version}")
            if st.button(f"Restore version {before.version}", icon=":material/history:"):
                _save(project, before, latest)
    show_changes(before, after)


def _show_download(variant: Variant, label: str) -> None:
    yaml_download(label, variant.name, variant_to_yaml(variant))


def _checked(fields: dict[str, Any]) -> Variant | None:
    try:
        if fields["agent_url"]:
            clean_url(fields["agent_url"])
        return make_variant(fields, "This variant")
    except RedraftError as error:
        show_error(error)
        return None


def _free_name(name: str, variants: Mapping[str, Variant]) -> str:
    names = [name, *(f"{name}-{number}" for number in range(2, len(variants) + 2))]
    return next(each for each in names if each not in variants)


def _key(purpose: str) -> str:
    return f"variant:{purpose}:{st.session_state.get('variant-forms', 0)}"


def _start_afresh() -> None:
    st.session_state["variant-forms"] = st.session_state.get("variant-forms", 0) + 1


def _open(query: dict[str, str]) -> None:
    st.query_params.from_dict(query)


def _save(project: Project, variant: Variant, before: Variant | None) -> NoReturn:
    saved = save_variant(project, variant)
    same = before is not None and before.version == saved.version
    done = "Nothing changed, so it is still" if same else "Saved as"
    st.session_state["variant-saved"] = f"{done} version {saved.version}."
    _start_afresh()
    _open({"variant": saved.name})
    st.rerun()
