"""The Ask screen's form for a new question."""

import streamlit as st

from parts.ask.examples import EXAMPLES
from parts.shared.models import author_calls_tools, show_destinations, show_model_notice
from parts.shared.navigation import page_link
from parts.shared.text import escape, show_error
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Case, Variant
from redraft.library.variants import all_variants, override, resolve_variant
from redraft.runs.conversation import (
    STARTING_VARIANT,
    extra_names,
    is_untouched_starter,
    starting_tools,
)
from redraft.strategies.template import uses_input
from redraft.tools import list_tools


def ask_form(project: Project) -> tuple[Variant, Case] | None:
    """Draw the form, and return what it holds once it is sent."""
    variant = _choose_variant(project)
    show_model_notice(variant)
    # The fields that a variant fills in start afresh when another is chosen.
    own = f"{variant.name}-{variant.version}"
    with st.form("ask"):
        question = ""
        if uses_input(variant):
            question = _text_area("Question", "ask_question", placeholder="Ask anything")
        values = {
            name: _text_area(escape(name), f"ask_var_{name}") for name in extra_names(variant)
        }
        system_key, tools_key = f"ask_system-{own}", f"ask_tools-{own}"
        edited = st.session_state.get(system_key, variant.system) != variant.system
        in_use = edited or bool(st.session_state.get("ask_context"))
        with st.expander("System prompt, context and tools (optional)", in_use, type="compact"):
            left, right = st.columns(2)
            with left:
                hint = "Who the assistant is, and how it should answer"
                system = _text_area("System prompt", system_key, variant.system, placeholder=hint)
            with right:
                hint = "A document or facts that the answer should rest on"
                context = _text_area("Context", "ask_context", placeholder=hint)
            tools = _choose_tools(variant, tools_key)
            web = st.checkbox(
                "Use web tools even with a context",
                variant.web_with_context,
                key=f"ask_web-{own}",
                help="Searches and page addresses go to outside sites, and a pasted document could "
                "tell the model to put its text in them. So with a context those tools are off.",
                persist_state="session",
            )
        with st.container(horizontal=True, vertical_alignment="center"):
            sent = st.form_submit_button("Ask", type="primary", icon=":material/send:")
            # The form can add the translator, and so the utility model, without a rerun.
            show_destinations(variant.model_copy(update={"tools": [*tools, "translate"]}))
    if uses_input(variant):
        _show_examples()
    if not sent:
        return None
    case = Case(input=question.strip(), context=context.strip() or None, vars=values)
    web_with_context = web if case.context else None
    return override(variant, system=system, tools=tools, web_with_context=web_with_context), case


def _choose_variant(project: Project) -> Variant:
    variants = {variant.name: variant for variant in all_variants(project)}
    if reference := st.query_params.get("variant"):
        try:
            variants[reference] = variants.get(reference) or _saved_version(
                project, reference, variants
            )
            st.session_state["ask_variant"] = reference
        except RedraftError as error:
            show_error(error)
    if st.session_state.get("ask_variant") not in variants:
        st.session_state["ask_variant"] = STARTING_VARIANT
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox(
            "Variant",
            variants,
            key="ask_variant",
            persist_state="session",
            on_change=lambda: st.query_params.update(variant=st.session_state["ask_variant"]),
            width=280,
        )
        st.caption(escape(variants[name].description))
        page_link("variants", "Edit variants")
    return variants[name]


def _saved_version(project: Project, reference: str, variants: dict[str, Variant]) -> Variant:
    """`NAME@VERSION` only: an address must not be able to name a file on the server."""
    name, _, version = reference.rpartition("@")
    if name not in variants or not version.isdecimal():
        raise RedraftError(f"There is no saved variant called '{reference}'.")
    return resolve_variant(project, reference)


def _choose_tools(variant: Variant, key: str) -> list[str]:
    if is_untouched_starter(variant) and not author_calls_tools(variant):
        st.caption("Tools are off, as this model can't use them.")
        return []
    tools = {tool.name: tool for tool in list_tools()}
    usable = [name for name, tool in tools.items() if tool.on]
    chosen = st.multiselect(
        "Tools",
        list(dict.fromkeys([*usable, *variant.tools])),
        starting_tools(variant),
        format_func=lambda name: tools[name].title if name in tools else name,
        placeholder="None",
        key=key,
        persist_state="session",
    )
    if off := [
        f"{tool.title} is off. {tool.how_to_turn_on}" for tool in tools.values() if not tool.on
    ]:
        st.caption(escape("\n".join(off)))
    return chosen


def _text_area(label: str, key: str, value: str = "", placeholder: str | None = None) -> str:
    return st.text_area(label, value, key=key, placeholder=placeholder, persist_state="session")


def _show_examples() -> None:
    def fill_in(example: Case) -> None:
        st.session_state.update(ask_question=example.input, ask_context=example.context or "")

    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption("Or try an example", width="content")
        for title, example in EXAMPLES.items():
            st.button(title, on_click=fill_in, args=[example], size="small")
