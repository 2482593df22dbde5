"""Writing a rubric, and trying it on an answer before it is saved."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import streamlit as st

from parts.shared.models import model_picker, show_model_notice
from parts.shared.navigation import go_to
from parts.shared.text import escape, show_error, show_plain
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Case
from redraft.jobs.background import run_sync
from redraft.library.queries.judges import save_judge
from redraft.models.choice import preview
from redraft.models.destinations import sent_to
from redraft.runs.scoring import try_judge
from redraft.scorers.judges.rubric import Judge

_BLANK = Judge(name="new", rubric="new")


def show_form(project: Project, saved: Judge | None, judges: Mapping[str, Judge]) -> None:
    key = f"judge:{saved.name}:{saved.edit}" if saved else "judge-new"
    with st.container(border=True):
        fields = _ask(saved, key)
        if st.button("Save", type="primary"):
            try:
                save_and_open(project, _judge(fields), saved, judges)
            except RedraftError as error:
                show_error(error)
    with st.expander("Try it on an answer"):
        _show_trial(project, fields, key)


def _ask(saved: Judge | None, key: str) -> dict[str, Any]:
    start = saved or _BLANK
    fields: dict[str, Any] = {}
    fields["name"] = (
        saved.name
        if saved
        else st.text_input("Name", key=f"{key}:name", max_chars=100, placeholder="tone", width=320)
    )
    fields["rubric"] = st.text_area(
        "What should it look for?",
        saved.rubric if saved else "",
        key=f"{key}:rubric",
        max_chars=20_000,
        placeholder="Is the reply warm and polite, without blaming the customer?",
        help="Ask about one quality. For two qualities, write two judges.",
    )
    with st.container(gap="xsmall"):
        st.caption("What each score means. Concrete descriptions make a judge more consistent.")
        anchors = {}
        for score in range(5, 0, -1):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.markdown(f"**{score}**", width=16)
                anchors[score] = st.text_input(
                    f"Score {score}",
                    saved.anchors[score - 1] if saved else "",
                    key=f"{key}:{score}",
                    placeholder=_BLANK.anchors[score - 1],
                    label_visibility="collapsed",
                )
    fields["anchors"] = tuple(anchors[score] for score in range(1, 6))
    left, right = st.columns(2, gap="medium")
    with left:
        fields["pass_mark"] = st.segmented_control(
            "Lowest score that passes",
            [2, 3, 4, 5],
            default=start.pass_mark,
            required=True,
            key=f"{key}:pass",
        )
        fields["model"] = model_picker("Model", start.model, key=f"{key}:model", role="judge")
    with right:
        st.caption("It always sees the question, context, instructions and earlier turns.")
        fields["sees_expected"] = st.checkbox(
            "Also show it the expected answer",
            start.sees_expected,
            key=f"{key}:expected",
            help="A case without one is then unscored.",
        )
        fields["sees_sources"] = st.checkbox(
            "Also show it the system prompt and tool results",
            start.sees_sources,
            key=f"{key}:sources",
            help="For checking facts. A run with no source at all is then unscored.",
        )
    return fields


def _judge(fields: dict[str, Any]) -> Judge:
    if not fields["name"].strip():
        raise RedraftError("Give the judge a name.")
    if not fields["rubric"].strip():
        raise RedraftError("Say what the judge should look for.")
    return Judge(**fields)


def save_and_open(
    project: Project, judge: Judge, before: Judge | None, judges: Mapping[str, Judge]
) -> None:
    if before is None and judge.name in judges:
        raise RedraftError(f'There is already a judge called "{judge.name}". Choose another name.')
    after = save_judge(project, judge)
    if before is None:
        message = "Saved."
    elif after.edit == before.edit:
        message = "Nothing changed."
    else:
        message = f"Saved as edit {after.edit}. Earlier scores keep the rubric that gave them."
    st.session_state["judge-saved"] = message
    go_to("judges", judge=after.name)


def _show_trial(project: Project, fields: dict[str, Any], key: str) -> None:
    left, right = st.columns(2)
    question = left.text_area("Question", key=f"{key}:question")
    answer = right.text_area("Answer", key=f"{key}:answer")
    case = Case(input=question)
    if fields["sees_sources"]:
        case.context = left.text_area("Context", key=f"{key}:context")
    if fields["sees_expected"]:
        case.expected = right.text_area("Expected answer", key=f"{key}:wanted")
    if not fields["model"]:
        show_model_notice(role="judge")
    with suppress(RedraftError):  # The picker, or the notice, says what is wrong.
        st.caption(escape(sent_to([("judge", preview("judge", fields["model"]))])))
    if not st.button("Score this answer"):
        return
    try:
        if not (question.strip() and answer.strip()):
            raise RedraftError("Write a question and an answer to try it on.")
        judge = _judge(fields | {"name": fields["name"].strip() or "trial"})
        with st.spinner("Asking the judge", show_time=True):
            score = run_sync(try_judge(project, judge, case, answer))
    except RedraftError as error:
        show_error(error)
        return
    if score.value is None:
        st.warning(escape(f"Unscored. {score.reason}"), icon=":material/help:")
        return
    verdict = ":green-badge[Passed]" if score.passed else ":red-badge[Failed]"
    st.markdown(f"**{score.value:g} of 5** &nbsp; {verdict}")
    show_plain(score.reason)
