"""The three answers that Insights and its review open with."""

import streamlit as st

from parts.shared.text import escape
from parts.shared.verdicts import ICONS
from redraft.insights.overview import Overview


def show_answers(found: Overview) -> None:
    with st.container(border=True, key="rd-answer-overview"):
        for question, sentence, basis, verdict in found.answers:
            with st.container(gap="xxsmall"):
                st.markdown(f"{ICONS[verdict]} **{question}** {escape(sentence)}")
                if basis:
                    st.caption(escape(basis))
