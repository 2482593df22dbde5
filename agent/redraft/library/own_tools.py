"""Adding and removing a team's own tools. Like endpoints, they are shared by every project."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

from pydantic import ConfigDict, Field, field_validator, model_validator

from redraft.core.errors import Given, RedraftError, checked
from redraft.core.extras import has_extra, install_command
from redraft.core.own_tools import Method, OwnTool
from redraft.core.public import public
from redraft.core.settings import (
    changing_settings,
    clean_url,
    key_guard,
    load_settings,
    save_secret,
    secret,
)
from redraft.core.wording import joined
from redraft.jobs.background import run_sync
from redraft.models.endpoints import check_key
from redraft.tables.yaml_files import file_content, read_fields
from redraft.tools.own.request import PLACEHOLDER
from redraft.tools.own.schema import check_schema
from redraft.tools.registry import RESERVED

_HEADER = re.compile(r"[A-Za-z0-9-]{1,100}")
_SECRET = re.compile(r"^(auth|authorization|cookie|key)$|api.?key|token$|secret|password", re.I)
_FOR_REQUESTS, _FOR_SERVERS = (
    {"url", "method", "parameters", "changes"},
    {"tools", "read_only", "env"},
)


class _Definition(Given):
    """What a person writes. `mcp` is a server's address, and `tools` picks among its tools."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, str_strip_whitespace=True)

    name: str
    description: str = Field(default="", max_length=4000)
    url: str = Field(default="", max_length=2000)
    method: Method = "GET"
    parameters: dict[str, Any] = Field(default_factory=lambda: {"type": "object", "properties": {}})
    changes: bool | None = None
    headers: dict[str, str] = Field(default_factory=dict)
    key_header: str = "Authorization"
    mcp: str = Field(default="", max_length=2000)
    command: list[str] = Field(default_factory=list)
    env: list[str] = Field(default_factory=list)
    tools: list[str] = Field(default_factory=list)
    read_only: list[str] = Field(default_factory=list)

    @field_validator("method", mode="before")
    @classmethod
    def _in_capitals(cls, method: object) -> object:
        return str(method).upper()

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", self.name):
            raise RedraftError("A tool's name has letters, digits and _ only, as in order_status.")
        if sum(map(bool, (self.url, self.mcp, self.command))) != 1:
            raise RedraftError("Give a request's url, or an MCP server's address or command.")
        if misplaced := self.model_fields_set & (_FOR_SERVERS if self.url else _FOR_REQUESTS):
            kind = "a request" if self.url else "an MCP server"
            raise RedraftError(f"'{min(misplaced)}' doesn't apply to {kind}.")
        if not self.command:
            _check_address(self.url or self.mcp, self.headers, self.key_header)
        if self.url:
            self._check_request()
        return self

    def _check_request(self) -> None:
        if not self.description:
            raise RedraftError("Describe the tool, so that the model knows when to use it.")
        check_schema(self.parameters)
        for name in PLACEHOLDER.findall(" ".join([self.url, *self.headers.values()])):
            if name not in self.parameters.get("required", []):
                raise RedraftError(
                    f"{{{{{name}}}}} must be one of the schema's required arguments."
                )
        fixed = dict(parse_qsl(urlsplit(self.url).query))
        for name in self.parameters.get("properties", {}).keys() & fixed.keys():
            if name not in PLACEHOLDER.findall(self.url):
                raise RedraftError(f"The argument {name} would override the url's own {name}.")


@public
def add_tool(definition: str | Path | Mapping[str, Any], *, key: str | None = None) -> list[str]:
    """Add an HTTP tool, or an MCP server's tools, from a YAML file or a dict of its keys.

    It takes the place of one with the same name. `key` is saved as API keys are. Returns the names
    that a variant's `tools` can now list.
    """
    origin = "The tool"
    if not isinstance(definition, Mapping):
        origin = str(definition)
        definition = read_fields(file_content(Path(origin), "tool"), origin, "name: order_status")
    return [each.name for each in save_tools(definition, key, origin, commands=True)]


