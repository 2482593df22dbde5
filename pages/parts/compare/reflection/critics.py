"""How good the critic is, and how it does against others."""

import streamlit as st

from parts.shared.navigation import open_runs
from parts.shared.text import escape, show_warnings
from parts.shared.verdicts import show_table
from redraft.comparisons.critics import Duel
from redraft.comparisons.reflection.analysis import Reflection, critic_sentences
from redraft.comparisons.tables import duel_table


def show_duels(duels: list[Duel]) -> None:
    st.subheader("Which critic is better?", anchor=False)
    for duel in duels:
        with st.container(border=True, gap="xsmall"):
            st.markdown(f"**{escape(duel.sentence)}**")
            show_table(duel_table(duel), {})
            show_warnings(duel.warnings)


def show_mistakes(reflection: Reflection) -> None:
    sentences = critic_sentences(reflection)
    if not sentences:
        return
    st.subheader("How good is the critic?", anchor=False)
    mistakes = {
        "Accepted a failing answer": reflection.accepted_failing,
        "Sent back a passing answer": reflection.sent_back_passing,
    }
    columns = st.columns(2, border=True)
    for column, (title, mistake), sentence in zip(
        columns, mistakes.items(), sentences, strict=True
    ):
        with column.container(gap="xsmall"):
            st.metric(title, "–" if mistake.rate is None else f"{mistake.rate:.0%}")
            st.caption(escape(sentence))
            if mistake.run_ids and st.button("List these runs", key=title, icon=":material/list:"):
                open_runs(mistake.run_ids, f"{title}: {reflection.variant}")
