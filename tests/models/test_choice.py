import dataclasses
from datetime import date

import pytest

from redraft.core.settings import Endpoint, Price, Settings, SettingsError, save_settings
from redraft.models import ModelError, choose, estimate_cost
from redraft.models.endpoints import add_endpoint, list_endpoints, remove_endpoint
from redraft.models.listing import ListedModel, list_models, pick_model, shutdown_warning
from redraft.models.providers import OPENAI_URL
from redraft.models.quirks import Prompt, build_request
from support.calling import QUESTION
from support.scripted_server import DEFAULT_ANSWER, Reply, error, garbage

OTHER = Endpoint(name="other", url="https://other.example/v1")


@pytest.mark.parametrize(
    ("names", "author", "utility"),
    [
        (["gpt-6-astra", "gpt-5.6-terra", "gpt-6.1-terra", "gpt-6-luna"], 2, 3),
        (["gpt-4o", "gpt-5.4-mini", "gpt-5.10-mini", "gpt-5.10-mini-2026-01-01"], 2, 2),
        (["x/unknown", "openai/gpt-5-mini"], 1, 1),
        (["ft:llama:me", "llama"], 1, 1),
        (["llama3.2:3b", "qwen3:8b"], 0, 0),
    ],
)
def test_the_default_is_a_recent_mid_priced_model(names, author, utility):
    listed = [ListedModel(name) for name in names]
    assert pick_model(listed, "author") == names[author]
    assert pick_model(listed, "utility") == names[utility]


def test_lists_leave_out_other_kinds_of_model_and_warn_of_shutdowns(server):
    server.models = [
        "text-embedding-3-small",
        {"id": "o3-mini", "shutdown_date": "2020-01-01"},
        {"id": "gpt-4o-mini", "shutdown_date": "2999-01-14"},
        {"id": "staying", "shutdown_date": None},
        {"no": "name"},
    ]
    [endpoint] = list_endpoints()
    assert [(m.name, m.shutdown_date) for m in list_models(endpoint)] == [
        ("o3-mini", date(2020, 1, 1)),
        ("gpt-4o-mini", date(2999, 1, 14)),
        ("staying", None),
    ]
    assert choose("author").name == "staying"
    assert "shuts down on 14 January 2999" in shutdown_warning(endpoint, "gpt-4o-mini")
    assert "was due to shut down" in shutdown_warning(endpoint, "o3-mini")
    assert shutdown_warning(endpoint, "staying") is None
    assert len(server.other_requests) == 1


@pytest.mark.parametrize("reply", [error(404), error(401), error(500), garbage(), Reply(body={})])
def test_an_endpoint_with_no_usable_list_still_answers(server, caller, reply):
    server.routes["/v1/models"] = lambda _: reply
    assert caller.chat().reply == DEFAULT_ANSWER
    assert server.requests[0].model == "default"


def test_roles_have_their_own_models_and_settings(server):
    roles = {
        "author": {"model": "big@other", "temperature": 0.7},
        "judge": {"model": "strict@environment", "reasoning_effort": "high"},
    }
    save_settings(Settings(endpoints=[OTHER], roles=roles))
    assert (choose("author").ref, choose("author").temperature) == ("big@other", 0.7)
    assert choose("author", temperature=0).temperature == 0
    assert (choose("critic").ref, choose("critic").temperature) == ("big@other", None)
    assert (choose("judge").ref, choose("judge").reasoning_effort) == ("strict@environment", "high")
    assert choose("author", "bare").ref == "bare@other"
    remove_endpoint("other")
    assert choose("author").ref == "scripted-model@environment"


@pytest.mark.parametrize("name", ["plain", "@cf/meta/llama", "claude@20250219", "a/b:8b"])
def test_a_ref_gives_the_same_model_again(server, name):
    choice = choose("author", name)
    assert choice.name == name
    assert choose("author", choice.ref) == choice
    assert hash(choice) == hash(dataclasses.replace(choice))
    agent = choose("author", name, base_url=server.url)
    assert choose("author", agent.ref, base_url=server.url) == agent


def test_a_model_on_an_unknown_endpoint_is_sent_nowhere(server):
    with pytest.raises(ModelError, match='"gone", which is not set up'):
        choose("author", "m@gone")


def test_a_bad_address_names_its_variable(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "localhost:11434")
    with pytest.raises(SettingsError, match="OPENAI_BASE_URL"):
        choose("author")


def test_responses_is_the_default_on_openai_only(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test-0123456789")
    add_endpoint(OTHER)
    choices = [choose("author", ref) for ref in ("m@environment", "m@other")]
    assert choices[0].endpoint.url == OPENAI_URL
    requests = [build_request(c, c.endpoint, Prompt(QUESTION), frozenset()) for c in choices]
    assert [request.api for request in requests] == ["responses", "chat"]


def test_an_unknown_price_is_not_zero(server):
    assert estimate_cost(choose("author", "gpt-4o"), 1000, 1000) == pytest.approx(0.0125)
    for name in ("scripted-model", "gpt-oss-20b", "mistral-7b", "deepseek-r1", "gemma-3-4b-it"):
        assert estimate_cost(choose("author", name), 1000, 1000) is None
    assert estimate_cost(choose("author", "gpt-4o", base_url=server.url), 1000, 1000) is None
    assert estimate_cost(choose("author", "SmolLM2-135M-Instruct"), 1000, 1000) == 0


def test_a_known_host_has_its_own_prices():
    add_endpoint(Endpoint(name="router", url="https://openrouter.ai/api/v1"))
    assert estimate_cost(choose("author", "meta-llama/llama-3.3-70b-instruct"), 1000, 1000) > 0


def test_the_users_price_wins_and_can_be_for_one_endpoint(server):
    prices = {"gpt-4o": Price(input=1, output=2), "gpt-4o@other": Price(input=0, output=0)}
    save_settings(Settings(endpoints=[OTHER], prices=prices))
    assert estimate_cost(choose("author", "gpt-4o@environment"), 1e6, 1e6) == 3
    assert estimate_cost(choose("author", "gpt-4o@other"), 1e6, 1e6) == 0


@pytest.mark.parametrize(
    ("usage", "cost"),
    [
        ({"prompt_tokens": 1000, "completion_tokens": 100}, 0.0035),
        (
            {
                "prompt_tokens": 1000,
                "completion_tokens": 100,
                "prompt_tokens_details": {"cached_tokens": 800},
            },
            0.0025,
        ),
        ({"prompt_tokens": 1000, "completion_tokens": 100, "cost": 0.5}, 0.5),
        ({"prompt_tokens": 0, "completion_tokens": 0}, None),
        ({"prompt_tokens": "many", "completion_tokens": -1}, None),
        (None, None),
    ],
)
def test_cost_follows_what_the_reply_reports(server, caller, usage, cost):
    choices = [{"message": {"content": "Hi"}}]
    server.script(Reply(body={"model": "gpt-4o-2024-08-06", "choices": choices, "usage": usage}))
    assert caller.chat(choose("author", "my-deployment")).cost == pytest.approx(cost)


def test_characters_that_nobody_sees_are_no_part_of_a_models_name(server):
    assert choose("author", "\ufeffft:\u2060base:\u200bid").name == "ft:base:id"
