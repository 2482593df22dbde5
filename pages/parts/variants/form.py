"""A widget for every field of a variant, with the rare ones folded away."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from parts.shared.form import Form
from parts.shared.models import model_picker
from parts.shared.navigation import page_link
from parts.shared.text import escape
from redraft.core.project import Project
from redraft.core.records import CRITIC_FIELDS, ModelRole, Variant
from redraft.library.queries.variants import offered_critics
from redraft.strategies import COMMON_STRATEGIES, STRATEGY_NAMES, Strategy, find_strategy
from redraft.strategies.violations import DEFAULT_FALLBACK
from redraft.tools import list_tools

TITLES = {
    "description": "Description",
    "system": "System prompt",
    "prompt": "Prompt template",
    "strategy": "Strategy",
    "max_revisions": "Most revisions",
    "critic_prompt": "What the critic looks for",
    "criteria": "Criteria, one on each line",
    "revise_prompt": "How the author should revise",
    "accept_score": "Accept an answer",
    "major_issues_only": "Revise only for major issues",
    "critic_answers_first": "The critic first answers for itself, without seeing the draft",
    "model": "Author model",
    "critic_model": "Critic model",
    "temperature": "Temperature",
    "reasoning_effort": "Reasoning effort",
    "max_tokens": "Longest reply, in tokens",
    "tools": "Tools",
    "critic_tools": "The critic may use the tools too",
    "web_with_context": "Use web tools even when a question has a context or files",
    "max_tool_steps": "Most tool steps for one answer",
    "requirements": "Requirements",
    "fallback": "What to say when no answer meets the rules",
    "deliver_best_attempt": "Deliver the best attempt instead",
    "max_seconds": "Time limit for a run, in seconds",
    "max_cost": "Spending limit for a run, in dollars",
    "agent_url": "Your agent's address",
}
_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh")
_FROM_SETTINGS = "As in Settings"


class _Fields:
    """Draws a field with its title and starting value, and collects what it holds."""

    def __init__(self, form: Form, start: Variant) -> None:
        self.form, self.start = form, start
        self.values: dict[str, Any] = start.model_dump()

    def ask(self, field: Callable[..., Any], name: str, **options: Any) -> None:
        self.values[name] = field(TITLES[name], getattr(self.start, name), **options)

    def ask_optional_text(self, name: str, **options: Any) -> None:
        typed = self.form.text(TITLES[name], getattr(self.start, name) or "", **options)
        self.values[name] = typed.strip() or None

    def pick_model(self, name: str, role: ModelRole) -> None:
        self.ask(partial(model_picker, self.form), name, role=role)


def variant_form(project: Project, form: Form, start: Variant) -> dict[str, Any]:
    """The fields as they now stand, not yet checked."""
    fields = _Fields(form, start)
    prompts, strategy = st.columns([3, 2], gap="medium")
    with prompts:
        _prompts(fields)
    with strategy:
        chosen = _strategy(fields)
    if has_critic := chosen.has_critic:
        with st.expander("Critic", start.has_own_critic):
            _critic(project, fields, chosen.revises)
    with st.expander("Models", bool(start.model or start.critic_model)):
        _models(fields, has_critic)
    with st.expander(TITLES["tools"], bool(start.tools)):
        _tools(fields, has_critic)
    has_limits = bool(start.requirements or start.fallback or start.max_cost)
    with st.expander("Requirements and limits", has_limits):
        _limits(fields)
    with st.expander("Your own agent", bool(start.agent_url)):
        fields.ask_optional_text("agent_url", placeholder="http://localhost:8000/v1")
        st.caption(
            "To test an agent that you have built, give its OpenAI-compatible address. It then "
            "writes the answers in place of the author model. It is sent none of your saved keys."
        )
    return fields.values


def option_title(name: str) -> str:
    return name.replace("_", " ").replace("max ", "most ").capitalize()


def _prompts(fields: _Fields) -> None:
    hint = "Who the assistant is, and how it should answer"
    fields.ask(fields.form.area, "system", height=190, placeholder=hint)
    fields.ask(fields.form.area, "prompt", height="content")
    st.caption("{{input}} is the question. {{name}} is the suite's column of that name.")


def _strategy(fields: _Fields) -> Strategy:
    form, start = fields.form, fields.start
    fields.ask(form.text, "description", placeholder="What is different about this one")
    picker = st.container()
    rare = form.entered(TITLES["strategy"], start.strategy) not in COMMON_STRATEGIES
    advanced = rare or Form("advanced").field(st.toggle, "Advanced: more strategies", False)
    with picker:
        name = form.choice(
            TITLES["strategy"],
            STRATEGY_NAMES if advanced else dict.fromkeys([*COMMON_STRATEGIES, start.strategy]),
            start.strategy,
            format_func=lambda each: find_strategy(each).title,
        )
        strategy = find_strategy(name)
        st.caption(escape(strategy.description))
    if strategy.revises:
        fields.ask(form.number, "max_revisions", least=0, most=20)
    given = start.options if name == start.strategy else {}
    fields.values |= {"strategy": name, "options": _options(form.part(name), strategy, given)}
    return strategy


def _options(form: Form, strategy: Strategy, given: dict[str, Any]) -> dict[str, Any]:
    """Widgets come from the options' schema, so a new strategy needs no work here."""
    schema = strategy.options.model_json_schema()
    start = strategy.options.model_validate(given).model_dump(mode="json")
    options = dict(given)
    for name, spec in schema["properties"].items():
        spec = schema.get("$defs", {}).get(spec.get("$ref", "").rpartition("/")[2], {}) | spec
        value = _option(form, option_title(name), spec, start[name])
        if value != start[name]:
            options[name] = value
    return options


