import json
import sys
import warnings
from urllib.parse import unquote

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import redraft
from redraft.core.records import ToolRequest
from redraft.core.settings import load_settings, secret
from redraft.insights.regressions import case_from_run
from redraft.jobs.background import run_sync
from redraft.library.own_tools import save_tools
from redraft.projects.backup.making import back_up
from redraft.projects.backup.restoring import restore
from redraft.tools import ToolEnvironment, call_tool, keyless_tools, make_tools
from support import mcp_shop
from support.command import as_json, redraft_command, stored_bytes
from support.downloads import cases_file
from support.pages import checked, click, open_page, page_text, widget
from support.scripted_server import Reply, ScriptedServer, critique, tool_call
from support.suites import read_cases

KEY = "shop-key-0123456789"
ORDER = {"type": "object", "properties": {"order_id": {"type": "string"}}, "required": ["order_id"]}
MORE = ORDER | {"properties": {"order_id": {"type": "string"}, "note": {"type": "string"}}}


class AnyPath(dict):
    def __contains__(self, path):
        return True

    def __missing__(self, path):
        return lambda request: {"ok": True}


@pytest.fixture
def shop():
    with ScriptedServer() as system:
        system.routes = AnyPath()
        yield system


def add(shop, name="refund", path="/orders/{{order_id}}/refund", key=None, **fields):
    usual = {"name": name, "description": "Does it.", "method": "post", "parameters": MORE}
    return redraft.add_tool(usual | {"url": shop.origin + path} | fields, key=key)


def call(name, **arguments):
    tools = make_tools([name], ToolEnvironment(None))
    return run_sync(
        call_tool(tools, ToolRequest(id="1", name=name, arguments=json.dumps(arguments)))
    )


def refunding(server, **arguments):
    def reply(request):
        if request.schema is None and request.messages[-1]["role"] != "tool":
            return tool_call("refund", **arguments or {"order_id": "A1"})
        return None

    server.responder = reply


def test_a_request_is_sent_with_its_key_which_is_stored_nowhere_else(home, server, shop):
    add(shop, key=KEY, headers={"X-Shop": "north"})
    shop.routes["/orders/A1/refund"] = lambda request: {"echo": request.headers["authorization"]}
    refunding(server, order_id="A1", note="Broken")
    run = redraft.ask("Refund A1", "direct", tools=["refund"])
    [sent] = shop.other_requests
    assert (sent.method, sent.body, sent.headers["x-shop"]) == ("POST", {"note": "Broken"}, "north")
    assert sent.headers["authorization"] == f"Bearer {KEY}"
    assert "Bearer [redacted]" in server.requests[-1].last
    assert run.stop_reason == "done"
    (home / "secrets.json").unlink()
    assert KEY.encode() not in stored_bytes(home)
    assert "refund" not in keyless_tools()


@settings(max_examples=40, suppress_health_check=list(HealthCheck))
@given(st.text(st.sampled_from("a./\\?#&=%2F \r\n{}é@:"), max_size=8))
def test_an_argument_stays_in_its_place(shop, text):
    headers = {"X-Note": "{{order_id}}"}
    add(shop, "path", "/orders/{{order_id}}/status?shop=north", method="GET")
    add(shop, "query", "/orders?id={{order_id}}&shop=north", method="GET")
    add(shop, "header", "/orders", method="GET", headers=headers)
    for name in ("path", "query", "header"):
        shop.other_requests.clear()
        made = call(name, order_id=text, note=text)
        if made.error:
            assert name != "query"
            assert made.error.startswith("Bad arguments")
            assert not shop.other_requests
            continue
        [sent] = shop.other_requests
        wanted = {"path": {"shop": "north"}, "query": {"shop": "north", "id": text}, "header": {}}
        assert sent.query == {k: v for k, v in (wanted[name] | {"note": text}).items() if v}
        path = ["", "orders", *[text, "status"] * (name == "path")]
        assert list(map(unquote, sent.path.split("/"))) == path
        assert sent.headers.get("x-note") == (text.strip() if name == "header" else None)


