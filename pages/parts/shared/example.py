"""The way into the example project, and the note that stands on each of its screens."""

from functools import partial

import streamlit as st

from parts.shared.actions import action, confirm
from parts.shared.navigation import go_to, page_link
from redraft.core.project import DEFAULT, Project
from redraft.jobs.progress import Progress
from redraft.projects.example.naming import NOTE, is_example
from redraft.runs.queries.log import has_runs


def offer_example(project: Project) -> None:
    """Until a project has runs, each of its screens is empty, so each offers this."""
    if has_runs(project):
        return
    with st.container(key="rd-example", horizontal=True, vertical_alignment="center"):
        st.caption("Nothing has run here yet. A made-up shop shows what Redraft can tell you.")
        action(
            "Open the example",
            _open,
            then=lambda made: go_to("compare", eval="last", project=made.name),
            progress=Progress("Making the example"),
            icon=":material/storefront:",
        )


def show_example_note(project: Project) -> None:
    if not is_example(project):
        return
    from redraft.projects.deletion.whole_project import delete_project, project_contents

    with st.container(key="rd-example", gap="xxsmall"):
        st.caption(NOTE)
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            page_link("compare", "Which prompt is better?", eval="last")
            page_link("insights", "Did the critique help?", tab="reflection")
            page_link("judges", "Can I trust the judge?", tab="trust")
            confirm(
                "Remove",
                "Remove the example",
                partial(delete_project, project),
                question="Remove the example, with anything that you have added to it?",
                lists={"All of this goes": project_contents(project)},
                then=lambda _: go_to("ask", project=DEFAULT),
                done="The example is removed.",
                type="tertiary",
                icon=":material/delete:",
            )


def _open() -> Project:
    from redraft.projects.example.building import open_example

    return open_example()
