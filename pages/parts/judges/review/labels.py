"""A person's own labels, and labels as a spreadsheet."""

from functools import partial

import streamlit as st

from parts.judges.labelling import open_desk
from parts.judges.review.scoring import show_answer_to_score
from parts.shared.address import pager
from parts.shared.download import download_button
from parts.shared.form import Form
from parts.shared.navigation import empty_state
from parts.shared.session import kept
from parts.shared.text import count, escape, format_when, shorten, show_plain
from parts.shared.upload import upload_table
from redraft.core.project import Project
from redraft.review import label_sheet
from redraft.review.items import QUEUES
from redraft.review.queries import labels as stored
from redraft.review.queries.labels import Answer, Said
from redraft.scorers.judges.rubric import Judge

_PAGE_SIZE = 10


def show_own_labels(project: Project, labeller: str, judge: Judge) -> None:
    labels = {
        Answer(r["run_id"], r["round"]): r for r in stored.labels_by(project, labeller, judge.name)
    }
    if not labels:
        empty_state("No labels yet", "Those you give on this rubric can be changed here.")
        return
    if (opened := kept().get("label being changed")) in labels:
        _edit(project, opened, labels[opened], judge)
        return
    offset = pager(len(labels), _PAGE_SIZE)
    shown = list(labels)[offset : offset + _PAGE_SIZE]
    texts = stored.answer_texts(project, [each.run_id for each in shown], longest=300)
    for at, answer in enumerate(shown):
        label, text = labels[answer], texts.get(answer)
        with st.container(key=f"rd-row-{at}"):
            score, about, change = st.columns([1, 14, 2], vertical_alignment="center")
        score.markdown(f"**{label['value']}**")
        with about.container(gap="xxsmall"):
            show_plain(shorten(text and text["question"], 110))
            show_plain(shorten(text and text["answer"], 110), muted=True)
            st.caption(_describe(label))
        change.button("Change", key=f"review_change_{at}", on_click=_open, args=[answer])


def show_sheet_tools(project: Project, labeller: str, judge: Judge) -> None:
    st.subheader("Export", anchor=False)
    total = sum(stored.count_labels(project).values())
    st.caption(
        f"Everyone's labels on every rubric: {total:,} so far, with no variants or judges' scores."
    )
    with st.container(horizontal=True):
        for label, write, name in [
            ("Download Excel", partial(label_sheet.write_labels_xlsx, project), "labels.xlsx"),
            ("Download CSV", partial(label_sheet.write_labels_csv, project), "labels.csv"),
            (
                "Download the edit history",
                partial(label_sheet.write_edit_history, project),
                "edits.csv",
            ),
        ]:
            download_button(project, label, write, name, disabled=not total)

    st.subheader("Import", anchor=False)
    st.caption(
        "A sheet needs the columns `run_id` and `label` (1 to 5), and may have `round`, `judge`, "
        "`labeller` and `comment`. Without them, a label is yours, on this rubric, for the "
        "delivered answer. Imported labels count toward trust, but not toward corrected scores, "
        "because nothing shows that they were drawn at random."
    )
    form = Form("import labels")
    table = upload_table(form, "A sheet of labels", hints=label_sheet.HINTS)
    if table is None:
        return
    found = label_sheet.read_labels(project, table, judge.name, labeller)
    blank = f" {count(found.blank, 'row')} with no label left out." if found.blank else ""
    if not found.rows:
        st.success(f"{count(found.unchanged, 'label')} stored; nothing more to import.{blank}")
        return
    st.markdown(
        f"{found.new:,} new, {found.changed:,} changed, {found.unchanged:,} the same.{blank}"
    )
    label = f"Import {count(len(found.rows), 'label')}"
    save = partial(stored.save_labels, project, found.rows)
    form.action(label, save, on=[judge.name, labeller, found.changed], keep=True, type="primary")


def _open(answer: Answer | None) -> None:
    kept()["label being changed"] = answer


def _edit(project: Project, answer: Answer, label: Said, judge: Judge) -> None:
    labeller = label["labeller"]
    st.button(
        "Back to your labels",
        icon=":material/arrow_back:",
        type="tertiary",
        on_click=partial(_open, None),
    )
    st.markdown(f"Your label is **{label['value']}**. Choose again to change it.")
    desk = open_desk(labeller, judge.name, answer)
    desk.start_from(label["comment"])
    show_answer_to_score(project, desk, [answer], judge, labeller, label["queue"], can_skip=False)
    st.subheader("Edit history", anchor=False)
    for edit in reversed(stored.label_edits(project, answer, judge.name, labeller)):
        undone = " (undone)" if edit["undone_at"] else ""
        st.caption(f"**{edit['value'] or 'Skipped'}**{undone} · {_describe(edit)}")


def _describe(label: Said) -> str:
    parts = [format_when(label["given_at"]), QUEUES.get(label["queue"], "Imported")]
    return escape(" · ".join([*parts, *filter(None, [shorten(label["comment"], 200)])]))
