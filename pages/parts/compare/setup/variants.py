"""What a new eval compares: prompts written on the spot, or saved variants."""

import streamlit as st

from parts.shared.navigation import page_link
from parts.shared.text import escape, shorten, show_error
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Variant, fingerprint
from redraft.library.queries.suites import SuiteInfo
from redraft.library.queries.variants import newest_versions
from redraft.library.suites import starters
from redraft.library.variants import resolve_variant
from redraft.library.written_prompts import LONGEST_NAME, from_prompt, with_critic

WRITE, PICK = "Write prompts", "Pick saved variants"
_FIRST_VARIANTS = ["direct", "reflect"]
_HINTS = {
    "A": "The instructions that you use today, such as: Answer customers politely.",
    "B": "The ones that you hope are better",
}


def choose_variants(project: Project, saved: dict[str, Variant], suite: SuiteInfo) -> list[Variant]:
    """Those that were made here have no version until they are saved."""
    starter = starters().get(suite.name)
    wanted = st.query_params.get_all("variant") or (starter.variants if starter else [])
    way = st.segmented_control(
        "Where the variants come from",
        [WRITE, PICK],
        default=PICK if wanted else WRITE,
        required=True,
        label_visibility="collapsed",
        key=f"eval-variants-way:{fingerprint(wanted)}",
        persist_state="session",
    )
    try:
        variants = (
            _write(saved) if way == WRITE else _pick(project, saved, wanted or _FIRST_VARIANTS)
        )
        with_critics = _offer_critic(variants, saved)
    except RedraftError as error:
        show_error(error)
        return []
    variants += with_critics
    if made := variants if way == WRITE else with_critics:
        names = ", ".join(f"**{escape(variant.name)}**" for variant in made)
        st.caption(f"Kept under Variants when you run: {names}.")
    elif way == WRITE:
        st.caption("A prompt is given to the model before every question. A is the baseline.")
    if way == PICK:
        page_link("variants", "Models, tools and strategies are set under Variants")
    return variants


def _write(saved: dict[str, Variant]) -> list[Variant]:
    variants: list[Variant] = []
    for column, (letter, hint) in zip(st.columns(2, gap="medium"), _HINTS.items(), strict=True):
        key, unnamed = f"eval-prompt:{letter}", f"prompt-{letter.lower()}"
        system = column.text_area(
            f"Prompt {letter}", height=130, placeholder=hint, key=key, persist_state="session"
        ).strip()
        name = column.text_input(
            f"Name for {letter} (optional)",
            max_chars=LONGEST_NAME,
            placeholder=unnamed,
            key=f"{key}:name",
            persist_state="session",
        ).strip()
        if system:
            variants.append(from_prompt(name or unnamed, system, [*saved.values(), *variants]))
    return variants


def _pick(project: Project, saved: dict[str, Variant], wanted: list[str]) -> list[Variant]:
    options = _options(project, saved)
    key = f"eval-variants:{fingerprint(wanted)}"
    if key not in st.session_state:
        latest = {f"{name}@{variant.version}": name for name, variant in saved.items()}
        wanted = [latest.get(name, name) for name in wanted]
        st.session_state[key] = [name for name in dict.fromkeys(wanted) if name in options]
    names = st.multiselect(
        "Each variant answers every case. The first is the baseline.",
        list(options),
        key=key,
        format_func=options.__getitem__,
        persist_state="session",
    )
    variants = [resolve_variant(project, name) for name in names]
    lines = [
        f"**{escape(options[name])}**: {escape(_about(variant))}"
        for name, variant in zip(names, variants, strict=True)
    ]
    if lines:
        st.caption("  \n".join(lines))
    return variants


def _offer_critic(variants: list[Variant], saved: dict[str, Variant]) -> list[Variant]:
    if any(variant.strategy != "direct" for variant in variants):
        return []
    linked = "critic" in st.query_params
    if not st.checkbox(
        "Also try each with a critic, to see whether reflection helps",
        linked,
        key=f"eval-critic:{linked}",
        persist_state="session",
    ):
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
