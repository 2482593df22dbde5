"""One run, the same on every screen: the answer first, then how it was reached."""

import streamlit as st

from parts.shared.attachments import show_attached
from parts.shared.navigation import page_link, run_url
from parts.shared.run.details import show_details
from parts.shared.run.downloads import hand_on
from parts.shared.run.evidence import show_charts, show_cited
from parts.shared.run.feedback import outcome_badges, show_feedback_buttons, show_thread
from parts.shared.run.findings import show_findings, show_tool_calls
from parts.shared.run.live import show_live, wait_for_end
from parts.shared.run.rounds import show_rounds, show_strip
from parts.shared.run.steering import Steering
from parts.shared.run.strategies import show_strategy
from parts.shared.save_case import save_as_case
from parts.shared.session import current_project
from parts.shared.text import (
    count,
    escape,
    format_cost,
    format_seconds,
    format_when,
    show_error,
    show_plain,
    show_text,
    stop_badge,
    violation_badge,
)
from redraft.core.project import Project
from redraft.core.records import Run
from redraft.core.wording import outcome_sentence, source_label, violation_sentence
from redraft.runs.attachments.evidence import anchors, attached_to, cited_pages
from redraft.runs.live import find_run
from redraft.runs.queries.feedback import load_feedback
from redraft.runs.queries.log import steered_from
from redraft.tools.urls import marked_answer

__all__ = ["show_answer", "show_question", "show_rounds", "show_run", "show_workings"]

_LONG_ANSWER = 1200


def show_run(project: Project, run: Run, key: str = "") -> None:
    """`key` tells two views of the same run on one screen apart."""
    show_question(run)
    if run.stop_reason is None and (live := find_run(project, run.run_id)) and not live.done:
        show_live(live)
        return
    show_answer(project, run, key)
    show_workings(project, run, key)


def show_question(run: Run, *, turns: bool = True) -> None:
    version = f" v{run.variant.version}" if run.variant.version else ""
    facts = [
        format_when(run.started_at),
        f"{run.variant.name}{version}",
        run.model,
        source_label(run.source) if run.source != "ask" else None,
        f"case {run.case.id}" if run.eval_id else None,
        f"user {run.user_id}" if run.user_id else None,
    ]
    with st.container(gap="xxsmall"):
        st.caption(escape(" · ".join(filter(None, facts))))
        with st.container(height=220 if len(run.question) > 1500 else "content", border=False):
            show_plain(run.question, style="question")
    files = attached_to(current_project(), run.case)
    show_attached(files)
    for gone in {each.name for each in run.case.attachments} - {each.name for each in files}:
        st.caption(escape(f"{gone} was attached, and is no longer in this project."))
    given = [
        ("System prompt", run.variant.system),
        ("Instructions", run.case.instructions),
        ("Context", run.case.context),
        *((f"Earlier turn: {turn.role}", turn.content) for turn in run.case.turns if turns),
        *((name, value) for name, value in run.case.vars.items() if run.case.input),
        ("Expected answer (not shown to the author or critic)", run.case.expected),
        ("Expected behaviour (not shown to the author or critic)", run.case.expected_behaviour),
    ]
    if given := [(title, text) for title, text in given if text]:
        with st.expander("What came with the question", type="compact"):
            for title, text in given:
                with st.container(gap="xxsmall"):
                    st.caption(escape(title))
                    show_plain(text or "")


def show_answer(project: Project, run: Run, key: str = "") -> None:
    key += run.run_id
    with st.container(border=True, key=f"rd-answer-{key}"):
        with st.container(horizontal=True, vertical_alignment="center"):
            title = "No answer" if run.answer is None and run.stop_reason else "Answer"
            badges = stop_badge(run.stop_reason) + " :violet-badge[Steered]" * bool(
                run.steered_from
            )
            badges += f" {violation_badge(run.fallback is not None)}" * bool(run.violations)
            st.markdown(f"**{title}** &nbsp; {badges}", width="stretch")
            st.caption(escape(_effort(run)), width="content")
        reviewed = len(run.answers) > 1 and any(each.critique for each in run.answers)
        if reviewed:
            show_strip(run, key)
        if run.violations:
            st.error(escape(violation_sentence(run)), icon=":material/block:")
        if run.fallback is not None:
            show_text(run.fallback)
        elif delivered := run.delivered:
            # It scrolls within its box, so that the critiques stay in sight.
            long = reviewed and len(run.answer or "") > _LONG_ANSWER
            cited = cited_pages(project, run, key)
            with st.container(height=300 if long else "content", border=False):
                show_text(marked_answer(run), cited=anchors(cited))
            show_charts(run, key)
            show_cited(cited)
            show_findings(run, delivered, f"answer-{key}", tools=not _has_story(run))
        if run.stop_reason == "error":
            show_error(outcome_sentence(run))
            page_link("settings", "Check the model and endpoint in Settings")
        elif run.stop_reason == "critic_failed":
            st.warning(escape(outcome_sentence(run)), icon=":material/warning:")
        else:
            st.caption(escape(outcome_sentence(run)))
        _show_links(project, run)
        if run.stop_reason:
            _show_actions(project, run, key)
        else:
            wait_for_end(project, run.run_id)


def show_workings(project: Project, run: Run, key: str = "") -> None:
    has_own_view = show_strategy(project, run, key)
    key += run.run_id
    steer_in = project if run.stop_reason else None
    if has_own_view and _has_story(run) and not any(each.critique for each in run.rounds):
        with st.expander(f"{count(len(run.answers), 'candidate answer')} in full"):
            show_rounds(run, key, steer_in)
    elif _has_story(run):
        st.subheader("How it got there", anchor=False)
        show_rounds(run, key, steer_in)
    elif not run.rounds:
        show_tool_calls(run.case, run.calls, key)
    elif steer_in and (steering := Steering.offered(project, run, run.rounds[0], key)):
        steering.show_actions()
    show_details(run, key)


def _show_links(project: Project, run: Run) -> None:
    links = []
    if run.steered_from:
        who = escape(run.details.get("steered_by", "A person"))
        links.append(f"{who} steered this from [another run]({run_url(run.steered_from)}).")
    if made := steered_from(project, run.run_id):
        listed = ", ".join(f"[run {at}]({run_url(each)})" for at, each in enumerate(made, 1))
        links.append(f"Steered by people into: {listed}.")
    if links:
        st.caption(" ".join(links))


def _show_actions(project: Project, run: Run, key: str) -> None:
    thread = load_feedback(project, run.run_id)["thread"]
    with st.container(horizontal=True, vertical_alignment="center"):
        if run.answer is not None:
            show_feedback_buttons(project, run.run_id, thread, key)
        st.space("stretch")
        save_as_case(project, run, key)
        hand_on(project, run, key)
    if badges := outcome_badges(project, run.run_id):
        st.markdown(" ".join(badges))
    show_thread(project, thread)


def _effort(run: Run) -> str:
    revisions = sum(each.kind == "revision" for each in run.rounds)
    facts = [
        count(revisions, "revision") if revisions else None,
        None if run.seconds is None else format_seconds(run.seconds),
        f"cost {format_cost(run.cost)}" if run.calls else None,
    ]
    return " · ".join(filter(None, facts))


def _has_story(run: Run) -> bool:
    """Whether the rounds say anything that the answer alone does not."""
    return len(run.rounds) > (run.delivered is not None) or any(r.critique for r in run.rounds)
