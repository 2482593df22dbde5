"""Going from one project to another, and making and deleting them."""

from functools import partial

import streamlit as st

from parts.shared.actions import confirm
from parts.shared.form import Form
from parts.shared.navigation import go_to, icon_link, page_link
from parts.shared.text import escape, shorten
from redraft.core.errors import RedraftError
from redraft.core.project import DEFAULT, Project
from redraft.core.records import fingerprint
from redraft.core.wording import count
from redraft.projects.backup.contents import project_summary
from redraft.projects.deletion.whole_project import delete_project, project_contents


def show_switcher(project: Project, screen: str) -> None:
    """Links, so that a project opens in a new tab as any screen does."""
    label = escape(shorten(project.name, 40))
    key = f"projects-{project.name}-{screen}"
    menu = st.popover(label, key=key, icon=":material/folder:", width="stretch")
    with menu, st.container(key="rd-projects", gap="xsmall"):
        st.caption("Projects")
        for each in Project.every():
            icon = "check" if each == project else "folder"
            icon_link(screen, escape(each.name), icon, project=each.name)
        icon_link("settings", "New project", "add", tab="projects")


def show_projects(current: Project) -> None:
    st.caption(
        "Each project has its own history, variants, suites and judges. Endpoints, keys and the "
        "other settings are shared."
    )
    form = Form("new project")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = form.text("Name of a new project", max_chars=64, width=320)
        form.action(
            "Create",
            partial(_create, name),
            then=lambda made: go_to("ask", project=made.name),
            done=lambda made: f"You are in the new project {made.name}.",
            type="primary",
        )
    with st.container(gap=None):
        for project in Project.every():
            _show_row(project, is_open=project == current)


def _create(name: str) -> Project:
    if name.strip().casefold() in (each.name.casefold() for each in Project.every()):
        raise RedraftError(f'There is already a project called "{name.strip()}".')
    return Project.named(name, make=True)


def _show_row(project: Project, *, is_open: bool) -> None:
    runs, size = project_summary(project)
    key = f"rd-row-{fingerprint(project.name)}"
    with st.container(key=key, horizontal=True, vertical_alignment="center"):
        with st.container(gap=None):
            page_link("log", f"**{escape(project.name)}**", project=project.name)
            st.caption(f"{count(runs, 'run')} · {size / 1e6:,.1f} MB" + " · open" * is_open)
        if project.name != DEFAULT and not is_open:
            confirm(
                "Delete",
                f"Delete {escape(project.name)} for good",
                partial(delete_project, project),
                question=f"Delete the project {project.name}? It can't be undone.",
                lists={"All of this goes": project_contents(project)},
                done=f"Deleted {project.name}.",
                icon=":material/delete:",
            )
