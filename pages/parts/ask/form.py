"""The Ask screen's form for a new question."""

import streamlit as st

from parts.ask.conversation import SEND_BUTTON, open_run
from parts.ask.examples import EXAMPLES
from parts.shared.address import pick
from parts.shared.attachments import choose_attachments, uploads
from parts.shared.editors import editor_of
from parts.shared.form import Form
from parts.shared.models import author_calls_tools, show_destinations, show_model_notice
from parts.shared.navigation import page_link
from parts.shared.session import kept
from parts.shared.text import escape, show_error
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Case, Variant
from redraft.library.queries.variants import current_variant, offered_variants
from redraft.library.variants import override, resolve_variant
from redraft.runs.conversation import (
    STARTING_VARIANT,
    extra_names,
    is_untouched_starter,
    start_asking,
    starting_tools,
)
from redraft.runs.live import LiveRun
from redraft.strategies import COMMON_STRATEGIES
from redraft.strategies.template import uses_input
from redraft.tools import list_tools, web_tools

_QUESTION, _CONTEXT = "Question", "Context"


def show_ask_form(project: Project) -> None:
    variant = _choose_variant(project)
    show_model_notice(variant)
    form = Form("ask")
    # What a variant fills in is kept apart for each.
    own = form.part(variant.name, variant.version)
    with st.container(border=True, key="rd-send"):
        asked = st.container()
        files = choose_attachments(project, form)
        in_use = own.edited or bool(form.entered(_CONTEXT))
        with st.expander("System prompt, context and tools (optional)", in_use, type="compact"):
            left, right = st.columns(2)
            with left:
                hint = "Who the assistant is, and how it should answer"
                system = own.area("System prompt", variant.system, placeholder=hint)
            with right:
                hint = "A document or facts that the answer should rest on"
                context = form.area(_CONTEXT, placeholder=hint).strip()
            tools = _choose_tools(own, variant)
            web = own.check(
                "Use web tools even with a context or files",
                variant.web_with_context,
                help="Searches and page addresses go to outside sites, and a document could tell "
                "the model to put its text in them. So with one, those tools are off.",
            )
        private = bool(context or files)
        used = [each for each in tools if web or not private or not web_tools([each])]
        typed = variant.model_copy(update={"system": system, "tools": used})
        with asked:
            question = form.area(_QUESTION, placeholder="Ask anything") if uses_input(typed) else ""
            values = {
                name: form.area(escape(name), key=f"var:{name}") for name in extra_names(typed)
            }

        sent = uploads(form)

        def ask() -> LiveRun:
            with_context = web if private else None
            changed = override(variant, system=system, tools=tools, web_with_context=with_context)
            case = Case(
                input=question.strip(), context=context or None, vars=values, attachments=files
            )
            live = start_asking(project, changed, case)
            form.discard(_QUESTION, _CONTEXT, *(f"var:{name}" for name in values))
            sent.clear()
            return live

        with st.container(horizontal=True, vertical_alignment="center"):
            shown = variant.name, variant.version, list(values), files
            form.action("Ask", ask, keep=True, on=shown, then=open_run, **SEND_BUTTON)
            show_destinations(typed)
    if uses_input(typed) and not files:
        _show_examples(form)


def _choose_variant(project: Project) -> Variant:
    reference = st.query_params.get("variant") or kept().get("ask variant", STARTING_VARIANT)
    variants = offered_variants(project, st.query_params.get("variant"))
    if reference not in variants and "variant" in st.query_params:
        try:
            variants[reference] = _saved_version(project, reference)
        except RedraftError as error:
            show_error(error)
    variants = variants or offered_variants(project, STARTING_VARIANT)
    names = sorted(variants, key=lambda name: variants[name].strategy not in COMMON_STRATEGIES)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = kept()["ask variant"] = pick("Variant", "variant", names, reference, width=280)
        variant = variants[name]
        st.caption(escape(variant.description))
        page_link("variants", "Edit this variant", variant=variant.name)
    if editor_of(variant.name).edited:
        st.caption(f"This is version {variant.version}. Your unsaved edit is still in its editor.")
    return variant


def _saved_version(project: Project, reference: str) -> Variant:
    """`NAME@VERSION` only: an address must not be able to name a file on the server."""
    name, _, version = reference.rpartition("@")
    if not current_variant(project, name) or not version.isdecimal():
        raise RedraftError(f"There is no saved variant called '{reference}'.")
    return resolve_variant(project, reference)


def _choose_tools(form: Form, variant: Variant) -> list[str]:
    if is_untouched_starter(variant) and not author_calls_tools(variant):
        st.caption("Tools are off, as this model can't use them.")
        return []
    tools = {tool.name: tool for tool in list_tools()}
    usable = [name for name, tool in tools.items() if tool.on]
    chosen = form.several(
        "Tools",
        list(dict.fromkeys([*usable, *variant.tools])),
        starting_tools(variant),
        format_func=lambda name: tools[name].title if name in tools else name,
        placeholder="None",
    )
    if off := [
        f"{tool.title} is off. {tool.how_to_turn_on}" for tool in tools.values() if not tool.on
    ]:
        st.caption(escape("\n".join(off)))
    return chosen


def _show_examples(form: Form) -> None:
    """Only while nothing has been typed that an example would replace."""
    typed = form.entered(_QUESTION, ""), form.entered(_CONTEXT, "")
    if typed not in [("", ""), *((each.input, each.context or "") for each in EXAMPLES.values())]:
        return

    def fill_in(example: Case) -> None:
        if typed == (form.entered(_QUESTION, ""), form.entered(_CONTEXT, "")):
            form.put(_QUESTION, example.input)
            form.put(_CONTEXT, example.context or "")

    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption("Or try an example", width="content")
        for title, example in EXAMPLES.items():
            st.button(title, on_click=fill_in, args=[example], size="small")
