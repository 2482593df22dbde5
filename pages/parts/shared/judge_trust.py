"""How far a judge can be trusted, for showing beside a verdict that rests on it."""

from functools import partial

import streamlit as st

from parts.shared.navigation import page_link
from parts.shared.text import escape
from redraft.review.calibration import JudgeNote

ICONS = {
    "trustworthy": ":green[:material/verified:]",
    "doubtful": ":red[:material/report:]",
    "too_few_labels": ":gray[:material/help:]",
    "too_few_scores": ":orange[:material/warning:]",
    "not_random": ":gray[:material/help:]",
}


def show_judge_trust(note: JudgeNote) -> None:
    trust = f"{ICONS[note.verdict]} {escape(note.trust)}"
    what = "Label drafts and revisions" if note.queue == "drafts" else "Label answers"
    label = partial(
        page_link, "review", what, judge=note.judge, eval=note.eval_id, queue=note.queue
    )
    if not note.labelled and not note.difference:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(trust, width="content")
            label()
        return
    with st.container(gap="xxsmall"):
        st.markdown(trust)
        if note.corrected:
            (st.markdown if note.difference else st.caption)(escape(note.corrected))
        with st.container(horizontal=True):
            label()
            page_link("trust", "See the evidence", judge=note.judge, version=note.version)
