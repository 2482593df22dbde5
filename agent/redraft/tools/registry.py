"""The built-in tools and a team's own, and whether each can be used on this machine."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from redraft.core.errors import RedraftError
from redraft.core.extras import install_command
from redraft.core.own_tools import OwnTool
from redraft.core.settings import load_settings, secret
from redraft.core.wording import shorten
from redraft.tools.tool import Tool, ToolEnvironment


@dataclass(frozen=True)
class _Entry:
    title: str
    summary: str
    maker: str  # "module.function" in this package; it takes a ToolEnvironment.
    key: str | None = None
    packages: tuple[str, ...] = ()
    web: bool = True
    """Whether what the model gives it goes to some site or service."""


_TOOLS = {
    "datetime": _Entry(
        "Date and time", "The date and time now, in any zone.", "clock.make", web=False
    ),
    "calculator": _Entry(
        "Calculator", "Exact arithmetic. It runs no code.", "calculator.make", web=False
    ),
    "translate": _Entry(
        "Translation", "Translates with the utility model.", "translate.make", web=False
    ),
    "read_page": _Entry("Page reader", "The main text of a public web page.", "read_page.make"),
    "wikipedia": _Entry("Wikipedia", "Article introductions.", "wikipedia.make"),
    "wikidata": _Entry("Wikidata", "Facts about a person, place or thing.", "wikidata.make"),
    "duckduckgo": _Entry(
        "DuckDuckGo",
        "Web search with no key.",
        "community.make_duckduckgo",
        packages=("ddgs", "langchain_community"),
    ),
    "yahoo_finance": _Entry(
        "Yahoo Finance news",
        "Recent news for a ticker.",
        "community.make_yahoo_finance",
        packages=("yfinance",),
    ),
    "google": _Entry("Google", "Web search through Serper.", "google.make", key="SERPER_API_KEY"),
    "brave": _Entry("Brave", "Web search in Brave's index.", "brave.make", key="BRAVE_API_KEY"),
}


RESERVED = {*_TOOLS, "none", "query_table", "chart", "search_documents", "read_document"}


@dataclass(frozen=True)
class ToolStatus:
    """A tool, for people. `key` names the secret that it needs, if any."""

    name: str
    title: str
    summary: str
    key: str | None
    how_to_turn_on: str | None
    own: OwnTool | None = None

    @property
    def on(self) -> bool:
        return self.how_to_turn_on is None


def list_tools() -> list[ToolStatus]:
    return [
        ToolStatus(name, entry.title, entry.summary, entry.key, _how_to_turn_on(entry))
        for name, entry in _TOOLS.items()
    ] + [
        ToolStatus(name, name, _summary(own), None, _why_off(own), own)
        for name, own in load_settings().tools.items()
    ]


def changing_tools(names: Sequence[str], extra: Sequence[Any] = ()) -> list[str]:
    own = [name for name, each in _own(names).items() if each.changes]
    return own + [each.name for each in _adapted(extra) if each.changes]


def keyless_tools() -> list[str]:
    """The names of the built-in tools that work here without a key."""
    return [tool.name for tool in list_tools() if tool.on and not (tool.key or tool.own)]


def web_tools(names: Sequence[str]) -> list[str]:
    return [name for name in names if name in _TOOLS and _TOOLS[name].web]


def check_tools(names: Sequence[str], extra: Sequence[Any] = ()) -> None:
    """Raise RedraftError if a tool is unknown or off, is no tool, or has another's name."""
    own = _own(names)
    for name in names:
        if name not in _TOOLS and name not in own:
            known = ", ".join(each.name for each in list_tools())
            raise RedraftError(f"There is no tool '{name}'. The tools are: {known}.")
        if remedy := _why_off(own[name]) if name in own else _how_to_turn_on(_TOOLS[name]):
            raise RedraftError(f"The tool '{name}' is off. {remedy}")
    for name, count in Counter([*set(names), *(each.name for each in _adapted(extra))]).items():
        if count > 1:
            raise RedraftError(f"Two tools are called '{name}'. Rename one of them.")


def make_tools(
    names: Sequence[str], environment: ToolEnvironment, extra: Sequence[Any] = ()
) -> list[Tool]:
    """The named tools, then `extra`: LangChain tools or documented functions."""
    adapted = _adapted(extra)
    check_tools(names, adapted)
    own = _own(names)
    return [
        _make(own.get(name) or _TOOLS[name], environment) for name in dict.fromkeys(names)
    ] + adapted


def _own(names: Sequence[str]) -> dict[str, OwnTool]:
    others = [name for name in names if name not in _TOOLS]
    saved = load_settings().tools if others else {}
    return {name: saved[name] for name in others if name in saved}


def _summary(own: OwnTool) -> str:
    return shorten(own.description, 140) + " It changes things." * own.changes


def _why_off(own: OwnTool) -> str | None:
    if own.restored:
        return "It is a command that came in a backup. If you trust it, add it again."
    if own.server and not find_spec("fastmcp"):
        return f"Install its packages: {install_command('mcp')}"
    return None


def _adapted(extra: Sequence[Any]) -> list[Tool]:
    if not extra:
        return []
    from redraft.tools.from_langchain import adapt

    return [each if isinstance(each, Tool) else adapt(each) for each in extra]


def _make(entry: _Entry | OwnTool, environment: ToolEnvironment) -> Tool:
    if isinstance(entry, OwnTool):
        return import_module("redraft.tools.own.making").make(entry)
    module, function = entry.maker.split(".")
    return getattr(import_module(f"redraft.tools.{module}"), function)(environment)


def _how_to_turn_on(entry: _Entry) -> str | None:
    if not all(find_spec(package) for package in entry.packages):
        return f"Install its packages: {install_command('search')}"
    if entry.key and not secret(entry.key):
        return f"Add its key in Settings, or set the environment variable {entry.key}."
    return None