def test_bad_arguments_errors_and_redirects_go_no_further(shop):
    add(shop, key=KEY)
    assert "'order_id' is a required" in call("refund").error
    assert "'admin' was unexpected" in call("refund", order_id="A1", admin=True).error
    assert not shop.other_requests
    for status in (307, 503):
        reply = Reply(status=status, body="Later", headers={"Location": f"{shop.origin}/other"})
        shop.routes["/orders/A1/refund"] = lambda request, reply=reply: reply
        assert f"HTTP {status}. Later" in call("refund", order_id="A1").error
    assert len(shop.other_requests) == 2


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"url": "https://{{order_id}}.example/x"}, "part of the host"),
        ({"url": "https://shop.example/{{note}}"}, "required arguments"),
        ({"url": "https://shop.example/x?note=1"}, "would override"),
        ({"url": "https://shop.example/x?api_key=abc"}, "looks like a credential"),
        ({"url": "https://me:pw@shop.example/"}, "no password"),
        ({"url": "file:///etc/passwd"}, "must be a URL"),
        ({"headers": {"Authorization": "Bearer abc"}}, "looks like a credential"),
        ({"parameters": {"type": "object", "required": 1}}, "not valid"),
        ({"name": "calculator"}, "already a tool"),
        ({"name": "two words"}, "letters, digits"),
        ({"description": ""}, "Describe the tool"),
        ({"mcp": "https://shop.example/mcp"}, "Give a request's url, or"),
        ({"metod": "POST"}, "metod"),
    ],
)
def test_a_bad_definition_is_refused_with_its_cause(shop, fields, cause):
    with pytest.raises(redraft.RedraftError, match=cause):
        add(shop, **fields)
    assert load_settings().tools == {}


def test_a_saved_key_does_not_follow_a_tool_to_another_host(shop):
    add(shop, key=KEY)
    add(shop, description="Reworded.")
    assert secret("REDRAFT_KEY_TOOL_REFUND") == KEY
    add(shop, url="https://elsewhere.example/refund")
    assert secret("REDRAFT_KEY_TOOL_REFUND") is None


def test_what_changes_things_runs_once_in_a_run_and_not_again_when_steered(server, shop):
    add(shop)
    twice = Reply(tool_calls=[("refund", {"order_id": "A1"})] * 2)
    again = tool_call("refund", order_id="A1", note=None)
    server.script(
        author=[twice, "Done.", again, "All done."], critic=[critique("revise"), critique()]
    )
    run = redraft.ask("Refund A1", "reflect", tools=["refund"])
    assert [each.error for each in run.calls if each.role == "tool"] == [None] * 3
    server.script(author=[tool_call("refund", order_id="B2"), "And B2."])
    steered = redraft.revise(run, note="B2 too.")
    assert "was not run here" in next(each.error for each in steered.calls if each.error)
    assert len(shop.other_requests) == 1
    with pytest.raises(redraft.RedraftError, match="several times over"):
        redraft.ask("Refund A1", "self_consistency", tools=["refund"])


def test_the_critic_is_not_given_it(server, shop):
    add(shop)
    add(shop, "status", "/orders/{{order_id}}", method="GET")
    server.script(author=["A draft.", tool_call("refund", order_id="A1"), "Checked."])
    redraft.ask("Hi", "reflect", tools=["refund", "status"], critic_tools=True)
    assert [each.tools for each in server.requests[:2]] == [["refund", "status"], ["status"]]
    assert not shop.other_requests


def test_an_eval_gets_canned_results_and_checks_the_arguments(server, shop):
    add(shop)
    refunding(server)
    cases = [
        {"input": "Refund A1", "order_id": "A1", "tool_results": {"refund": {"paid": 20}}},
        {"input": "Refund B2", "order_id": "B2"},
    ]
    agent = redraft.Variant(name="agent", strategy="direct", tools=["refund"])
    with pytest.warns(UserWarning, match="never runs in an eval. It will fail in the 1 case"):
        results = redraft.evaluate(cases, agent, checks="tool_used:refund(order_id)")
    assert list(results.to_frame()["outcome"]) == ["passed", "failed"]
    assert sum('{"paid": 20}' in each.last for each in server.requests) == 1
    assert not shop.other_requests


def test_a_python_tool_can_say_that_it_changes_things(server):
    from langchain_core.tools import StructuredTool

    made = []
    tool = StructuredTool.from_function(
        lambda order_id: made.append(order_id),
        name="refund",
        description="x",
        metadata={"changes": True},
    )
    refunding(server)
    with warnings.catch_warnings(action="ignore"):
        redraft.evaluate(["Refund A1"], "direct", tools=[tool])
    assert made == []
    redraft.ask("Refund A1", "direct", tools=[tool])
    assert made == ["A1"]


