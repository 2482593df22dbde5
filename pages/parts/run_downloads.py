"""Buttons that download runs. Nothing is read until one is pressed."""

from collections.abc import Callable

from parts.download import download_button
from redraft.runs.export import export_json, export_markdown


def show_downloads(run_ids: Callable[[], list[str]], name: str, *, key: str) -> None:
    for label, suffix, make in (
        ("Markdown", "md", lambda path: path.write_text(export_markdown(run_ids()), "utf-8")),
        ("JSON", "json", lambda path: path.write_text(export_json(run_ids()), "utf-8")),
    ):
        download_button(
            label, make, f"{name}.{suffix}", type="tertiary", key=f"download-{suffix}-{key}"
        )
