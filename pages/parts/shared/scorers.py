"""Picking judges and checks, for a new eval or for stored answers."""

from collections.abc import Sequence
from typing import NamedTuple

import streamlit as st

from parts.shared.models import model_picker
from parts.shared.navigation import page_link
from parts.shared.text import escape, shorten, show_error
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.library.queries.judges import list_judges
from redraft.library.queries.suites import SuiteInfo
from redraft.runs.scoring import resolve_scorers
from redraft.scorers.checks import CHECKS, Check, parse_check
from redraft.scorers.judges.rubric import EXPECTED_BEHAVIOUR
from redraft.scorers.scoring import Scorer

_NO_ARGUMENT = ("json", "contains_json")


class Chosen(NamedTuple):
    scorers: list[Scorer]
    judge_model: str | None


def suggested_judges(suite: SuiteInfo) -> list[str]:
    if suite.with_checks + suite.with_behaviour >= suite.size:
        return []
    return ["helpfulness" if suite.without_expected else "correctness"]


def choose_scorers(
    project: Project,
    key: str,
    judges: Sequence[str] = (),
    specs: Sequence[str] = (),
    *,
    needs_model: bool = False,
) -> Chosen | None:
    """None while something is wrong with the choice, which is then shown in place."""
    known = {
        judge.name: judge for judge in list_judges(project) if judge.name != EXPECTED_BEHAVIOUR
    }
    left, right = st.columns(2, gap="medium")
    with left:
        names = st.multiselect(
            "Judges: a model scores each answer from 1 to 5",
            list(known),
            [name for name in judges if name in known],
            key=f"{key}:judges",
            placeholder="None",
        )
        for name in names:
            judge = known[name]
            first_sentence = judge.rubric.partition("? ")
            rubric = escape(shorten("".join(first_sentence[:2]), 160))
            st.caption(f"**{escape(name)}**: {rubric} Passes at {judge.pass_mark} or more.")
        model = None
        if names or needs_model:
            model = model_picker("The judges' model", key=f"{key}:model", role="judge")
        page_link("judges", "Write a rubric of your own", new=1)
    with right:
        arguments = {kind: text for kind, _, text in (spec.partition(":") for spec in specs)}
        kinds = st.multiselect(
            "Checks: rules that are exact and free",
            list(CHECKS),
            [kind for kind in arguments if kind in CHECKS],
            key=f"{key}:checks",
            format_func=lambda kind: CHECKS[kind].title,
            placeholder="None",
        )
        checks = [_choose_check(kind, arguments.get(kind, ""), f"{key}:{kind}") for kind in kinds]
    if None in checks:
        return None
    try:
        return Chosen(resolve_scorers(project, filter(None, checks), names, model), model)
    except RedraftError as error:
        show_error(error)
        return None


def _choose_check(name: str, given: str, key: str) -> Check | None:
    kind = CHECKS[name]
    if name in _NO_ARGUMENT:
        st.caption(f"**{kind.title}**: {escape(kind.help)}")
        return parse_check(name)
    argument = st.text_input(
        f"**{kind.title}**: {escape(kind.help)}",
        given,
        key=key,
        placeholder=f"For example: {kind.example}" if kind.example else "Optional",
    ).strip()
    if kind.example and not argument:
        return None
    try:
        return parse_check(f"{name}:{argument}" if argument else name)
    except RedraftError as error:
        show_error(error)
        return None
