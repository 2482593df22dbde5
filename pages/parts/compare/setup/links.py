"""Filling in the new eval's form from a link, such as "Change and run again"."""

from dataclasses import asdict

import streamlit as st

from parts.shared.actions import announce
from parts.shared.form import Form
from parts.shared.navigation import set_address
from parts.shared.scorers import fill_scorers
from redraft.core.project import Project
from redraft.core.records import Variant
from redraft.core.wording import joined
from redraft.evals.queries.definition import Eval, load_eval, load_options, load_pins, load_scorers
from redraft.jobs.pacing import Limits
from redraft.library.queries.suites import find_suite
from redraft.library.queries.variants import all_variants
from redraft.library.suites import starters
from redraft.scorers.checks import CASE_CHECKS
from redraft.scorers.judges.rubric import EXPECTED_BEHAVIOUR, Judge

UPLOAD, SAVED = "Upload a sheet", "Use a saved or starter suite"
WRITE, PICK = "Write prompts", "Pick saved variants"
UNSAVED = "unsaved variants"
_PARAMETERS = {"again", "suite", "variant", "judge", "critic"}


def take_up_link(project: Project, form: Form) -> None:
    """It is then taken out of the address, so that coming back changes nothing that was entered."""
    query = st.query_params
    if not query.keys() & _PARAMETERS:
        return
    if eval_id := query.get("again"):
        _fill_from(project, form, load_eval(project, eval_id))
    if suite := query.get("suite"):
        _fill_suite(project, form, suite)
    if variants := query.get_all("variant"):
        _fill_variants(project, form, variants)
    if judges := query.get_all("judge"):
        shown = form.entered("judges", form.notes.get("suggested judges", []))
        form.put("judges", list(dict.fromkeys([*shown, *judges])))
    if "critic" in query:
        form.put("critic", True)
    set_address(new=1)


def _fill_from(project: Project, form: Form, record: Eval) -> None:
    _fill_suite(project, form, record.suite or "")
    pinned = load_pins(project, record.eval_id)
    saved = {each.name for each in all_variants(project)}
    # Such as a grid's columns, or a YAML file's variant. Code can't be run from here.
    form.notes[UNSAVED] = {
        name: Variant(**pins["variant"])
        for name, pins in pinned.items()
        if not (pins["function"] or pins["tools"] or pins["variant"]["version"] or name in saved)
    }
    _fill_variants(project, form, record.variants)
    form.discard("critic", "name")
    own = [each for each in load_scorers(project, record.eval_id) if each.name != CASE_CHECKS]
    judges = [each for each in own if isinstance(each, Judge)]
    # A model that nobody chose is picked afresh, to suit the variants as they then are.
    models = {None if each.by_default else each.model for each in judges}
    fill_scorers(
        form,
        [each.name for each in judges if each.name != EXPECTED_BEHAVIOUR],
        [each.name for each in own if each.kind != "judge"],
        models.pop() if len(models) == 1 else None,
    )
    limits = asdict(Limits(**load_options(project, record.eval_id)))
    form.put("cache", limits.pop("cache"))
    for name, number in (limits | {"repeats": record.repeats}).items():
        form.put(name, number and float(number))


def _fill_suite(project: Project, form: Form, name: str) -> None:
    form.put("cases", SAVED)
    known = name in starters() or find_suite(project, name)
    form.put("suite", name if known else None)
    if not known:
        announce(f"The suite {name} is no longer there. Choose another.")


def _fill_variants(project: Project, form: Form, references: list[str]) -> None:
    current = {f"{each.name}@{each.version}": each.name for each in all_variants(project)}
    names = list(dict.fromkeys(current.get(each, each) for each in references))
    known = {*current.values(), *form.notes.get(UNSAVED, {})}
    if unsaved := [n for n in names if n not in known and n.rpartition("@")[0] not in known]:
        announce(f"Left out, as they are not saved variants: {joined(unsaved)}.")
    form.put("variants from", PICK)
    form.put("variants", names)
