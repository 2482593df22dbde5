"""Writing a rubric, and trying it on an answer before it is saved."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import streamlit as st

from parts.shared.form import Form
from parts.shared.models import model_picker, show_model_notice
from parts.shared.navigation import set_address
from parts.shared.text import escape, show_plain
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Case
from redraft.jobs.background import run_sync
from redraft.jobs.progress import Progress
from redraft.library.queries.judges import save_judge
from redraft.models.choice import preview
from redraft.models.destinations import sent_to
from redraft.runs.scoring import try_judge
from redraft.scorers.judges.rubric import Judge

_BLANK = Judge(name="new", rubric="new")


def show_form(project: Project, saved: Judge | None) -> None:
    form = Form("judge", saved and saved.name, saved=bool(saved))
    with st.container(border=True):
        fields = _ask(form, saved)
        with st.container(horizontal=True, vertical_alignment="center"):
            form.action(
                "Save", type="primary", **judge_saving(project, lambda: _judge(fields), saved)
            )
            form.discard_button()
    trial = Form("trial of", saved and saved.name)
    with st.expander("Try it on an answer", trial.edited):
        _show_trial(project, fields, trial)


def _ask(form: Form, saved: Judge | None) -> dict[str, Any]:
    start = saved or _BLANK
    fields: dict[str, Any] = {}
    fields["name"] = (
        saved.name if saved else form.text("Name", max_chars=100, placeholder="tone", width=320)
    )
    fields["rubric"] = form.area(
        "What should it look for?",
        saved.rubric if saved else "",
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
                anchors[score] = form.text(
                    f"Score {score}",
                    saved.anchors[score - 1] if saved else "",
                    placeholder=_BLANK.anchors[score - 1],
                    label_visibility="collapsed",
                )
    fields["anchors"] = tuple(anchors[score] for score in range(1, 6))
    left, right = st.columns(2, gap="medium")
    with left:
        fields["pass_mark"] = form.switch(
            "Lowest score that passes",
            [2, 3, 4, 5],
            start.pass_mark,
            label_visibility="visible",
        )
        fields["model"] = model_picker(form, "Model", start.model, role="judge")
    with right:
        st.caption("It always sees the question, context, instructions and earlier turns.")
        fields["sees_expected"] = form.check(
            "Also show it the expected answer",
            start.sees_expected,
            help="A case without one is then unscored.",
        )
        fields["sees_sources"] = form.check(
            "Also show it the system prompt and tool results",
            start.sees_sources,
            help="For checking facts. A run with no source at all is then unscored.",
        )
    return fields


def _judge(fields: dict[str, Any]) -> Judge:
    if not fields["name"].strip():
        raise RedraftError("Give the judge a name.")
    if not fields["rubric"].strip():
        raise RedraftError("Say what the judge should look for.")
    return Judge(**fields)


def judge_saving(project: Project, make: Callable[[], Judge], seen: Judge | None) -> dict[str, Any]:
    """An action's arguments, to save a judge over the edit that was shown, if any was."""
    edit = seen.edit if seen else 0

    def message(saved: Judge) -> str:
        if saved.edit == edit:
            return "Nothing changed."
        earlier = " Earlier scores keep the rubric that gave them."
        return f"Saved as edit {saved.edit}.{earlier}" if seen else "Saved."

    return {
        "do": lambda: save_judge(project, make(), after=edit),
        "on": edit,
        "done": message,
        "then": lambda saved: set_address(judge=saved.name),
    }


def _show_trial(project: Project, fields: dict[str, Any], form: Form) -> None:
    left, right = st.columns(2)
    with left:
        case = Case(input=(question := form.area("Question")))
        if fields["sees_sources"]:
            case.context = form.area("Context")
    with right:
        answer = form.area("Answer")
        if fields["sees_expected"]:
            case.expected = form.area("Expected answer")
    if not fields["model"]:
        show_model_notice(role="judge")
    with suppress(RedraftError):  # The picker, or the notice, says what is wrong.
        st.caption(escape(sent_to([("judge", preview("judge", fields["model"]))])))
    tried = repr([fields, case, answer])

    def try_it() -> None:
        if not (question.strip() and answer.strip()):
            raise RedraftError("Write a question and an answer to try it on.")
        judge = _judge(fields | {"name": fields["name"].strip() or "trial"})
        form.notes["score"] = tried, run_sync(try_judge(project, judge, case, answer))

    form.action("Score this answer", try_it, keep=True, progress=Progress("Asking the judge"))
    scored, score = form.notes.get("score", (None, None))
    if scored != tried:
        return
    if score.value is None:
        st.warning(escape(f"Unscored. {score.reason}"), icon=":material/help:")
        return
    verdict = ":green-badge[Passed]" if score.passed else ":red-badge[Failed]"
    st.markdown(f"**{score.value:g} of 5** &nbsp; {verdict}")
    show_plain(score.reason)
