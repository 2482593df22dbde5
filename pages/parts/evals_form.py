"""Setting up an eval: cases, variants, scorers, and what it will cost."""

from dataclasses import replace
from pathlib import Path

import streamlit as st

from parts.evals_scorers import choose_scorers, suggested_judges
from parts.models import show_model_notice
from parts.navigation import go_to, page_link
from parts.suites_add import show_mapping
from parts.text import count, escape, shorten, show_error
from parts.upload import FILE_TYPES, open_table
from redraft import history
from redraft.evals.estimate import estimate
from redraft.evals.pacing import DEFAULT_CONCURRENCY, MOST_CONCURRENCY, Limits
from redraft.evals.runner import Sitting, start_eval
from redraft.evals.setup import MOST_REPEATS, Setup, set_up
from redraft.evals.suites import available_suites, starters
from redraft.evals.uploads import keep_sheet, summarise
from redraft.history.suites import SuiteInfo
from redraft.history.variants import save_variant
from redraft.records import RedraftError, Variant, fingerprint
from redraft.runs.variants import all_variants, make_variant, resolve_variant
from redraft.tables.cases import CaseSheet
from redraft.tables.errors import MAX_CASES
from redraft.tables.fields import CASE_HINTS

UPLOAD, SAVED = "Upload a sheet", "Use a saved or starter suite"
_FIRST_VARIANTS = ["direct", "reflect"]


def show_form() -> None:
    with history.read():
        suites = {suite.name: suite for suite in available_suites()}
        saved = {variant.name: variant for variant in all_variants()}

    with st.container(border=True):
        st.subheader("1. Cases", anchor=False)
        suite, sheet = _choose_cases(suites)
    if suite is None:
        st.caption(
            "Next you will pick variants and scorers, and see the cost before anything runs."
        )
        return
    with st.container(border=True):
        st.subheader("2. Variants", anchor=False)
        variants = _choose_variants(saved, suite)
    with st.container(border=True):
        st.subheader("3. Scorers", anchor=False)
        _mention_own_scorers(suite)
        judges, checks = st.query_params.get_all("judge"), st.query_params.get_all("check")
        if not judges and not checks:
            judges = suggested_judges(suite)
        # A new key takes up a new suggestion, as when the expected answers are mapped late.
        key = f"eval-new:{fingerprint([suite.name, judges, checks])}"
        chosen = choose_scorers(key, judges, checks, needs_model=suite.with_behaviour > 0)
    with st.container(border=True):
        st.subheader("4. Run", anchor=False)
        name, repeats, limits = _choose_settings(suite)
        if not variants:
            st.caption("Pick at least one variant.")
        elif chosen is None:
            st.caption("Complete the scorers above.")
        else:
            try:
                setup = set_up(
                    suite,
                    [(variant, None) for variant in variants],
                    chosen.scorers,
                    judge_model=chosen.judge_model,
                    repeats=repeats,
                    limits=limits,
                )
            except RedraftError as error:
                show_error(error)
            else:
                _offer_to_run(setup, sheet, name)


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


def _choose_variants(saved: dict[str, Variant], suite: SuiteInfo) -> list[Variant]:
    options = _variant_options(saved)
    starter = starters().get(suite.name)
    wanted = st.query_params.get_all("variant") or (
        starter.variants if starter else _FIRST_VARIANTS
    )
    key = f"eval-variants:{fingerprint(wanted)}"
    if key not in st.session_state:
        latest = {f"{name}@{variant.version}": name for name, variant in saved.items()}
        wanted = [latest.get(name, name) for name in wanted]
        st.session_state[key] = [name for name in dict.fromkeys(wanted) if name in options]
    names = st.multiselect(
        "Each variant answers every case. Pick two or more to compare them.",
        list(options),
        key=key,
        format_func=options.__getitem__,
        persist_state="session",
    )
    with history.read():
        variants = [resolve_variant(name) for name in names]
    lines = [
        f"**{escape(options[n])}**: {escape(_about(v))}"
        for n, v in zip(names, variants, strict=True)
    ]
    if lines:
        st.caption("  \n".join(lines))
    with st.container(horizontal=True, vertical_alignment="center"):
        _offer_new_prompt(key, saved)
        page_link("variants", "Models, tools and strategies are set under Variants")
    return variants


def _variant_options(saved: dict[str, Variant]) -> dict[str, str]:
    """Labels by reference: the latest versions, and then the earlier ones."""
    earlier = {
        f"{name}@{version}": f"{name} (earlier version {version})"
        for name, variant in saved.items()
        for version in range((variant.version or 1) - 1, 0, -1)
    }
    return {name: name for name in saved} | earlier


def _about(variant: Variant) -> str:
    return shorten(variant.description or variant.system or variant.strategy, 140)


def _offer_new_prompt(key: str, saved: dict[str, Variant]) -> None:
    state = st.session_state
    # A new key closes and empties the form once it has been used.
    form = f"eval-prompt:{len(saved)}"

    def add() -> None:
        name = state[f"{form}:name"].strip()
        fields = {"name": name, "system": state[f"{form}:system"].strip()}
        fields["strategy"] = "reflect" if state[f"{form}:reflect"] else "direct"
        try:
            if not name or name in saved:
                raise RedraftError("Give it a name that no other variant has.")
            save_variant(make_variant(fields))
        except RedraftError as error:
            state["eval-prompt-error"] = str(error)
        else:
            state[key] = [*state[key], name]

    popover = st.popover("Write a new prompt", icon=":material/edit:", key=f"{form}:popover")
    with popover, st.form(form, border=False, width=460):
        st.text_input("Name", key=f"{form}:name", max_chars=200, placeholder="friendly")
        st.text_area("System prompt", key=f"{form}:system", height=140)
        st.checkbox("Have a critic review and revise each answer", key=f"{form}:reflect")
        if error := state.pop("eval-prompt-error", None):
            show_error(error)
        st.form_submit_button("Add this variant", on_click=add)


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
        left, middle, right = st.columns(3)
        concurrency = left.number_input(
            "Runs at once",
            1,
            MOST_CONCURRENCY,
            None,
            placeholder=f"{DEFAULT_CONCURRENCY}, or 1 on the embedded model",
        )
        rate = middle.number_input("Most calls a minute", 1, value=None, placeholder="No limit")
        cap = right.number_input(
            "Spend cap ($)",
            0.01,
            value=None,
            placeholder="No cap",
            help="Judges included. It stops before the cap, and you can raise it and resume.",
        )
        cache = st.toggle(
            "Reuse earlier replies to the same request",
            True,
            help="They cost nothing, and are marked as cached.",
        )
    return name, repeats, Limits(concurrency, rate, cap, cache)


def _offer_to_run(setup: Setup, sheet: CaseSheet | None, name: str) -> None:
    show_model_notice(setup.plans[0].variant)
    for warning in setup.warnings:
        st.warning(escape(warning), icon=":material/warning:")
    st.markdown(escape(estimate(setup).sentence))
    if st.button("Run", type="primary", icon=":material/play_arrow:"):
        with st.spinner("Starting"):
            if sheet is not None:
                setup = replace(setup, suite=keep_sheet(sheet, setup.suite.name))
            eval_id = setup.save(name)
            start_eval(Sitting(eval_id))
        st.session_state.pop("eval-upload", None)
        go_to("evals", eval=eval_id)
