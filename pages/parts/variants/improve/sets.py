"""Making a training set, from history or a file, and picking a saved one."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from parts.shared.actions import confirm
from parts.shared.address import pager, pick
from parts.shared.download import download_button
from parts.shared.form import Form
from parts.shared.session import remembered
from parts.shared.text import escape, format_when, shorten, show_plain
from parts.variants.improve.choices import choose_suite
from redraft.core.project import Project
from redraft.core.records import fingerprint
from redraft.jobs.progress import Progress
from redraft.library.queries.variants import offered_variants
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
        ways = [SAVED, HISTORY, FILE] if sets else [HISTORY, FILE]
        source = Form("training examples")
        way = source.switch("Where the examples come from", ways)
        if way == SAVED:
            return _choose_saved(project, sets)

        def open_set(saved: TrainingSet) -> None:
            source.discard()
            st.query_params["set"] = saved.set_id

        (_from_history if way == HISTORY else _from_file)(project, Form("new set", way), open_set)
    return None


def _choose_saved(project: Project, sets: list[TrainingSet]) -> TrainingSet:
    by_id = {each.set_id: each for each in sets}
    labels = {key: f"{each.name} · {format_when(each.created_at)}" for key, each in by_id.items()}
    chosen = by_id[pick("Set", "set", labels)]
    _show_summary(chosen)
    with st.container(horizontal=True):
        for part in _PARTS:
            name = f"{part}.jsonl"
            download_button(project, name, partial(shutil.copyfile, chosen.path(part)), name)
        confirm(
            "Delete",
            "Delete this set for good",
            partial(delete_set, chosen),
            question=f"Delete the set {chosen.name} and its files? Its runs and any model that was "
            "trained on it stay.",
            on=chosen.set_id,
            icon=":material/delete:",
        )
    return chosen


def _from_history(project: Project, form: Form, then: Callable[[TrainingSet], None]) -> None:
    variants, scorers = filter_choices(project)
    shape = _FORMATS[form.choice("Examples", _FORMATS, widget=st.radio, horizontal=True)]
    filters = _choose_filters(form, variants, scorers, shape)
    left, right = st.columns(2)
    with left:
        options = _choose_split(project, form)
    with right:
        offered, hint = offered_variants(project), "The variant that answered"
        name = form.optional_choice(
            "Word the examples with the prompt of", offered, placeholder=hint
        )
        options["prompt_from"] = offered.get(name or "")
    _offer_preview(
        form,
        [shape, filters, options],
        lambda: build_set(project, ExampleFilter(**filters), shape, **options),
        then,
    )


def _choose_filters(
    form: Form, variants: list[str], scorers: list[str], shape: Format
) -> dict[str, Any]:
    with st.container(horizontal=True):
        names = form.several("Variants", variants, placeholder="All")
        since = form.field(st.date_input, "From (UTC)", None, value=None)
        until = form.field(st.date_input, "To (UTC)", None, value=None)
    with st.container(horizontal=True):
        scorer = form.optional_choice("Scorer", scorers, placeholder="Any")
        lowest = form.optional_number("Lowest score", placeholder="A pass", disabled=not scorer)
        label = form.choice("People's label", _LABELS)
    with st.container(horizontal=True):
        thumbs_up = form.check("Only answers with a thumb up")
        unchecked = shape == "chat" and form.check("Include answers that nobody has graded")
    st.caption(
        "With no filter, an answer must have passed all its scorers or been approved by a person. "
        "Any bad sign keeps it out, such as a thumb down, an escalation or a low CSAT."
        if shape == "chat"
        else "A scorer or a person must rank the revision above the draft. The critic has no say."
    )
    return {
        "runs": Selection(variant=names or None, since=since, until=until),
        "scorer": scorer,
        "min_score": lowest if scorer else None,
        "min_label": _LABELS[label],
        "thumbs_up": thumbs_up,
        "unchecked": unchecked,
    }


def _choose_split(project: Project, form: Form) -> dict[str, Any]:
    label = "Keep out the suite that will test the model"
    suite = choose_suite(project, form, label)
    with st.expander("Validation share and seed", type="compact"):
        share = form.number("For validation (%)", 10, step=5, least=0, most=50)
        seed = form.number("Seed", 0, least=0)
    return {"test_suite": suite, "validation_share": share / 100, "seed": seed}


def _from_file(project: Project, form: Form, then: Callable[[TrainingSet], None]) -> None:
    file = form.file("A JSONL file of chat examples or preference pairs, in OpenAI's format")
    if file is None:
        return
    found = remembered("training file", file.file_id, lambda: validate_file(file.getvalue()))
    (st.success if found.valid else st.error)(escape(found.sentence))
    rows = [
        {"Kind": kind, "Line": problem.line, "Problem": problem.message}
        for kind, problems in (("Error", found.errors), ("Warning", found.warnings))
        for problem in problems[:_MOST_PROBLEMS]
    ]
    if rows:
        st.dataframe(rows, hide_index=True, placeholder="")
    if found.valid:
        options, name = _choose_split(project, form), Path(file.name).stem
        read = partial(read_set, project, file.getvalue(), name, **options)
        _offer_preview(form, [file.file_id, options], read, then)


def _offer_preview(
    form: Form, choices: list[Any], make: Callable[[], Preview], then: Callable[[TrainingSet], None]
) -> None:
    """Reading the examples can take seconds, so it waits for a click."""
    signature = fingerprint(repr(choices))
    made_for, preview = form.notes.get("preview", ("", None))
    form.action(
        "Preview",
        lambda: form.notes.update(preview=(signature, make())),
        keep=True,
        progress=Progress("Reading the examples"),
        type="secondary" if made_for == signature and preview.train else "primary",
    )
    if made_for != signature:
        return
    if not preview.train:
        st.info(escape(preview.why_empty), icon=":material/info:")
        return
    _show_summary(preview.summary)
    _show_example(preview.train[pager(len(preview.train), 1, "example-page")])
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = form.text("Name", placeholder=preview.summary.name, max_chars=100, width=320)
        save = partial(preview.save, name)
        form.action("Save this set", save, on=signature, then=then, type="primary")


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
