"""Setting up an eval: cases, variants, scorers, and what it will cost."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import streamlit as st

from parts.compare.setup.links import SAVED, UPLOAD, take_up_link
from parts.compare.setup.variants import choose_variants
from parts.shared.form import Form
from parts.shared.limits import choose_limits
from parts.shared.models import show_model_notice
from parts.shared.navigation import page_link, set_address
from parts.shared.scorers import choose_scorers, suggested_judges
from parts.shared.session import remembered
from parts.shared.text import count, escape, show_error, show_warnings
from parts.shared.upload import FILE_TYPES, open_table
from parts.suites.mapping import UPLOAD_LABEL, show_mapping
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Variant
from redraft.evals.estimate import estimate
from redraft.evals.runner import Sitting, eval_job
from redraft.evals.setup import MOST_REPEATS, Setup, set_up
from redraft.jobs.pacing import Limits
from redraft.jobs.progress import Progress
from redraft.library.queries.suites import SuiteInfo
from redraft.library.queries.variants import propose_variant
from redraft.library.suites import available_suites, starters
from redraft.library.uploads import keep_sheet, summarise
from redraft.tables.cases.fields import CASE_HINTS
from redraft.tables.cases.sheet import CaseSheet
from redraft.tables.errors import MAX_CASES


def eval_form() -> Form:
    return Form("new eval")


def show_form(project: Project) -> None:
    form = eval_form()
    take_up_link(project, form)
    suites = {suite.name: suite for suite in available_suites(project)}
    with st.container(border=True):
        st.subheader("1. Cases", anchor=False)
        suite, sheet = _choose_cases(form, suites)
    if suite is None:
        st.caption(
            "Next you will write the prompts to compare, and see the cost before anything runs."
        )
        return
    with st.container(border=True):
        st.subheader("2. Variants to compare", anchor=False)
        variants = choose_variants(project, form, suite)
    with st.container(border=True):
        st.subheader("3. Scorers", anchor=False)
        _mention_own_scorers(suite)
        judges = form.notes["suggested judges"] = suggested_judges(suite)
        chosen = choose_scorers(project, form, judges, needs_model=suite.with_behaviour > 0)
    with st.container(border=True):
        st.subheader("4. Run", anchor=False)
        name, repeats, limits = _choose_settings(form, suite)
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
            start = partial(_start, project, plan, suite, sheet, variants, name)
            try:
                _offer_to_run(form, plan(suite, [(variant, None) for variant in variants]), start)
            except RedraftError as error:
                show_error(error)
    form.discard_button("Start afresh")


def _choose_cases(
    form: Form, suites: dict[str, SuiteInfo]
) -> tuple[SuiteInfo | None, CaseSheet | None]:
    if form.switch("Where the cases come from", [UPLOAD, SAVED], key="cases") == UPLOAD:
        return _upload(form, suites)
    name = form.optional_choice(
        "Suite",
        suites,
        # Not the newest, which changes whenever anyone saves one.
        next(iter(starters())),
        key="suite",
        format_func=lambda name: f"{name} ({count(suites[name].size, 'case')})",
    )
    if name is not None and suites[name].description:
        st.caption(escape(suites[name].description))
    return suites.get(name or ""), None


def _upload(form: Form, suites: dict[str, SuiteInfo]) -> tuple[SuiteInfo | None, CaseSheet | None]:
    file = form.file(UPLOAD_LABEL, type=FILE_TYPES)
    if file is None:
        page_link("suites", "Or paste or type questions")
        return None, None
    reading = form.part(file.file_id)
    table = open_table(reading, file.getvalue(), file.name, CASE_HINTS, MAX_CASES)
    if not (mapped := show_mapping(reading, table) if table else None):
        return None, None
    sheet, signature = mapped
    suite = remembered("sheet's summary", signature, lambda: summarise(sheet, Path(file.name).stem))
    version = "the next version of " * (suite.name in suites)
    st.caption(escape(f"When you run, these cases are kept as {version}the suite {suite.name}."))
    return suite, sheet


def _mention_own_scorers(suite: SuiteInfo) -> None:
    lines = []
    if suite.with_checks:
        lines.append(f"The checks that come with {count(suite.with_checks, 'case')} are applied.")
    if suite.with_behaviour:
        cases = count(suite.with_behaviour, "case")
        lines.append(f"A judge checks the expected behaviour that comes with {cases}.")
    if lines:
        st.markdown(f":green[:material/check:] {' '.join(lines)} You can add more below.")


def _choose_settings(form: Form, suite: SuiteInfo) -> tuple[str, int, Limits]:
    in_use = any(map(form.entered, ("name", "repeats", "max_spend")))
    with st.expander("Name, repeats, speed and spend cap", in_use, type="compact"):
        left, right = st.columns(2)
        with left:
            name = form.text("Name of this eval", key="name", placeholder=suite.name, max_chars=200)
        with right:
            why = "Run each case several times, to even out chance."
            repeats = form.number("Repeats", 1, key="repeats", least=1, most=MOST_REPEATS, help=why)
        limits = choose_limits(form)
        why = "They cost nothing, and are marked as cached."
        cache = form.check("Reuse earlier replies to the same request", True, key="cache", help=why)
    return name, repeats, Limits(**limits, cache=cache)


def _offer_to_run(form: Form, setup: Setup, start: Callable[[], str]) -> None:
    show_model_notice(setup.plans[0].variant)
    show_warnings(setup.warnings)
    st.markdown(escape(estimate(setup).sentence))
    saved = [
        (each.variant.name, each.variant.version) for each in setup.plans if each.variant.version
    ]
    form.action(
        "Run",
        start,
        on=[setup.suite.name, setup.suite.version, saved],
        then=lambda eval_id: set_address(eval=eval_id),
        progress=Progress("Starting"),
        type="primary",
        icon=":material/play_arrow:",
    )


def _start(
    project: Project,
    plan: Callable[..., Setup],
    suite: SuiteInfo,
    sheet: CaseSheet | None,
    variants: list[Variant],
    name: str,
) -> str:
    saved = [each if each.version else propose_variant(project, each) for each in variants]
    setup = plan(suite, [(variant, None) for variant in saved])
    if sheet is not None:
        setup = replace(setup, suite=keep_sheet(project, sheet, suite.name))
    eval_id = setup.save(name)
    eval_job(project, Sitting(eval_id)).start()
    return eval_id
