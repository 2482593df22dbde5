"""A team's own tools in Settings: HTTP requests, and MCP servers at an address."""

import json
from functools import partial
from typing import Any, get_args
from urllib.parse import urlsplit

import streamlit as st

from parts.shared.actions import confirm
from parts.shared.form import Form
from parts.shared.text import escape, shorten
from redraft.core.errors import RedraftError
from redraft.core.own_tools import Method, OwnTool
from redraft.core.settings import load_settings, secret_source
from redraft.core.wording import joined
from redraft.jobs.progress import Progress
from redraft.library.own_tools import remove_tools, save_tools
from redraft.tables.formats.yaml_text import read_yaml
from redraft.tools import ToolStatus, list_tools

_REQUEST, _SERVER = "An HTTP request", "An MCP server"
_SCHEMA = """{
  "type": "object",
  "properties": {"order_id": {"type": "string"}},
  "required": ["order_id"]
}"""


def show_own_tools() -> None:
    st.subheader("Your own tools", anchor=False)
    st.caption(
        "Let a variant call your systems. One that changes things runs on Ask and in live "
        "traffic, but never in an eval or for the critic."
    )
    owners: dict[str, list[ToolStatus]] = {}
    for each in list_tools():
        if each.own:
            owners.setdefault(each.own.owner, []).append(each)
    for name, tools in owners.items():
        with st.container(border=True, gap="xsmall"):
            _show_saved(name, tools)
    form = Form("new tool")
    with st.expander("Add a tool", icon=":material/add:"):
        is_server = form.switch("Kind", [_REQUEST, _SERVER]) == _SERVER
        name = form.text("Name", placeholder="shop" if is_server else "order_status", width=320)
        _edit(form, name.strip(), [], is_server)


def _show_saved(name: str, tools: list[ToolStatus]) -> None:
    saved = [each.own for each in tools if each.own]
    first = saved[0]
    where = "a command" if first.command else urlsplit(first.url).netloc
    kind = "MCP" if first.server else first.method
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{escape(name)}** &nbsp; :gray[{kind}, {escape(where)}]", width="stretch")
        confirm(
            "Remove",
            "Remove it",
            partial(remove_tools, name),
            question=f"Remove {name} and forget its key? Variants that use it will stop working.",
            on=saved,
            done="Removed.",
            type="tertiary",
        )
    for tool, own in zip(tools, saved, strict=True):
        badge = ":orange-badge[Changes things]" if own.changes else ":green-badge[Only reads]"
        about = tool.how_to_turn_on or shorten(own.description, 140)
        title = f"**{escape(own.name)}**: " * bool(own.server)
        st.caption(f"{badge if tool.on else ':gray-badge[Off]'} {title}{escape(about)}")
    if not first.command:
        with st.expander("Edit", type="compact"):
            _edit(Form("tool", name, saved=True), name, saved, bool(first.server))


def _edit(form: Form, name: str, saved: list[OwnTool], is_server: bool) -> None:
    start = saved[0] if saved else OwnTool(name=name, changes=False)
    fields: dict[str, Any] = {"name": name}
    schema = ""
    if is_server:
        hint = "https://shop.example/mcp"
        fields["mcp"] = form.text("Address", start.url, key="server", placeholder=hint)
        if saved:
            reading = [each.name for each in saved if not each.changes]
            names = [each.name for each in saved]
            fields["tools"] = form.several("Tools to keep", names, names, placeholder="All it has")
            fields["read_only"] = form.several("Tools that only read", names, reading)
    else:
        hint = "What it does and when to use it. The model reads this."
        fields["description"] = form.text("Description", start.description, placeholder=hint)
        with st.container(horizontal=True):
            fields["method"] = form.choice("Method", get_args(Method), start.method, width=130)
            hint = "https://shop.example/orders/{{order_id}}"
            fields["url"] = form.text("Address", start.url, placeholder=hint)
        written = json.dumps(start.parameters, indent=2, ensure_ascii=False) if saved else _SCHEMA
        schema = form.area("Arguments, as a JSON schema", written, height="content")
        st.caption("An argument with no {{place}} goes in the query, or else in a JSON body.")
        same = saved and start.method == fields["method"]
        usual = start.changes if same else fields["method"] != "GET"
        fields["changes"] = form.part(fields["method"]).check("It changes things", usual)
    lines = "\n".join(f"{header}: {value}" for header, value in start.headers.items())
    typed = form.area(
        "Other headers, one on each line", lines, placeholder="X-Shop: north", height="content"
    )
    with st.container(horizontal=True):
        hint = "Unchanged" if saved and secret_source(start.key_name) else "If it needs one"
        key = form.secret("Key", placeholder=hint)
        fields["key_header"] = form.text("Header that takes the key", start.key_header, width=260)

    def save() -> list[OwnTool]:
        if not saved and name in {each.owner for each in load_settings().tools.values()}:
            raise RedraftError(f"There is already a tool called {name}. Edit it above.")
        pairs = (line.partition(":") for line in typed.splitlines() if line.strip())
        more: dict[str, Any] = {"headers": {header.strip(): value for header, _, value in pairs}}
        if schema.strip():
            more["parameters"] = read_yaml(schema.expandtabs(2), "The schema")
        return save_tools(fields | more, key)

    form.action(
        "Save" if saved else "Add",
        save,
        on=saved,
        done=lambda tools: f"Saved {joined([each.name for each in tools])}. Tick it on a variant.",
        progress=Progress("Asking the server" if is_server else "Saving"),
        type="primary",
    )
