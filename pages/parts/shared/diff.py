"""A word-level diff of two answers or prompts."""

import streamlit as st

from redraft.render.diffs import diff_html


def show_diff(before: str, after: str) -> None:
    """Removed words are struck out and added ones tinted."""
    if before == after:
        st.caption("No change.")
    st.html(f'<div class="rd-plain rd-diff" dir="auto">{diff_html(before, after)}</div>')
