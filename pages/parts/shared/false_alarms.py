"""The issues that people dismissed, as a rate for each kind."""

import streamlit as st

from parts.shared.verdicts import show_table
from redraft.core.project import Project
from redraft.review.false_alarms import NOT_A_SAMPLE, false_alarm_table
from redraft.runs.selection import Selection


def show_false_alarms(project: Project, wanted: Selection) -> None:
    table = false_alarm_table(project, wanted)
    if table[1]:
        with st.container(gap="xsmall"):
            st.markdown("**The critic's false alarms, by those who overruled it**")
            show_table(table)
            st.caption(NOT_A_SAMPLE)
