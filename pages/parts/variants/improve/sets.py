"""Making a training set, from history or a file, and picking a saved one."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from parts.shared.download import download_button
from parts.shared.navigation import pager
from parts.shared.text import distinct, escape, format_when, shorten, show_error, show_plain
from parts.variants.improve.choices import choose_suite, choose_variant
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import fingerprint
from redraft.runs.selection import Selection
from redraft.tuning.fine_tuning.examples import OUTPUTS, Example, Format, all_messages, text_of
from redraft.tuning.fine_tuning.training_sets import (
    Part,
    Preview,
    TrainingSet,
    build_set,
    delete_set,
    list_sets,
    read_set,
)
from redraft.tuning.fine_tuning.validation import ENOUGH, FEWEST, IDEAL, readiness, validate_file
from redraft.tuning.queries.examples import ExampleFilter, filter_choices

HISTORY, FILE, SAVED = "Build from history", "Upload a file", "Use a saved set"
_FORMATS: dict[str, Format] = {
    "Delivered answers": "chat",
    "Pairs of a worse draft and its better revision": "preference",
}
_LABELS = {"Any": None, "3 or more": 3, "4 or more": 4, "5": 5}
_PARTS: tuple[Part, ...] = ("train", "validation")
_MOST_PROBLEMS = 200


def show_training_set(project: Project) -> TrainingSet | None:
    """The saved set to train on, if one is chosen."""
    sets = list_sets(project)
    with st.container(border=True):
        st.subheader("Training set", anchor=False)
        way = st.segmented_control(
            "Where the examples come from",
            [SAVED, HISTORY, FILE] if sets else [HISTORY, FILE],
            default=SAVED if sets else HISTORY,
            required=True,
            label_visibility="collapsed",
            # A new key brings up the set that was just saved.
            key=f"improve-source:{sets[0].set_id if sets else ''}",
        )
        if way == SAVED:
            return _choose_saved(project, sets)
        if way == HISTORY:
            _from_history(project)
        else:
            _from_file(project)
    return None


def _choose_saved(project: Project, sets: list[TrainingSet]) -> TrainingSet:
    by_id = {each.set_id: each for each in sets}
    labels = {key: f"{each.name} · {format_when(each.created_at)}" for key, each in by_id.items()}
    chosen = by_id[st.selectbox("Set", list(by_id), format_func=distinct(labels).__getitem__)]
    _show_summary(chosen)
    with st.container(horizontal=True):
        for part in _PARTS:
            name = f"{part}.jsonl"
            download_button(project, name, partial(shutil.copyfile, chosen.path(part)), name)
        with st.popover("Delete", icon=":material/delete:"):
            st.button("Delete this set for good", on_click=delete_set, args=[chosen])
    return chosen


def _from_history(project: Project) -> None:
    variants, scorers = filter_choices(project)
    shape = _FORMATS[st.radio("Examples", list(_FORMATS), horizontal=True)]
    filters = _choose_filters(variants, scorers, shape)
    left, right = st.columns(2)
    with left:
        options = _choose_split(project)
    with right:
        options["prompt_from"] = choose_variant(
            project,
            "Word the examples with the prompt of",
            "improve-wording",
            placeholder="The variant that answered",
        )
    _offer_preview(
        [shape, filters, options],
        lambda: build_set(project, ExampleFilter(**filters), shape, **options),
    )


def _choose_filters(variants: list[str], scorers: list[str], shape: Format) -> dict[str, Any]:
    left, right = st.columns(2)
    names = left.multiselect("Variants", variants, placeholder="All")
    days = right.date_input("Days (UTC)", [], format="YYYY-MM-DD")
    left, middle, right = st.columns([2, 1, 1])
    scorer = left.selectbox("Scorer", scorers, None, placeholder="Any")
    lowest = middle.number_input(
        "Lowest score", value=None, placeholder="A pass", disabled=not scorer
    )
    label = right.selectbox("People's label", list(_LABELS))
    with st.container(horizontal=True):
        thumbs_up = st.checkbox("Only answers with a thumb up")
        unchecked = shape == "chat" and st.checkbox("Include answers that nobody has graded")
    st.caption(
        "With no filter, an answer must have passed all its scorers or been approved by a person. "
        "Any bad sign keeps it out, such as a thumb down, an escalation or a low CSAT."
        if shape == "chat"
        else "A scorer or a person must rank the revision above the draft. The critic has no say."
    )
    since, until, *_ = [*list(days), None, None]
    return {
        "runs": Selection(variant=names or None, since=since, until=until),
        "scorer": scorer,
        "min_score": lowest if scorer else None,
        "min_label": _LABELS[label],
        "thumbs_up": thumbs_up,
        "unchecked": unchecked,
    }


def _choose_split(project: Project) -> dict[str, Any]:
    label = "Keep out the suite that will test the model"
    suite = choose_suite(project, label, "improve-kept-out", optional=True)
    with st.expander("Validation share and seed", type="compact"):
        share = st.slider("For validation", 0, 50, 10, 5, format="%d%%")
        seed = st.number_input("Seed", 0)
    return {"test_suite": suite, "validation_share": share / 100, "seed": seed}


def _from_file(project: Project) -> None:
    file = st.file_uploader("A JSONL file of chat examples or preference pairs, in OpenAI's format")
    if file is None:
        return
    if st.session_state.get("improve-validated", ("",))[0] != file.file_id:
        st.session_state["improve-validated"] = file.file_id, validate_file(file.getvalue())
    found = st.session_state["improve-validated"][1]
    (st.success if found.valid else st.error)(escape(found.sentence))
    rows = [
        {"Kind": kind, "Line": problem.line, "Problem": problem.message}
        for kind, problems in (("Error", found.errors), ("Warning", found.warnings))
        for problem in problems[:_MOST_PROBLEMS]
    ]
    if rows:
        st.dataframe(rows, hide_index=True, placeholder="")
    if found.valid:
        options, name = _choose_split(project), Path(file.name).stem
        _offer_preview(
            [file.file_id, options], lambda: read_set(project, file.getvalue(), name, **options)
        )


def _offer_preview(choices: list[Any], make: Callable[[], Preview]) -> None:
    """Reading the examples can take seconds, so it waits for a click."""
    signature = fingerprint(repr(choices))
    made_for, preview = st.session_state.get("improve-preview", ("", None))
    shown = made_for == signature and preview.train
    if st.button("Preview", key="improve-look", type="secondary" if shown else "primary"):
        try:
            with st.spinner("Reading the examples"):
                st.session_state["improve-preview"] = signature, make()
        except RedraftError as error:
            show_error(error)
            return
        st.rerun()
    if made_for != signature:
        return
    if not preview.train:
        st.info(escape(preview.why_empty), icon=":material/info:")
        return
    _show_summary(preview.summary)
    at = pager(len(preview.train), key=f"improve-example:{signature}", page_size=1)
    _show_example(preview.train[at])
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Name", placeholder=preview.summary.name, max_chars=100, width=320)
        if st.button("Save this set", type="primary"):
            preview.save(name)
            del st.session_state["improve-preview"]
            st.rerun()


def _show_summary(summary: TrainingSet) -> None:
    colour = "red" if summary.train < FEWEST else "orange" if summary.train < ENOUGH else "green"
    st.progress(min(summary.train / IDEAL, 1.0), f":{colour}[{escape(readiness(summary.train))}]")
    kept_out = "No suite is kept out, so the test will need cases that this set lacks."
    if summary.test_suite:
        kept_out = f"The cases of {summary.test_suite} are kept out."
    st.caption(escape(f"{summary.sentence} {kept_out} {summary.left_out_sentence}"))


def _show_example(example: Example) -> None:
    titles = dict(zip(OUTPUTS, ("Better", "Worse"), strict=True))
    named = {id(message): titles[name] for name in OUTPUTS for message in example.get(name, [])}
    with st.container(border=True, gap="xsmall"):
        for message in all_messages(example)[:20]:
            st.caption(named.get(id(message), message["role"].capitalize()))
            text = text_of(message) or shorten(str(message.get("tool_calls", "(no text)")), 500)
            show_plain(text[:3000] + "…" * (len(text) > 3000))
