"""Buttons that download runs. Nothing is read until one is pressed."""

from parts.shared.download import download_button
from redraft.core.project import Project
from redraft.runs.export import export_json, export_markdown
from redraft.runs.selection import Selection


def show_downloads(project: Project, wanted: Selection, name: str, *, key: str) -> None:
    for label, suffix, write in (
        ("Markdown", "md", lambda path: export_markdown(project, path, wanted)),
        ("JSON", "json", lambda path: export_json(project, path, wanted)),
    ):
        download_button(
            project,
            label,
            write,
            f"{name}.{suffix}",
            type="tertiary",
            key=f"download-{suffix}-{key}",
        )