def _option(form: Form, title: str, spec: dict[str, Any], start: Any) -> Any:
    why, kind = escape(spec.get("description", "")) or None, spec.get("type")
    if "enum" in spec:
        return form.choice(title, spec["enum"], start, help=why)
    if kind == "boolean":
        return form.check(title, start, help=why)
    if kind in ("integer", "number"):
        names = {"least": "minimum", "above": "exclusiveMinimum", "most": "maximum"}
        bounds = {ours: spec.get(theirs) for ours, theirs in names.items()}
        start, step = (start, 1) if kind == "integer" else (float(start), 0.1)
        return form.number(title, start, step=step, help=why, **bounds)
    if kind == "array":
        return _lines(form, f"{title}, one on each line", start, help=why)
    return form.area(title, start, help=why)


def _lines(form: Form, title: str, start: list[str], **options: Any) -> list[str]:
    text = form.area(title, "\n".join(start), height="content", **options)
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    return start if text == "\n".join(start) else lines


def _critic(project: Project, fields: _Fields, revises: bool) -> None:
    form, critics = fields.form, offered_critics(project)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = Form("start critic from").choice("Start from", critics, width=260)
        take = partial(_take_critic, fields, critics[name])
        if any(form.entered(TITLES[each]) for each in CRITIC_FIELDS):
            with st.popover("Fill in its words", key=form.widget_key("take critic", name)):
                st.write("They will take the place of what you have entered below.")
                st.button("Replace it", on_click=take)
        else:
            st.button("Fill in its words", on_click=take)
        st.caption(escape(critics[name].description), width="stretch")
    left, right = st.columns(2, gap="medium")
    with left:
        hint = "In plain words. Left empty, it checks accuracy, completeness, clarity and more."
        fields.ask(form.area, "critic_prompt", height=130, placeholder=hint)
        hint = "Tone: warm, and never blames the customer"
        fields.ask(partial(_lines, form), "criteria", placeholder=hint)
    with right:
        if revises:
            hint = "Left empty: mend the real faults, and keep all else."
            fields.ask(form.area, "revise_prompt", height=130, placeholder=hint)
            fields.values["accept_score"] = form.optional_choice(
                TITLES["accept_score"],
                range(1, 6),
                fields.start.accept_score,
                format_func=lambda score: f"At a score of {score} or more, whatever the verdict",
                placeholder="When the critic's verdict is to accept",
            )
            fields.ask(form.check, "major_issues_only")
            fields.ask(form.check, "critic_answers_first")
    st.caption("Redraft adds the reply format, and a guard against instructions in the material.")


