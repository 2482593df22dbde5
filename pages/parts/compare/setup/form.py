"""Setting up an eval: cases, variants, scorers, and what it will cost."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import streamlit as st

from parts.compare.setup.variants import choose_variants
from parts.compare.status import wait_for_verdict
from parts.shared.limits import choose_limits
from parts.shared.models import show_model_notice
from parts.shared.navigation import go_to, page_link
from parts.shared.scorers import choose_scorers, suggested_judges
from parts.shared.text import count, escape, show_error, show_warnings
from parts.shared.upload import FILE_TYPES, open_table
from parts.suites.add import show_mapping
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Variant, fingerprint
from redraft.evals.estimate import estimate
from redraft.evals.runner import Sitting, eval_job
from redraft.evals.setup import MOST_REPEATS, Setup, set_up
from redraft.jobs.pacing import Limits
from redraft.library.queries.suites import SuiteInfo
from redraft.library.queries.variants import propose_variant
from redraft.library.suites import available_suites
from redraft.library.uploads import keep_sheet, summarise
from redraft.library.variants import all_variants
from redraft.tables.cases.fields import CASE_HINTS
from redraft.tables.cases.sheet import CaseSheet
from redraft.tables.errors import MAX_CASES

UPLOAD, SAVED = "Upload a sheet", "Use a saved or starter suite"


def show_form(project: Project) -> None:
    suites = {suite.name: suite for suite in available_suites(project)}
    saved = {variant.name: variant for variant in all_variants(project)}

    with st.container(border=True):
        st.subheader("1. Cases", anchor=False)
        suite, sheet = _choose_cases(suites)
    if suite is None:
        st.caption(
            "Next you will write the prompts to compare, and see the cost before anything runs."
        )
        return
    with st.container(border=True):
        st.subheader("2. Variants to compare", anchor=False)
        variants = choose_variants(project, saved, suite)
    with st.container(border=True):
        st.subheader("3. Scorers", anchor=False)
        _mention_own_scorers(suite)
        judges, checks = st.query_params.get_all("judge"), st.query_params.get_all("check")
        if not judges and not checks:
            judges = suggested_judges(suite)
        # A new key takes up a new suggestion, as when the expected answers are mapped late.
        key = f"eval-new:{fingerprint([suite.name, judges, checks])}"
        chosen = choose_scorers(project, key, judges, checks, needs_model=suite.with_behaviour > 0)
    with st.container(border=True):
        st.subheader("4. Run", anchor=False)
        name, repeats, limits = _choose_settings(suite)
        if not variants:
            st.caption("Write a prompt above, or pick saved variants.")
        elif chosen is None:
            st.caption("Complete the scorers above.")
        else:
            plan = partial(
                set_up,
                project,
                scorers=chosen.scorers,
                judge_model=chosen.judge_model,
                repeats=repeats,
                limits=limits,
            )
            try:
                if _offer_to_run(plan(suite, [(variant, None) for variant in variants])):
                    _start(project, plan, suite, sheet, variants, name)
            except RedraftError as error:
                show_error(error)


def _choose_cases(suites: dict[str, SuiteInfo]) -> tuple[SuiteInfo | None, CaseSheet | None]:
    asked = st.query_params.get("suite")
    way = st.segmented_control(
        "Where the cases come from",
        [UPLOAD, SAVED],
        default=SAVED if asked in suites else UPLOAD,
        required=True,
        label_visibility="collapsed",
    )
    if way == UPLOAD:
        return _upload()
    name = st.selectbox(
        "Suite",
        list(suites),
        list(suites).index(asked) if asked in suites else 0,
        format_func=lambda name: f"{name} ({count(suites[name].size, 'case')})",
    )
    if name is not None and suites[name].description:
        st.caption(escape(suites[name].description))
    return suites.get(name), None


def _keep_upload() -> None:
    """The picker forgets its file when someone leaves to write a rubric or a variant."""
    st.session_state["eval-upload"] = st.session_state["eval-file"]


def _upload() -> tuple[SuiteInfo | None, CaseSheet | None]:
    file = st.file_uploader(
        "A sheet with one question in each row. Expected answers and other columns are optional.",
        type=FILE_TYPES,
        key="eval-file",
        on_change=_keep_upload,
    )
    if file is None and (kept := st.session_state.get("eval-upload")):
        st.caption(escape(f"Using {kept.name}, which you uploaded earlier."))
        file = kept
    if file is None:
        page_link("suites", "Or paste or type questions")
        return None, None
    key = f"eval-file:{file.file_id}"
    table = open_table(file.getvalue(), file.name, key, CASE_HINTS, MAX_CASES)
    sheet = show_mapping(table, key) if table else None
    if sheet is None:
        return None, None
    # Reading a large sheet takes seconds, so it is done again only when a choice changes.
    choices = {k: str(v) for k, v in st.session_state.items() if str(k).startswith(f"{key}:")}
    signature = fingerprint([key, choices])
    if st.session_state.get("eval-summary", ("",))[0] != signature:
        st.session_state["eval-summary"] = signature, summarise(sheet, Path(file.name).stem)
    return st.session_state["eval-summary"][1], sheet


def _mention_own_scorers(suite: SuiteInfo) -> None:
    lines = []
    if suite.with_checks:
        lines.append(f"The checks that come with {count(suite.with_checks, 'case')} are applied.")
    if suite.with_behaviour:
        cases = count(suite.with_behaviour, "case")
        lines.append(f"A judge checks the expected behaviour that comes with {cases}.")
    if lines:
        st.markdown(f":green[:material/check:] {' '.join(lines)} You can add more below.")


def _choose_settings(suite: SuiteInfo) -> tuple[str, int, Limits]:
    with st.expander("Name, repeats, speed and spend cap", type="compact"):
        left, right = st.columns(2)
        name = left.text_input("Name of this eval", placeholder=suite.name, max_chars=200)
        repeats = right.number_input(
            "Repeats", 1, MOST_REPEATS, help="Run each case several times, to even out chance."
        )
        limits = choose_limits("eval-new")
        cache = st.toggle(
            "Reuse earlier replies to the same request",
            True,
            help="They cost nothing, and are marked as cached.",
        )
    return name, repeats, Limits(**limits, cache=cache)


def _offer_to_run(setup: Setup) -> bool:
    show_model_notice(setup.plans[0].variant)
    show_warnings(setup.warnings)
    st.markdown(escape(estimate(setup).sentence))
    return st.button("Run", type="primary", icon=":material/play_arrow:")


def _start(
    project: Project,
    plan: Callable[..., Setup],
    suite: SuiteInfo,
    sheet: CaseSheet | None,
    variants: list[Variant],
    name: str,
) -> None:
    with st.spinner("Starting"):
        saved = [each if each.version else propose_variant(project, each) for each in variants]
        setup = plan(suite, [(variant, None) for variant in saved])
        if sheet is not None:
            setup = replace(setup, suite=keep_sheet(project, sheet, suite.name))
        eval_id = setup.save(name)
        eval_job(project, Sitting(eval_id)).start()
    st.session_state.pop("eval-upload", None)
    wait_for_verdict(eval_id)
    go_to("evals", eval=eval_id)
