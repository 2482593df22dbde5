"""A widget for every field of a variant, with the rare ones folded away."""

from typing import Any

import streamlit as st

from parts.shared.models import model_picker
from parts.shared.navigation import page_link
from parts.shared.text import escape
from redraft.core.records import ModelRole, Variant
from redraft.strategies import STRATEGY_NAMES, Strategy, find_strategy
from redraft.tools import list_tools

TITLES = {
    "description": "Description",
    "system": "System prompt",
    "prompt": "Prompt template",
    "strategy": "Strategy",
    "max_revisions": "Most revisions",
    "model": "Author model",
    "critic_model": "Critic model",
    "temperature": "Temperature",
    "reasoning_effort": "Reasoning effort",
    "max_tokens": "Longest reply, in tokens",
    "tools": "Tools",
    "critic_tools": "The critic may use the tools too",
    "web_with_context": "Use web tools even when a question has a context",
    "max_tool_steps": "Most tool steps for one answer",
    "requirements": "Requirements",
    "max_seconds": "Time limit for a run, in seconds",
    "max_cost": "Spending limit for a run, in dollars",
    "agent_url": "Your agent's address",
}
_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh")
_NEVER_REVISE = ("tree_of_thoughts",)  # Its critic rates steps, and asks for no revisions.
_FROM_SETTINGS = "As in Settings"


class _Form:
    """Draws a field's widget with its title and starting value, and collects what it holds."""

    def __init__(self, start: Variant, key: str) -> None:
        self.start, self.key = start, key
        self.fields: dict[str, Any] = start.model_dump()

    def ask(self, widget: Any, name: str, **options: Any) -> None:
        start = getattr(self.start, name)
        self.fields[name] = widget(TITLES[name], value=start, key=f"{self.key}:{name}", **options)

    def ask_optional_text(self, name: str, **options: Any) -> None:
        self.ask(st.text_input, name, **options)
        self.fields[name] = (self.fields[name] or "").strip() or None

    def pick_model(self, name: str, role: ModelRole) -> None:
        start, key = getattr(self.start, name), f"{self.key}:pick:{name}"
        self.fields[name] = model_picker(TITLES[name], start, key=key, role=role)


def variant_form(start: Variant, key: str) -> dict[str, Any]:
    """The fields as they now stand, not yet checked."""
    form = _Form(start, key)
    prompts, strategy = st.columns([3, 2], gap="medium")
    with prompts:
        _prompts(form)
    with strategy:
        has_critic = _strategy(form).has_critic
    with st.expander("Models", bool(start.model or start.critic_model)):
        _models(form, has_critic)
    with st.expander(TITLES["tools"], bool(start.tools)):
        _tools(form, has_critic)
    with st.expander("Requirements and limits", bool(start.requirements or start.max_cost)):
        _limits(form)
    with st.expander("Your own agent", bool(start.agent_url)):
        form.ask_optional_text("agent_url", placeholder="http://localhost:8000/v1")
        st.caption(
            "To test an agent that you have built, give its OpenAI-compatible address. It then "
            "writes the answers in place of the author model. It is sent none of your saved keys."
        )
    return form.fields


def option_title(name: str) -> str:
    return name.replace("_", " ").replace("max ", "most ").capitalize()


def _prompts(form: _Form) -> None:
    hint = "Who the assistant is, and how it should answer"
    form.ask(st.text_area, "system", height=190, placeholder=hint)
    form.ask(st.text_area, "prompt", height="content")
    st.caption("{{input}} is the question. {{name}} is the suite's column of that name.")


def _strategy(form: _Form) -> Strategy:
    form.ask(st.text_input, "description", placeholder="What is different about this one")
    names = list(dict.fromkeys([*STRATEGY_NAMES, form.start.strategy]))
    name = st.selectbox(
        TITLES["strategy"],
        names,
        names.index(form.start.strategy),
        format_func=lambda each: find_strategy(each).title,
        key=f"{form.key}:strategy",
    )
    strategy = find_strategy(name)
    st.caption(escape(strategy.description))
    if strategy.has_critic and name not in _NEVER_REVISE:
        form.ask(st.number_input, "max_revisions", min_value=0, max_value=20)
    given = form.start.options if name == form.start.strategy else {}
    form.fields |= {"strategy": name, "options": _options(strategy, given, f"{form.key}:{name}")}
    return strategy


def _options(strategy: Strategy, given: dict[str, Any], key: str) -> dict[str, Any]:
    """Widgets come from the options' schema, so a new strategy needs no work here."""
    schema = strategy.options.model_json_schema()
    start = strategy.options.model_validate(given).model_dump(mode="json")
    options = dict(given)
    for name, spec in schema["properties"].items():
        spec = schema.get("$defs", {}).get(spec.get("$ref", "").rpartition("/")[2], {}) | spec
        value = _option(option_title(name), spec, start[name], f"{key}:{name}")
        if value != start[name]:
            options[name] = value
    return options