@pytest.mark.parametrize(
    ("check", "calls", "outcome"),
    [
        ("refund(order_id={{Order}}, amount=20)", [{"order_id": "a1", "amount": 20.0}], "passed"),
        ("refund(order_id=007)", [{"order_id": "7"}], "failed"),
        ("refund(amount=1)", [{"order_id": "A1", "amount": True}], "failed"),
        ('refund(order_id="A,1", amount=true)', [{"order_id": "A,1", "amount": True}], "passed"),
        ("refund(order_id=A1)", [{"order_id": "A1"}, {"order_id": "B2"}], "failed"),
        ("refund(amount=20)", [{"amount": 20}], "failed"),
        ("refund(customer)", [{"order_id": "A1"}], "unscored"),
    ],
)
def test_the_check_on_arguments(server, shop, check, calls, outcome):
    add(shop, parameters=ORDER | {"additionalProperties": True})
    server.script(Reply(tool_calls=[("refund", each) for each in calls]))
    case = redraft.Case(input="Refund", vars={"order": "A1"}, tool_results={"refund": "Done."})
    agent = redraft.Variant(name="agent", strategy="direct", tools=["refund"])
    results = redraft.evaluate([case], agent, checks=f"tool_used:{check}")
    assert results.to_frame()["outcome"][0] == outcome


@pytest.mark.parametrize("format", ["csv", "xlsx", "json"])
def test_a_case_saved_from_a_run_keeps_what_its_tool_gave(project, server, shop, format):
    add(shop)
    refunding(server)
    case = case_from_run(project, redraft.ask("Refund A1", "direct", tools=["refund"]), "Refunds.")
    assert case.tool_results == {"refund": '{"ok": true}'}
    assert read_cases(cases_file([case], format)) == [case]


def test_an_mcp_servers_tools_are_listed_called_and_held_back_in_evals(server):
    with mcp_shop.serving_mcp() as (url, seen):
        assert redraft.add_tool({"name": "shop", "mcp": url}, key=KEY) == ["order_status", "refund"]
        assert [each.changes for each in load_settings().tools.values()] == [False, True]
        assert "No such order." in call("order_status", order_id="none").error
        both = Reply(tool_calls=[(name, {"order_id": "A1"}) for name in ("order_status", "refund")])
        agent = redraft.Variant(name="agent", strategy="direct", tools=["order_status", "refund"])
        server.script(both)
        redraft.evaluate([redraft.Case(input="Hi", tool_results={"refund": "Canned."})], agent)
        assert "A1 has shipped" in server.requests[-1].text
        assert seen[1:] == [("order_status", "A1", f"Bearer {KEY}")]
        server.script(both)
        redraft.ask("Hi", agent)
        assert ("refund", "A1", None) in seen
        with pytest.raises(redraft.RedraftError, match="no tool 'cancel'"):
            redraft.add_tool({"name": "shop", "mcp": url, "tools": ["cancel"]})
    assert "The MCP server shop can't be used" in call("order_status", order_id="A1").error
    redraft_command("tools", "remove", "shop")
    assert (load_settings().tools, secret("REDRAFT_KEY_TOOL_SHOP")) == ({}, None)


def test_a_command_is_named_only_from_the_command_line_or_python(tmp_path, monkeypatch):
    fields = {"name": "shop", "command": [sys.executable, mcp_shop.__file__], "env": ["SHOP_DEPOT"]}
    with pytest.raises(redraft.RedraftError, match="redraft tools add"):
        save_tools(fields, None)
    (tmp_path / "shop.yaml").write_text(json.dumps(fields | {"tools": ["order_status"]}))
    monkeypatch.setenv("SHOP_DEPOT", "Leeds")
    assert [each["name"] for each in as_json("tools", "add", tmp_path / "shop.yaml")] == [
        "order_status"
    ]
    assert call("order_status", order_id="A1").reply == "A1 has shipped from Leeds."

    back_up(tmp_path / "backup.zip")
    monkeypatch.setenv("REDRAFT_HOME", str(tmp_path / "other"))
    restore(tmp_path / "backup.zip")
    with pytest.raises(redraft.RedraftError, match="came in a backup"):
        call("order_status", order_id="A1")


def test_a_tool_is_added_and_edited_in_settings(shop):
    app = open_page("settings", tab="tools")
    typed = {"Name": "status", "Description": "Finds it.", "Address": "nowhere", "Key": KEY}
    for label, text in typed.items():
        widget(app, "text_input", label).set_value(text)
    assert "must be a URL" in page_text(click(checked(app.run()), "Add"))
    checked(widget(app, "text_input", "Address").set_value(shop.origin + "/{{order_id}}").run())
    assert "Only reads" in page_text(click(app, "Add"))
    checked(widget(app, "text_input", "Description").set_value("Finds an order.").run())
    click(app, "Save")
    assert load_settings().tools["status"].description == "Finds an order."
    assert call("status", order_id="A1").error is None
    assert shop.other_requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert KEY not in page_text(app)
