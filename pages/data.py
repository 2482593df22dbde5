"""Data: back up, restore and delete."""

import re
from datetime import UTC, date, datetime, time

import streamlit as st

from parts.navigation import page_header
from parts.text import count, escape, show_error, show_plain
from redraft.history import backup, deletion, spool
from redraft.history.snapshot import scratch_folder
from redraft.records import RedraftError
from redraft.settings import home

page_header(
    "Data", "All that Redraft knows is in one folder. Back it up, restore it, or delete runs."
)

if done := st.session_state.pop("data_done", None):
    st.success(done)
runs, size = backup.folder_summary()
show_plain(f"{count(runs, 'run')} and {size / 1e6:,.1f} MB, in {home()}")
if damaged := spool.damaged_files(home()):
    st.warning(
        f"{count(len(damaged), 'file')} of waiting writes had been damaged on disk. All that could "
        f"be read was saved. The originals are in {escape(str(damaged[0].parent))}."
    )


def backup_bytes() -> bytes:
    with scratch_folder() as folder:
        backup.back_up(folder / "backup.zip")
        return (folder / "backup.zip").read_bytes()


def finish(message: str) -> None:
    st.session_state["data_done"] = message
    st.session_state.pop("data_run_ids", None)
    st.session_state.pop("data_before", None)
    st.query_params.clear()
    st.rerun()


with st.container(border=True):
    st.subheader("Back up", anchor=False)
    st.caption("One file with everything but your keys. Others can go on working meanwhile.")
    st.download_button(
        "Download a backup",
        backup_bytes,
        f"redraft-{date.today()}.zip",
        type="primary",
        icon=":material/download:",
    )

with st.container(border=True):
    st.subheader("Restore", anchor=False)
    st.caption(
        "A backup goes only into an empty folder, so that it can't overwrite anything. For another "
        "folder or a large file, run `REDRAFT_HOME=new-folder redraft data restore FILE`."
    )
    upload = None if runs else st.file_uploader("Backup file", type="zip")
    if upload and st.button("Restore this backup"):
        with st.spinner("Restoring"), scratch_folder() as folder:
            (folder / "backup.zip").write_bytes(upload.getbuffer())
            restored = backup.restore(folder / "backup.zip")
        finish(f"Restored {count(restored, 'run')}. Enter your keys again in Settings.")

with st.container(border=True):
    st.subheader("Delete runs", anchor=False)
    st.caption(
        "This removes their text, scores, labels and cached replies, and can't be undone. "
        "Cases that you saved into a suite, and earlier backups, keep their own copy."
    )
    left, right = st.columns([1, 2])
    day = left.date_input("All that began before (UTC)", None, key="data_before")
    typed = right.text_input(
        "These runs",
        " ".join(st.query_params.get_all("run")),
        key="data_run_ids",
        placeholder="Paste links or ids from the reflection log",
    )
    run_ids = [word.rpartition("run=")[2] for word in re.findall(r"[^\s,]+", typed)]
    before = datetime.combine(day, time(), UTC) if day else None
    try:
        planned = deletion.preview_deletion(run_ids, before) if run_ids or before else None
    except RedraftError as error:
        planned = None
        show_error(error)
    if planned and planned.still_going:
        st.info(f"{count(planned.still_going, 'run')} still in progress will be kept.")
    if planned and not planned.runs:
        st.caption("No finished run matches.")
    elif planned:
        what = count(planned.runs, "run")
        sure = st.checkbox(f"I mean to delete {what} for good")
        if st.button(f"Delete {what}", disabled=not sure):
            with st.spinner("Deleting. Other screens wait until this is done.", show_time=True):
                deleted = deletion.delete_runs(run_ids, before)
            finish(f"Deleted {count(deleted.runs, 'run')}.")
