"""One variant: its editor, versions and YAML."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import streamlit as st

from parts.shared.actions import action
from parts.shared.address import pick, tabs
from parts.shared.download import yaml_download
from parts.shared.editors import editor_of
from parts.shared.false_alarms import show_false_alarms
from parts.shared.form import Form
from parts.shared.navigation import back_link, page_link, set_address
from parts.shared.text import escape, show_error
from parts.variants.critic_trial import show_critic_trial
from parts.variants.diff import show_changes
from parts.variants.form import variant_form
from parts.variants.improve.tab import show_improve
from parts.variants.lessons import show_lessons
from parts.variants.preview import show_preview
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Variant
from redraft.core.settings import clean_url
from redraft.experiments.switches import switch_of_adopting
from redraft.library.queries.lessons import lesson_counts
from redraft.library.queries.variants import (
    archived_names,
    save_variant,
    set_archived,
    variant_versions,
)
from redraft.library.variants import make_variant, variant_to_yaml
from redraft.runs.selection import Selection
from redraft.tables.yaml_files import names_yaml


def show_new_variant(
    project: Project, variants: Mapping[str, Variant], copy_of: Variant | None
) -> None:
    back_link("variants", "All variants")
    st.subheader(escape(f"A copy of {copy_of.name}") if copy_of else "New variant", anchor=False)
    form = Form("new variant", copy_of and copy_of.name)
    suggested = _free_name(f"{copy_of.name}-copy", variants) if copy_of else ""
    name = form.text("Name", suggested, max_chars=200, width=400).strip()
    fields = variant_form(project, form, copy_of or Variant(name="new"))
    if not (variant := _checked(fields | {"name": name or "new"})):
        return
    show_preview(project, variant, form.key)
    show_critic_trial(project, variant, form.key)
    options = variant_saving(project, variant, None)
    save = options.pop("do")
    del options["on"]

    def checked_save() -> Variant:
        if not name:
            raise RedraftError("Give the variant a name.")
        if names_yaml(name):
            raise RedraftError("That name would be taken for a file. Choose another.")
        return save()

    with st.container(horizontal=True, vertical_alignment="center"):
        form.action("Save variant", checked_save, type="primary", **options)
        form.discard_button()


def show_variant(project: Project, latest: Variant) -> None:
    back_link("variants", "All variants")
    name, archived = latest.name, latest.name in archived_names(project)
    with st.container(horizontal=True, vertical_alignment="center"):
        badges = f":gray-badge[version {latest.version}]" + " :gray-badge[archived]" * archived
        st.subheader(f"{escape(name)} {badges}", anchor=False, width="stretch")
        which = f" version {latest.version}" * editor_of(name).edited
        page_link("ask", f"Use{which} on Ask", variant=name)
        page_link("compare", f"Test{which} in an eval", new=1, variant=name)
        page_link("variants", "Duplicate", new=1, variant=name)
        yaml_download("Export YAML", name, variant_to_yaml(latest))
        action(
            "Bring back" if archived else "Archive",
            partial(set_archived, project, name, not archived),
            on=name,
            icon=":material/inventory_2:",
            help="An archived variant is left out of lists. Its name and its runs go on working.",
        )
    _show_candidates(project, latest)
    titles = {"edit": "Edit", "versions": "Versions", "lessons": "Lessons", "improve": "Improve"}
    if latest.strategy != "reflexion" and name not in lesson_counts(project):
        del titles["lessons"]
    shown, tab = tabs(titles)
    with tab:
        if shown == "lessons":
            show_lessons(project, name, latest)
        else:
            views = {"edit": _show_editor, "versions": _show_versions, "improve": show_improve}
            views[shown](project, latest)


def variant_saving(project: Project, variant: Variant, seen: Variant | None) -> dict[str, Any]:
    """An action's arguments, to save a variant over the version that was shown, if any was."""
    version = seen.version if seen else 0

    def message(saved: Variant) -> str:
        done = "Nothing changed, so it is still" if saved.version == version else "Saved as"
        return f"{done} version {saved.version}."

    return {
        "do": partial(save_variant, project, variant, after=version),
        "on": [variant.name, variant.version, version],
        "done": message,
        "then": lambda saved: set_address(variant=saved.name),
    }


def _show_candidates(project: Project, current: Variant) -> None:
    waiting = {
        each.version: each for each in variant_versions(project, current.name)[current.version :]
    }
    if not waiting:
        return
    with st.container(border=True):
        titles = {str(number): f"Version {number}" for number in reversed(waiting)}
        label = "Candidates, which the name doesn't mean until you adopt one"
        version = int(pick(label, "candidate", titles, width=400))
        candidate, reference = waiting[version], f"{current.name}@{version}"
        show_changes(current, candidate)
        switch = switch_of_adopting(project, candidate)
        st.caption(escape(switch.sentence if switch else "It answers as the current one does."))
        with st.container(horizontal=True, vertical_alignment="center"):
            action(f"Adopt version {version}", **variant_saving(project, candidate, current))
            page_link("ask", "Try it on Ask", variant=reference)
            page_link("compare", "Compare in an eval", new=1, variant=[current.name, reference])
            page_link(
                "experiments", "Start an experiment", baseline=current.name, variant=reference
            )


def _show_editor(project: Project, latest: Variant) -> None:
    form = editor_of(latest.name)
    variant = _checked(variant_form(project, form, latest))
    if variant:
        show_preview(project, variant, form.key)
        show_critic_trial(project, variant, form.key)
    with st.container(horizontal=True, vertical_alignment="center"):
        # Never disabled for want of changes: a text box sends its text only when it is left.
        if variant:
            form.action(
                "Save as a new version", type="primary", **variant_saving(project, variant, latest)
            )
        form.discard_button()
    if variant and variant != latest:
        with st.container(border=True):
            st.markdown(f"**Unsaved changes to version {latest.version}**")
            show_changes(latest, variant)
    show_false_alarms(project, Selection(variant=latest.name))


def _show_versions(project: Project, latest: Variant) -> None:
    past = variant_versions(project, latest.name)[: latest.version]
    versions = {str(each.version): each for each in reversed(past)}
    if len(versions) == 1:
        st.caption("This is the first version. Each edit that you save makes another.")
        st.code(variant_to_yaml(latest), "yaml", wrap_lines=True)
        return
    titles = {number: f"Version {number}" for number in versions}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        before = versions[pick("From", "from", titles, list(titles)[1], width=160)]
        after = versions[pick("To", "to", titles, width=160)]
        st.space("stretch")
        if before.version != latest.version:
            yaml_download(f"Export version {before.version}", before.name, variant_to_yaml(before))
            label, icon = f"Restore version {before.version}", ":material/history:"
            action(label, icon=icon, **variant_saving(project, before, latest))
    show_changes(before, after)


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
