"""What one browser tab remembers: its project, and for each project what it has kept."""

from collections.abc import Callable
from typing import Any, TypeVar

import streamlit as st

from redraft.core.address import project_query
from redraft.core.project import Project

T = TypeVar("T")


def enter_project() -> Project:
    """The one in the address, or else the one that this tab was in, or the app started with."""
    before = st.session_state.get("project")
    name = st.query_params.get("project") or (before.name if before else None)
    project = Project.named(name) if name else Project.chosen()
    st.session_state["project"] = project
    if (query := project_query(project)) and st.query_params.get("project") != project.name:
        st.query_params.update(query)
    return project


def current_project() -> Project:
    return st.session_state.get("project") or Project.default()


def kept() -> dict[str, Any]:
    """It lasts as long as the tab, across screens, and no other project sees it."""
    return st.session_state.setdefault(f"kept in {current_project().name}", {})


def remembered(name: str, signature: object, compute: Callable[[], T]) -> T:
    """The result of slow work, done again only when `signature` changes."""
    memory = kept()
    if name not in memory or memory[name][0] != signature:
        memory[name] = signature, compute()
    return memory[name][1]
