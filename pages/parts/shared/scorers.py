"""Picking judges and checks, for a new eval or for stored answers."""

from collections.abc import Sequence
from typing import NamedTuple

import streamlit as st

from parts.shared.form import Form
from parts.shared.models import model_picker
from parts.shared.navigation import page_link
from parts.shared.text import escape, shorten, show_error
from redraft.comparisons.traffic.study import usable_scorers
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.library.queries.judges import list_judges
from redraft.library.queries.suites import SuiteInfo
from redraft.runs.scoring import resolve_scorers
from redraft.runs.selection import Selection
from redraft.scorers.checks import CHECKS, Check, parse_check
from redraft.scorers.judges.rubric import EXPECTED_BEHAVIOUR
from redraft.scorers.scoring import Scorer

_MODEL, _MORE = "The judges' model", "More checks, one on each line"
_NO_ARGUMENT = ("json", "contains_json")


class Chosen(NamedTuple):
    scorers: list[Scorer]
    judge_model: str | None


def suggested_judges(suite: SuiteInfo) -> list[str]:
    if suite.with_checks + suite.with_behaviour >= suite.size:
        return []
    return ["helpfulness" if suite.without_expected else "correctness"]


def judges_in_use(project: Project, wanted: Selection) -> list[str]:
    """The judge that has scored most of these runs, or else one that needs no expected answer."""
    used = [each.name for each in usable_scorers(project, wanted).values() if each.kind == "judge"]
    return used[:1] or ["helpfulness"]


def fill_scorers(
    form: Form, judges: Sequence[str], specs: Sequence[str], model: str | None = None
) -> None:
    """Set the fields of `choose_scorers`."""
    first: dict[str, str] = {}
    others = []
    for spec in specs:
        kind, _, argument = spec.partition(":")
        if kind in CHECKS and kind not in first and not (argument and kind in _NO_ARGUMENT):
            first[kind] = argument
            form.put(f"check:{kind}", argument)
        else:
            others.append(spec)
    form.put("judges", list(judges))
    form.put("checks", list(first))
    form.put(_MORE, "\n".join(others))
    form.put(_MODEL, model)


def choose_scorers(
    project: Project, form: Form, judges: Sequence[str] = (), *, needs_model: bool = False
) -> Chosen | None:
    """None while something is wrong with the choice, which is then shown in place."""
    known = {
        judge.name: judge for judge in list_judges(project) if judge.name != EXPECTED_BEHAVIOUR
    }
    left, right = st.columns(2, gap="medium")
    with left:
        names = form.several(
            "Judges: a model scores each answer from 1 to 5",
            known,
            judges,
            key="judges",
            placeholder="None",
        )
        for name in names:
            judge = known[name]
            first_sentence = judge.rubric.partition("? ")
            rubric = escape(shorten("".join(first_sentence[:2]), 160))
            st.caption(f"**{escape(name)}**: {rubric} Passes at {judge.pass_mark} or more.")
        model = None
        if names or needs_model:
            model = model_picker(form, _MODEL, role="judge")
        page_link("judges", "Write a rubric of your own", new=1)
    with right:
        kinds = form.several(
            "Checks: rules that are exact and free",
            CHECKS,
            key="checks",
            format_func=lambda kind: CHECKS[kind].title,
            placeholder="None",
        )
        checks = [_choose_check(form, kind) for kind in kinds]
        if form.entered(_MORE):
            checks += map(_parsed, filter(str.strip, form.area(_MORE).splitlines()))
    if None in checks:
        return None
    try:
        return Chosen(resolve_scorers(project, filter(None, checks), names, model), model)
    except RedraftError as error:
        show_error(error)
        return None


def _choose_check(form: Form, name: str) -> Check | None:
    kind = CHECKS[name]
    if name in _NO_ARGUMENT:
        st.caption(f"**{kind.title}**: {escape(kind.help)}")
        return parse_check(name)
    argument = form.text(
        f"**{kind.title}**: {escape(kind.help)}",
        key=f"check:{name}",
        placeholder=f"For example: {kind.example}" if kind.example else "Optional",
    ).strip()
    if kind.example and not argument:
        return None
    return _parsed(f"{name}:{argument}" if argument else name)


def _parsed(spec: str) -> Check | None:
    try:
        return parse_check(spec.strip())
    except RedraftError as error:
        show_error(error)
        return None
