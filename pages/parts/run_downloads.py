"""Buttons that download runs. Nothing is read until one is pressed."""

from collections.abc import Callable

import streamlit as st

from redraft.runs.export import export_json, export_markdown


def show_downloads(run_ids: Callable[[], list[str]], name: str, *, key: str) -> None:
    for label, suffix, mime, make in (
        ("Markdown", "md", "text/markdown", lambda: export_markdown(run_ids())),
        ("JSON", "json", "application/json", lambda: export_json(run_ids())),
    ):
        st.download_button(
            label,
            make,
            file_name=f"{name}.{suffix}",
            mime=mime,
            icon=":material/download:",
            type="tertiary",
            on_click="ignore",
            key=f"download-{suffix}-{key}",
        )