def _option(title: str, spec: dict[str, Any], start: Any, key: str) -> Any:
    shared: dict[str, Any] = {"key": key, "help": escape(spec.get("description", "")) or None}
    kind = spec.get("type")
    if "enum" in spec:
        return st.selectbox(title, spec["enum"], spec["enum"].index(start), **shared)
    if kind == "boolean":
        return st.checkbox(title, start, **shared)
    if kind in ("integer", "number"):
        number: Any = int if kind == "integer" else float
        least = spec.get("minimum", spec.get("exclusiveMinimum"))
        bounds = [None if end is None else number(end) for end in (least, spec.get("maximum"))]
        step = 1 if kind == "integer" else 0.1
        return st.number_input(title, bounds[0], bounds[1], number(start), step, **shared)
    if kind == "array":
        return _lines(f"{title}, one on each line", start, **shared)
    return st.text_area(title, start, **shared)


def _lines(title: str, start: list[str], **options: Any) -> list[str]:
    text = st.text_area(title, "\n".join(start), height="content", **options)
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    return start if text == "\n".join(start) else lines


def _models(form: _Form, has_critic: bool) -> None:
    own_agent = st.session_state.get(f"{form.key}:agent_url", form.start.agent_url)
    author, critic = st.columns(2)
    with author:
        if own_agent:
            form.ask_optional_text("model", placeholder="Only if your agent expects a model's name")
        else:
            form.pick_model("model", "author")
    if has_critic:
        with critic:
            form.pick_model("critic_model", "critic")
    with st.container(horizontal=True):
        _optional_number(
            form, "temperature", _FROM_SETTINGS, min_value=0.0, max_value=2.0, step=0.1
        )
        effort_key = f"{form.key}:reasoning_effort"
        st.session_state.setdefault(effort_key, form.start.reasoning_effort)
        form.fields["reasoning_effort"] = st.selectbox(
            TITLES["reasoning_effort"],
            list(dict.fromkeys([*_EFFORTS, form.start.reasoning_effort or _EFFORTS[0]])),
            None,
            key=effort_key,
            placeholder=_FROM_SETTINGS,
            help="For reasoning models only.",
        )
        _optional_number(form, "max_tokens", _FROM_SETTINGS, min_value=1, step=100)


def _optional_number(form: _Form, name: str, placeholder: str, **options: Any) -> None:
    """Streamlit lets a box be emptied only if its own default is None."""
    key = f"{form.key}:{name}"
    st.session_state.setdefault(key, getattr(form.start, name))
    form.fields[name] = st.number_input(
        TITLES[name], value=None, key=key, placeholder=placeholder, **options
    )


def _tools(form: _Form, has_critic: bool) -> None:
    tools, start = list_tools(), form.start.tools
    ticked = []
    columns = st.columns(2)
    for at, tool in enumerate(tools):
        with columns[at * 2 >= len(tools)], st.container(gap=None):
            label = tool.title if tool.on else f"{tool.title} :gray-badge[off]"
            # One that is off can still be unticked, or the variant could never run.
            locked = not tool.on and tool.name not in start
            key = f"{form.key}:tool:{tool.name}"
            if st.checkbox(label, tool.name in start, key=key, disabled=locked):
                ticked.append(tool.name)
            st.caption(escape(f"{tool.summary} {tool.how_to_turn_on or ''}"))
    form.fields["tools"] = start if set(ticked) == set(start) else ticked
    if any(tool.key and not tool.on for tool in tools):
        page_link("settings", "Add keys in Settings")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        form.ask(st.number_input, "max_tool_steps", min_value=0, max_value=50, width=260)
        form.ask(st.checkbox, "critic_tools", disabled=not has_critic)
    form.ask(st.checkbox, "web_with_context")


def _limits(form: _Form) -> None:
    form.fields["requirements"] = _lines(
        TITLES["requirements"],
        form.start.requirements,
        key=f"{form.key}:requirements",
        placeholder="max_words:150",
    )
    st.caption(
        "Checks that an answer must pass before it is accepted, one on each line, such as "
        "max\\_words:150, json or forbidden:as an AI."
    )
    with st.container(horizontal=True):
        seconds = float(form.start.max_seconds)
        form.fields["max_seconds"] = st.number_input(
            TITLES["max_seconds"], 0.0, None, seconds, 30.0, "%g", f"{form.key}:max_seconds"
        )
        _optional_number(form, "max_cost", "None", min_value=0.0, step=0.01, format="%g")
