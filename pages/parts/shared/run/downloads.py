"""Buttons that download runs. Nothing is read until one is pressed."""

from collections.abc import Callable

from parts.shared.download import download_button
from redraft.core.project import Project
from redraft.runs.export import Pages, export_json, export_markdown


def show_downloads(project: Project, run_ids: Callable[[], Pages], name: str, *, key: str) -> None:
    for label, suffix, write in (
        ("Markdown", "md", lambda path: export_markdown(project, path, run_ids())),
        ("JSON", "json", lambda path: export_json(project, path, run_ids())),
    ):
        download_button(
            project,
            label,
            write,
            f"{name}.{suffix}",
            type="tertiary",
            key=f"download-{suffix}-{key}",
        )
