"""How far a judge can be trusted, for showing beside a verdict that rests on it."""

import streamlit as st

from parts.shared.navigation import page_link
from parts.shared.text import escape
from redraft.review.calibration import JudgeNote

OUTSIDE_EVALS = "outside"
ICONS = {
    "trustworthy": ":green[:material/verified:]",
    "doubtful": ":red[:material/report:]",
    "too_few_labels": ":gray[:material/help:]",
    "too_few_scores": ":orange[:material/warning:]",
    "not_random": ":gray[:material/help:]",
}


def show_judge_trust(note: JudgeNote) -> None:
    with st.container(gap="xxsmall"):
        st.markdown(f"{ICONS[note.verdict]} {escape(note.plain)}")
        if note.corrected and (note.labelled or note.difference):
            (st.markdown if note.difference else st.caption)(escape(note.corrected))
        with st.container(horizontal=True, vertical_alignment="center"):
            what = "Label drafts and revisions" if note.queue == "drafts" else "Label answers"
            where = {"judge": note.judge, "eval": note.eval_id or OUTSIDE_EVALS}
            page_link("judges", what, tab="review", queue=note.queue, **where)
            if note.labelled:
                with st.popover("Why?", type="tertiary"):
                    st.markdown(escape(note.trust), width=440)
                    page_link(
                        "judges", "See the evidence", tab="trust", version=note.version, **where
                    )
