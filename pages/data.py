"""Data: back up, restore and delete."""

import html
import re
from datetime import UTC, date, datetime, time
from functools import partial

import streamlit as st
from streamlit.typing import UploadedFile

from parts.shared.download import download_button
from parts.shared.navigation import page_header
from parts.shared.text import count, show_error, show_plain
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import fingerprint
from redraft.projects import backup
from redraft.projects.deletion import removal
from redraft.runs.selection import Selection

page_header(
    "Data", "All that Redraft knows is in one folder. Back it up, restore it, or delete runs."
)

if done := st.session_state.pop("data_done", None):
    st.success(done)
project = Project.default()
runs, size = backup.folder_summary(project)
show_plain(f"{count(runs, 'run')} and {size / 1e6:,.1f} MB, in {project.folder}")


def finish(message: str) -> None:
    st.session_state["data_done"] = message
    # New keys, or the browser would send the old values again.
    st.session_state["data_form"] = st.session_state.get("data_form", 0) + 1
    st.query_params.clear()
    st.rerun()


def restore(project: Project, upload: UploadedFile) -> None:
    try:
        restored = backup.restore(project, upload)
    except RedraftError as error:
        show_error(error)
    else:
        finish(f"Restored {count(restored, 'run')}. Enter your keys again in Settings.")


def show_list(heading: str, lines: tuple[str, ...]) -> None:
    if lines:
        items = "".join(f"<li>{html.escape(line)}</li>" for line in lines)
        st.html(f'<div class="rd-text"><strong>{heading}</strong><ul>{items}</ul></div>')


with st.container(border=True):
    st.subheader("Back up", anchor=False)
    st.caption("One file with everything but your keys. Others can go on working meanwhile.")
    download_button(
        project,
        "Download a backup",
        partial(backup.back_up, project),
        f"redraft-{date.today()}.zip",
        type="primary",
    )

with st.container(border=True):
    st.subheader("Restore", anchor=False)
    st.caption(
        "A backup goes only into an empty folder, so that it can't overwrite anything. For another "
        "folder or a large file, run `REDRAFT_HOME=new-folder redraft data restore FILE`."
    )
    upload = None if runs else st.file_uploader("Backup file", type="zip")
    if upload and st.button("Restore this backup"):
        with st.spinner("Restoring", show_time=True):
            restore(project, upload)

with st.container(border=True):
    st.subheader("Delete runs", anchor=False)
    st.caption(
        "This removes their text, scores, labels and cached replies, and the copies that Redraft "
        "made of them. You see the list first. It can't be undone."
    )
    form = st.session_state.get("data_form", 0)
    left, middle, right = st.columns([2, 1, 1], vertical_alignment="bottom")
    typed = left.text_input(
        "These runs",
        " ".join(st.query_params.get_all("run")),
        key=f"data_run_ids_{form}",
        placeholder="Paste links or ids from the reflection log",
    )
    user = middle.text_input("All of one user", key=f"data_user_{form}", placeholder="Their id")
    day = right.date_input("All that began before (UTC)", None, key=f"data_before_{form}")
    run_ids = [word.rpartition("run=")[2] for word in re.findall(r"[^\s,]+", typed)]
    chosen = [Selection(run_ids=run_ids)] if run_ids else []
    chosen += [Selection(users=[user])] if user else []
    chosen += [Selection(before=datetime.combine(day, time(), UTC))] if day else []
    try:
        planned = removal.preview_deletion(project, *chosen) if chosen else None
    except RedraftError as error:
        planned = None
        show_error(error)
    if planned and planned.still_going:
        st.info(f"{count(planned.still_going, 'run')} still in progress will be kept.")
    if planned and planned.is_empty:
        st.caption("No finished run matches.")
    elif planned:
        show_list("These go too", planned.copies)
        show_list("These stay", planned.stays)
        # A tick holds only for the list that was on the screen.
        seen = fingerprint([repr(chosen), planned.runs, planned.copies])
        sure = st.checkbox(f"I mean to delete {planned.subject} for good", key=f"data_sure_{seen}")
        if st.button(f"Delete {planned.subject}", disabled=not sure) and sure:
            with st.spinner("Deleting. Other screens wait until this is done.", show_time=True):
                deleted = removal.delete_runs(project, *chosen, agreed=planned)
                finish(f"Deleted {deleted.subject}.")
