"""The Data tab of Settings: back up, restore and delete."""

import re
from datetime import UTC, date, datetime, time
from functools import partial

import streamlit as st

from parts.shared.actions import confirm
from parts.shared.download import download_button
from parts.shared.form import Form
from parts.shared.navigation import set_address
from parts.shared.text import show_plain
from redraft.core.privacy import change_privacy, load_privacy
from redraft.core.project import Project
from redraft.core.wording import count
from redraft.jobs.progress import Progress
from redraft.projects.backup.contents import project_summary
from redraft.projects.backup.making import back_up
from redraft.projects.backup.restoring import restore
from redraft.projects.deletion import removal
from redraft.projects.deletion.retention import delete_expired, preview_expiry
from redraft.runs.selection import Selection


def show_data(project: Project) -> None:
    runs, size = project_summary(project)
    show_plain(f"{count(runs, 'run')} and {size / 1e6:,.1f} MB, in {project.folder}")
    with st.container(border=True):
        st.subheader("Back up", anchor=False)
        st.caption("One file with every project, and no keys. Others can go on working meanwhile.")
        name = f"redraft-{date.today()}.zip"
        download_button(project, "Download a backup", back_up, name, type="primary")
    with st.container(border=True):
        _show_restore()
    with st.container(border=True):
        _show_privacy(project)
    with st.container(border=True):
        _show_deletion(project)


def _show_restore() -> None:
    st.subheader("Restore", anchor=False)
    st.caption(
        "It overwrites nothing: each project in the backup must be new or empty here, and the "
        "backup's settings only fill in those that you haven't set. For another folder or a large "
        "file, run `REDRAFT_HOME=new-folder redraft data restore FILE`."
    )
    form = Form("restore")
    if upload := form.file("Backup file", type="zip"):
        form.action(
            "Restore this backup",
            partial(restore, upload),
            on=upload.file_id,
            done=lambda restored: restored.sentence,
            progress=Progress("Restoring"),
        )


def _show_privacy(project: Project) -> None:
    st.subheader("Customers' data", anchor=False)
    form, saved = Form("privacy", saved=True), load_privacy(project.folder)
    label = "Delete runs after (days)"
    days = form.optional_number(
        label, saved.keep_days, step=1, least=1, most=36_500, placeholder="Never", width=260
    )
    st.caption("Their scores and labels go with them. Evals, and runs saved as cases, stay.")
    mask = form.check("Mask e-mail addresses, phone and card numbers", saved.mask)
    st.caption(
        "In runs stored from now on. The model and the customer get the real text. Users' ids, "
        "attached files and suites are stored as they are."
    )
    regions = form.text(
        "Countries whose local phone numbers to mask",
        ", ".join(saved.phone_regions),
        disabled=not mask,
        width=360,
    )

    def save() -> None:
        codes = re.findall(r"[^\s,]+", regions)
        change_privacy(project.folder, keep_days=days, mask=mask, phone_regions=codes)
        delete_expired(project)

    planned = preview_expiry(project, days) if days and days != saved.keep_days else None
    if planned is None or planned.is_empty:
        form.action("Save", save, on=saved, done="Saved.")
        return
    confirm(
        "Save",
        "Save and delete",
        save,
        question=f"This deletes {planned.subject} now. It can't be undone.",
        lists={"These go too": planned.copies},
        on=[saved, days, mask, regions],
        done="Saved.",
    )


def _show_deletion(project: Project) -> None:
    st.subheader("Delete runs", anchor=False)
    st.caption(
        "This removes their text, scores, labels and cached replies, and the copies that Redraft "
        "made of them. You see the list first. It can't be undone."
    )
    linked = st.query_params.get_all("run")
    form = Form("delete runs", linked)
    left, middle, right = st.columns([2, 1, 1], vertical_alignment="bottom")
    with left:
        hint = "Paste links or ids from the reflection log"
        typed = form.text("These runs", " ".join(linked), placeholder=hint)
    with middle:
        user = form.text("All of one user", placeholder="Their id")
    with right:
        day = form.field(st.date_input, "All that began before (UTC)", None, value=None)
    words = re.findall(r"[^\s,]+", typed)
    run_ids = [word.rpartition("run=")[2].partition("&")[0] for word in words]
    chosen = [Selection(run_ids=run_ids)] if run_ids else []
    chosen += [Selection(users=[user])] if user else []
    chosen += [Selection(before=datetime.combine(day, time(), UTC))] if day else []
    if undone := st.query_params.get("import"):
        st.markdown("And all that the linked import added.")
        chosen.append(Selection(import_id=undone))
    if not chosen:
        return
    planned = removal.preview_deletion(project, *chosen)
    if planned.still_going:
        st.info(f"{count(planned.still_going, 'run')} still in progress will be kept.")
    if planned.is_empty:
        st.caption("No finished run matches.")
        return

    def clear(_: object) -> None:
        form.discard()
        set_address(tab="data")

    confirm(
        f"Delete {planned.subject}",
        "Delete for good",
        lambda: removal.delete_runs(project, *chosen, agreed=planned),
        question=f"Delete {planned.subject}? Other screens wait until this is done.",
        lists={"These go too": planned.copies, "These stay": planned.stays},
        on=chosen,
        then=clear,
        done=lambda deleted: f"Deleted {deleted.subject}.",
        icon=":material/delete:",
    )
