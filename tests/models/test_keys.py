import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redraft.core.settings import Endpoint, SettingsError
from redraft.models import ModelError, choose
from redraft.models.endpoints import (
    OPENAI_URL,
    add_endpoint,
    extra_headers,
    key_for,
    key_variable,
    parse_headers,
    remove_endpoint,
    save_endpoint,
    save_headers,
)
from redraft.models.text import TextRelay
from support.scripted_server import Reply, ScriptedServer, error

KEY = "sk-test-0123456789abcdef"
SAVED = "sk-saved-9876543210"


def test_an_endpoint_may_need_no_key(server, caller, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.setenv("OPENAI_ADMIN_KEY", "sk-admin-0123456789")
    caller.chat()
    assert "authorization" not in server.requests[0].headers


def test_each_address_gets_only_its_own_key(server, caller, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Proxy-Token: private")
    with ScriptedServer() as other:
        add_endpoint(Endpoint(name="other", url=other.url), SAVED)
        caller.chat(choose("author", "@environment"))
        caller.chat()
        caller.chat(choose("author", base_url=f"{other.origin}/agent"))
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert server.requests[0].headers["openai-organization"] == "org-private"
    saved, agent = (request.headers for request in other.requests)
    assert saved["authorization"] == f"Bearer {SAVED}"
    assert "authorization" not in agent
    everything = str([request.headers for request in other.requests + other.other_requests])
    assert KEY not in everything
    assert "private" not in everything


def test_the_environments_key_follows_the_environments_address(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert key_for(OPENAI_URL) == KEY
    monkeypatch.setenv("OPENAI_BASE_URL", "https://proxy.example/v1/")
    assert (key_for(OPENAI_URL), key_for("https://proxy.example/v1")) == (None, KEY)


def test_a_host_can_be_given_its_key_by_a_variable(server, caller, monkeypatch):
    with ScriptedServer() as agent:
        monkeypatch.setenv(key_variable(agent.url), SAVED)
        caller.chat(choose("author", base_url=agent.url))
    assert agent.requests[0].headers["authorization"] == f"Bearer {SAVED}"
    assert len({key_variable(f"https://a{mark}b.example") for mark in ".-é"}) == 3


def test_a_new_address_or_removal_forgets_the_key(home):
    first, second = "https://a.example/v1", "https://b.example/v1"
    add_endpoint(Endpoint(name="mine", url=first), SAVED)
    save_endpoint(Endpoint(name="mine", url=first, api="chat"), "")
    assert key_for(first) == SAVED
    assert SAVED not in (home / "settings.json").read_text()
    with pytest.raises(SettingsError, match="already"):
        add_endpoint(Endpoint(name="mine", url=second))
    save_endpoint(Endpoint(name="mine", url=second))
    assert (key_for(first), key_for(second)) == (None, None)
    save_endpoint(Endpoint(name="mine", url=second), SAVED)
    remove_endpoint("mine")
    assert SAVED not in (home / "secrets.json").read_text()


def test_a_redirect_is_not_followed(server, caller):
    with ScriptedServer() as elsewhere:
        server.script(Reply(status=307, headers={"Location": f"{elsewhere.url}/chat/completions"}))
        with pytest.raises(ModelError, match="HTTP 307"):
            caller.chat()
    assert elsewhere.requests == []


def test_a_mangled_key_is_named_and_not_shown(server, caller, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-first\nsecond")
    with pytest.raises(ModelError, match="Copy it again"):
        caller.chat()
    assert "sk-first" not in caller.calls[0].model_dump_json()


def test_azure_takes_its_own_header_and_paths(server, caller, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.origin)
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", SAVED)
    monkeypatch.setenv("AZURE_OPENAI_DEPLOYMENT", "prod")
    caller.chat(choose("author", max_tokens=7))
    monkeypatch.setenv("OPENAI_API_VERSION", "2024-10-21")
    caller.chat()
    current, dated = server.requests
    assert (current.path, current.model) == ("/openai/v1/chat/completions", "prod")
    assert current.body["max_completion_tokens"] == 7
    assert dated.path == "/openai/deployments/prod/chat/completions"
    assert dated.query == {"api-version": "2024-10-21"}
    assert (dated.headers["api-key"], dated.headers.get("authorization")) == (SAVED, None)
    monkeypatch.delenv("OPENAI_API_VERSION")
    pasted = f"{server.origin}/openai/deployments/mine/chat/completions?api-version=2025-01-01"
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", pasted)
    caller.chat()
    assert server.requests[-1].path == "/openai/deployments/mine/chat/completions"
    assert server.requests[-1].query == {"api-version": "2025-01-01"}


def test_extra_headers_go_to_their_address_alone_and_are_kept_as_keys(
    server, either_api, caller, home
):
    token = "gateway-0123456789"
    save_headers(server.url, parse_headers(f"X-Team: blue; X-Gateway: Bearer {token}"))
    server.script(f"You sent {token}.")
    assert caller.chat().reply == "You sent [redacted]."
    for request in (server.other_requests[0], server.requests[0]):
        assert (request.headers["x-team"], request.headers["x-gateway"]) == (
            "blue",
            f"Bearer {token}",
        )
    assert [f.name for f in home.iterdir() if token in f.read_text()] == ["secrets.json"]
    assert extra_headers(f"{server.url}/other") == {}
    with pytest.raises(SettingsError, match="Header 1") as raised:
        parse_headers(token)
    assert token not in str(raised.value)


def test_nothing_goes_to_langsmith_unasked(server, either_api, caller, monkeypatch):
    with ScriptedServer() as smith:
        monkeypatch.setenv("LANGSMITH_TRACING", "true")
        monkeypatch.setenv("LANGSMITH_ENDPOINT", smith.origin)
        monkeypatch.setenv("LANGSMITH_API_KEY", "lsv2-0123456789abcdef")
        code = "import redraft; assert redraft.ask('Why?').stop_reason == 'accepted'"
        subprocess.run([sys.executable, "-c", code], check=True)
    assert smith.other_requests == []


def test_an_echoed_key_is_redacted_everywhere(server, caller):
    deltas = []
    server.script(
        Reply(f"Your key is {KEY}.", tool_calls=[("send", {"key": KEY})]),
        error(401, f"{'x' * 290} {KEY}"),
    )
    caller.chat(on_text=deltas.append)
    with pytest.raises(ModelError) as raised:
        caller.chat()
    assert "".join(deltas) == caller.calls[0].reply == "Your key is [redacted]."
    assert KEY[:7] not in f"{raised.value} {raised.value.detail} {caller.calls}"
    assert raised.value.__cause__ is None


@given(
    st.lists(st.sampled_from([KEY, KEY[:9], "s", " a", "😀"])), st.integers(1, 30), st.integers(0)
)
def test_a_relay_shows_the_redacted_text_however_it_is_split_or_retried(parts, size, broke_at):
    text, shown = "".join(parts), []
    units = text.replace("😀", "\ud83d\ude00")
    deltas = [units[start : start + size] for start in range(0, len(units), size)]
    relay = TextRelay(shown.append, [KEY])
    for attempt in (deltas[: broke_at % (len(deltas) + 1)], deltas):
        relay.restart()
        for delta in attempt:
            relay.feed(delta)
    relay.finish()
    assert "".join(shown) == text.replace(KEY, "[redacted]")
