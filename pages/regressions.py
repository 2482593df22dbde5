import streamlit as st

from parts.log.inbox import (
    REASONS,
    show_dismiss_all,
    show_item,
    show_next_steps,
    show_restore,
    show_undo,
)
from parts.shared.navigation import empty_state, page_header, page_offset, pager
from redraft.core.project import Project
from redraft.insights.queries.regressions import load_inbox
from redraft.runs.queries.records import load_runs

PAGE_SIZE = 10

page_header("Regression inbox", "Answers that went wrong in real use. Save each as a test case.")

project = Project.default()
reason = st.session_state.get("inbox-reason")
inbox = load_inbox(project, reason, PAGE_SIZE, page_offset(f"inbox-page-{reason}", PAGE_SIZE))
counts = inbox.counts
if reason and reason not in counts:  # Its last item has just been dealt with.
    st.session_state["inbox-reason"] = None
    st.rerun()
show_next_steps(project)
show_undo(project)
if not counts:
    empty_state(
        "Nothing is waiting",
        "A thumbs-down, an error, a failed score or a poor outcome lands here by itself, from "
        "Ask, the command line or live traffic. Runs inside evals don't.",
        page="ask",
        label="Ask a question and rate the answer",
    )
else:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.pills(
            "Show only",
            [each for each in REASONS if each in counts],
            format_func=lambda each: f"{REASONS[each].title} ({counts[each]:,})",
            label_visibility="collapsed",
            key="inbox-reason",
        )
        total = counts[reason] if reason else sum(counts.values())
        st.space("stretch")
        show_dismiss_all(project, reason, total)
    cards = st.container()
    pager(total, key=f"inbox-page-{reason}", page_size=PAGE_SIZE)
    items = {item.run_id: item for item in inbox.items}
    with cards:
        for run in load_runs(project, items, with_calls=False):
            show_item(project, items[run.run_id], run)
show_restore(project)
