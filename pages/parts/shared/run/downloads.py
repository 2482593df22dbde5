"""Buttons that copy an answer and download runs. Nothing is read until one is pressed."""

from functools import partial
from urllib.parse import quote

import streamlit as st

from parts.shared.download import download_button, table_downloads
from redraft.core.project import Project
from redraft.core.records import Run
from redraft.render.markdown import tables_in
from redraft.runs.export import export_json, export_markdown
from redraft.runs.page import export_page, export_table
from redraft.runs.selection import Selection

_MOST_TABLES = 10


def hand_on(project: Project, run: Run, key: str) -> None:
    name, pages = f"redraft-{run.run_id}", {}
    if run.answer:
        # guards.js does the copying, since only the browser has the clipboard.
        text = quote(run.answer, errors="replace")
        st.html(f'<button class="rd-copy" data-copy="{text}">Copy</button>', width="content")
        pages = {"Web page": False}
        pages |= {"Web page with critiques": True} if any(e.critique for e in run.rounds) else {}
    with (
        st.popover("Download", icon=":material/download:", key=f"hand-on-{key}"),
        st.container(gap=None),
    ):
        for label, critiques in pages.items():
            write = partial(export_page, project, run, critiques=critiques)
            download_button(project, label, write, f"{name}.html", type="tertiary", key=label + key)
        show_downloads(project, Selection(run_ids=[run.run_id], superseded=True), name, key=key)
        for at, rows in enumerate(tables_in(run.answer or "")[:_MOST_TABLES], 1):
            table = partial(export_table, rows)
            table_downloads(
                project, table, f"table-{at}", key=f"{at}-{key}", label=f"Table {at} as"
            )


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
