"""What a new eval compares: prompts written on the spot, or saved variants."""

import streamlit as st

from parts.compare.setup.links import PICK, UNSAVED, WRITE
from parts.shared.form import Form
from parts.shared.navigation import page_link
from parts.shared.text import escape, shorten, show_error
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Variant
from redraft.library.queries.suites import SuiteInfo
from redraft.library.queries.variants import all_variants, newest_versions, offered_variants
from redraft.library.suites import starters
from redraft.library.variants import resolve_variant
from redraft.library.written_prompts import LONGEST_NAME, from_prompt, with_critic

_FIRST_VARIANTS = ["direct", "reflect"]
_HINTS = {
    "A": "The instructions that you use today, such as: Answer customers politely.",
    "B": "The ones that you hope are better",
}


def choose_variants(project: Project, form: Form, suite: SuiteInfo) -> list[Variant]:
    """Those that were made here have no version until they are saved."""
    saved = {variant.name: variant for variant in all_variants(project)}
    starter = starters().get(suite.name)
    usual = PICK if starter and not form.entered("Prompt A") else WRITE
    way = form.switch("Where the variants come from", [WRITE, PICK], usual, key="variants from")
    try:
        wanted = starter.variants if starter else _FIRST_VARIANTS
        variants = _write(form, saved) if way == WRITE else _pick(project, form, wanted)
        with_critics = _offer_critic(form, variants, saved)
    except RedraftError as error:
        show_error(error)
        return []
    variants += with_critics
    if made := [
        each for each in variants if way == WRITE or each in with_critics or not each.version
    ]:
        names = ", ".join(f"**{escape(variant.name)}**" for variant in made)
        st.caption(f"Kept under Variants when you run: {names}.")
    elif way == WRITE:
        st.caption("A prompt is given to the model before every question. A is the baseline.")
    if way == PICK:
        page_link("variants", "Models, tools and strategies are set under Variants")
    return variants


def _write(form: Form, saved: dict[str, Variant]) -> list[Variant]:
    variants: list[Variant] = []
    for column, (letter, hint) in zip(st.columns(2, gap="medium"), _HINTS.items(), strict=True):
        unnamed = f"prompt-{letter.lower()}"
        with column:
            system = form.area(f"Prompt {letter}", height=130, placeholder=hint).strip()
            label = f"Name for {letter} (optional)"
            name = form.text(label, max_chars=LONGEST_NAME, placeholder=unnamed).strip()
        if system:
            variants.append(from_prompt(name or unnamed, system, [*saved.values(), *variants]))
    return variants


def _pick(project: Project, form: Form, wanted: list[str]) -> list[Variant]:
    entered = form.entered("variants", [])
    offered = offered_variants(project, *entered, *(each.rpartition("@")[0] for each in entered))
    unsaved = form.notes.get(UNSAVED, {})
    options = _options(project, offered) | {name: name for name in unsaved}
    names = form.several(
        "Each variant answers every case. The first is the baseline.",
        options,
        wanted,
        key="variants",
        format_func=options.__getitem__,
    )
    variants = [unsaved.get(name) or resolve_variant(project, name) for name in names]
    lines = [
        f"**{escape(options[name])}**: {escape(_about(variant))}"
        for name, variant in zip(names, variants, strict=True)
    ]
    if lines:
        st.caption("  \n".join(lines))
    return variants


def _offer_critic(form: Form, variants: list[Variant], saved: dict[str, Variant]) -> list[Variant]:
    if any(variant.strategy != "direct" for variant in variants):
        return []
    label = "Also try each with a critic, to see whether reflection helps"
    if not form.check(label, key="critic"):
        return []
    added: list[Variant] = []
    for variant in variants:
        added.append(with_critic(variant, [*saved.values(), *variants, *added]))
    return added


def _options(project: Project, saved: dict[str, Variant]) -> dict[str, str]:
    """Labels by reference: the current versions, and then candidates and earlier ones."""
    newest = newest_versions(project)
    others = {
        f"{name}@{version}": f"{name}, version {version}"
        + " (candidate)" * (version > (variant.version or 0))
        for name, variant in saved.items()
        for version in range(newest[name], 0, -1)
        if version != variant.version
    }
    return {name: name for name in saved} | others


def _about(variant: Variant) -> str:
    return shorten(variant.description or variant.system or variant.strategy, 140)