def save_tools(
    fields: Mapping[str, Any], key: str | None, origin: str = "The tool", *, commands: bool = False
) -> list[OwnTool]:
    """Leave `commands` off for what comes from a browser, which must never name a program."""
    given = checked(_Definition, {k: v for k, v in fields.items() if v is not None}, origin)
    if given.command and not commands:
        raise RedraftError("A server that is a command is added with `redraft tools add`.")
    key_guard()(origin, given.model_dump())
    if key := (key or "").strip():
        check_key(key)
    shared = given.model_dump(include={*OwnTool.model_fields} - {"changes", "url"})
    changes = given.method != "GET" if given.changes is None else given.changes
    first = OwnTool(
        **shared,
        url=given.url or given.mcp,
        changes=changes,
        server="" if given.url else given.name,
    )
    before = [each for each in load_settings().tools.values() if each.key_name == first.key_name]
    if before and before[0].owner != first.owner:
        raise RedraftError(f"'{first.owner}' is too like '{before[0].owner}'. Choose another name.")
    # A saved key is for the host that it was given for.
    moved = bool(before) and urlsplit(before[0].url)[:2] != urlsplit(first.url)[:2]
    known = None if moved else secret(first.key_name)
    tools = [first] if given.url else _from_server(first, given, key or known)
    with changing_settings() as settings:
        others = {name: each for name, each in settings.tools.items() if each.owner != first.owner}
        if taken := [each.name for each in tools if each.name in RESERVED or each.name in others]:
            raise RedraftError(
                f"There is already a tool called {joined(taken)}. Nothing was added."
            )
        if key or moved:
            save_secret(first.key_name, key)
        settings.tools = others | {each.name: each for each in tools}
    return tools


def remove_tools(name: str) -> list[str]:
    """A request, or a server with all its tools. Its key goes too."""
    with changing_settings() as settings:
        going = [each for each in settings.tools.values() if each.owner == name]
        if not going:
            known = joined(sorted({each.owner for each in settings.tools.values()})) or "none"
            raise RedraftError(f"You have no request or server called '{name}'. You have: {known}.")
        settings.tools = {each.name: each for each in settings.tools.values() if each not in going}
        save_secret(going[0].key_name, None)
    return [each.name for each in going]


def _from_server(server: OwnTool, given: _Definition, key: str | None) -> list[OwnTool]:
    if not has_extra("mcp"):
        raise RedraftError(f"MCP servers need more packages: {install_command('mcp')}")
    from redraft.tools.own.mcp_server import listed_tools

    found = run_sync(listed_tools(server, key))
    names = [each.name for each in found]
    if not found or (unknown := {*given.tools, *given.read_only} - {*names}):
        lacks = f"no tool '{min(unknown)}'. It has {joined(names)}" if found else "no tools"
        raise RedraftError(f"The server {server.server} has {lacks}.")
    for each in found:
        each.changes &= each.name not in given.read_only
    return [each for each in found if each.name in (given.tools or names)]


def _check_address(url: str, headers: Mapping[str, str], key_header: str) -> None:
    address, _, query = url.partition("?")
    if "{" in "/".join(address.split("/")[:3]):
        raise RedraftError("An argument can't be part of the host, or the model could pick any.")
    try:
        clean_url(PLACEHOLDER.sub("x", address))
    except RedraftError:
        raise RedraftError(
            "The address must be a URL like https://shop.example/orders, with no password or #."
        ) from None
    for name, value in [*headers.items(), (key_header, "")]:
        if not (_HEADER.fullmatch(name) and value.isascii() and value.isprintable()):
            raise RedraftError(f"The header '{name[:100]}' needs a plain name and one ASCII line.")
    for name, value in [*headers.items(), *parse_qsl(query)]:
        if _SECRET.search(name) and not PLACEHOLDER.fullmatch(value):
            raise RedraftError(
                f"{name} looks like a credential, which would be shown and backed up. Give it as "
                "the key, with key_header naming the header that takes it."
            )