def _take_critic(fields: _Fields, critic: Variant) -> None:
    for name in CRITIC_FIELDS:
        given = (getattr(each, name) for each in (critic, fields.start))
        fields.form.put(TITLES[name], *("\n".join(v) if isinstance(v, list) else v for v in given))
    fields.form.discard("take critic")


def _models(fields: _Fields, has_critic: bool) -> None:
    form, start = fields.form, fields.start
    author, critic = st.columns(2)
    with author:
        if form.entered(TITLES["agent_url"], start.agent_url):
            hint = "Only if your agent expects a model's name"
            fields.ask_optional_text("model", key="agent's model", placeholder=hint)
        else:
            fields.pick_model("model", "author")
    if has_critic:
        with critic:
            fields.pick_model("critic_model", "critic")
    with st.container(horizontal=True):
        number = partial(form.optional_number, placeholder=_FROM_SETTINGS)
        fields.ask(number, "temperature", step=0.1, least=0, most=2)
        fields.values["reasoning_effort"] = form.optional_choice(
            TITLES["reasoning_effort"],
            dict.fromkeys([*_EFFORTS, start.reasoning_effort or _EFFORTS[0]]),
            start.reasoning_effort,
            placeholder=_FROM_SETTINGS,
            help="For reasoning models only.",
        )
        fields.ask(number, "max_tokens", step=100, least=1)


def _tools(fields: _Fields, has_critic: bool) -> None:
    form, tools, start = fields.form, list_tools(), fields.start.tools
    ticked = []
    columns = st.columns(2)
    for at, tool in enumerate(tools):
        with columns[at * 2 >= len(tools)], st.container(gap=None):
            label = escape(tool.title) + " :gray-badge[off]" * (not tool.on)
            # One that is off can still be unticked, or the variant could never run.
            locked = not tool.on and tool.name not in start
            if form.check(label, tool.name in start, key=f"tool:{tool.name}", disabled=locked):
                ticked.append(tool.name)
            st.caption(escape(f"{tool.summary} {tool.how_to_turn_on or ''}"))
    fields.values["tools"] = start if set(ticked) == set(start) else ticked
    if any(tool.key and not tool.on for tool in tools):
        page_link("settings", "Add keys in Settings", tab="tools")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        fields.ask(form.number, "max_tool_steps", least=0, most=50, width=260)
        fields.ask(form.check, "critic_tools", disabled=not has_critic)
    fields.ask(form.check, "web_with_context")


def _limits(fields: _Fields) -> None:
    form = fields.form
    fields.ask(partial(_lines, form), "requirements", placeholder="max_words:150")
    st.caption(
        "Checks that an answer must pass before it is accepted, one on each line, such as "
        "max\\_words:150, json or forbidden:as an AI."
    )
    fields.ask(form.area, "fallback", height="content", placeholder=DEFAULT_FALLBACK)
    st.caption(
        "The rules are the requirements and any principles. Left empty, the API says the words "
        "above, and Ask shows the best attempt with a mark."
    )
    fields.ask(form.check, "deliver_best_attempt")
    with st.container(horizontal=True):
        seconds = float(fields.start.max_seconds)
        fields.values["max_seconds"] = form.number(
            TITLES["max_seconds"], seconds, step=30.0, above=0
        )
        fields.ask(form.optional_number, "max_cost", step=0.01, above=0, placeholder="None")
