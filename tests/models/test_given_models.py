import json

import pytest
from langchain_core.language_models import FakeListChatModel
from langchain_openai import ChatOpenAI

import redraft
from redraft import Judge, RedraftError, Variant
from redraft.core.given_models import given_models
from support.evals import quietly
from support.scripted_server import Reply, ScriptedServer, critique, error, judgement, tool_call


@pytest.fixture
def theirs():
    """A server that Redraft's settings know nothing of."""
    with ScriptedServer() as server:
        yield server
    given_models.clear()


def chat(server, name="gpt-4o-mini", **options):
    return ChatOpenAI(model=name, base_url=server.url, api_key="theirs", max_retries=0, **options)


def fake(*replies):
    return FakeListChatModel(
        responses=[r if isinstance(r, str) else json.dumps(r) for r in replies]
    )


def test_any_chat_model_can_be_author_critic_and_judge(server):
    critic = fake(critique("revise"), critique())
    variant = Variant(name="v", model=fake("Draft.", "Better."), critic_model=critic)
    results = quietly(["Why?"], variant, judges="helpfulness", judge_model=fake(judgement(4)))
    run = redraft.load_run(results.to_frame().run_id[0])
    assert (run.answer, results.variants[0].scores["helpfulness"].mean) == ("Better.", 4)
    assert server.requests == []


def test_it_has_our_tools_retries_prices_and_cut_off_replies(theirs):
    cut = Reply("It is 4", finish_reason="length", usage=(1000, 500))
    theirs.script(error(429), tool_call("calculator", expression="6*7"), cut)
    run = redraft.ask(
        "Why?", model=chat(theirs), strategy="direct", tools="calculator", max_tokens=9
    )
    assert (run.answer, run.cut_short) == ("It is 4", "length")
    assert run.calls[-1].cost == pytest.approx(0.00045)
    assert (
        "42" in theirs.requests[-1].last and theirs.requests[-1].body["max_completion_tokens"] == 9
    )


def test_its_answers_are_judged_by_it_and_cached_under_its_settings(server, theirs):
    theirs.responder = lambda request: judgement(5) if "rubric" in request.text else None

    def cached(**options):
        variant = Variant(name="v", strategy="direct", model=chat(theirs, **options))
        return quietly(["Why?"], variant, judges="helpfulness").cached_calls

    assert [cached(), cached(), cached(temperature=1)] == [0, 2, 0]
    assert server.requests == []
    versions = [Judge(name="j", rubric="?", model=chat(theirs)).version for _ in range(2)]
    assert versions[0] == versions[1]


def test_an_eval_carries_on_only_when_it_is_given_again(theirs):
    theirs.script(error(401))
    results = quietly(["Why?"], Variant(name="v", strategy="direct", model=chat(theirs)))
    assert (results.status, "API key" in results.eval.status_detail) == ("stopped", True)
    given_models.clear()
    with pytest.raises(RedraftError, match="given again"):
        redraft.resume_eval()
    assert redraft.resume_eval(models=[chat(theirs)]).problems() == []


def test_one_that_cant_use_tools_is_an_error():
    run = redraft.ask("Why?", model=fake("Hi"), strategy="direct", tools="calculator")
    assert (run.stop_reason, run.details["error_kind"]) == ("error", "no_tools")


def test_a_graph_around_it_hears_of_each_call_once_and_streams_no_critique(theirs):
    theirs.responder = lambda request: critique() if "critic" in request.text else "Because."
    graph = redraft.graph(Variant(name="v", model=chat(theirs)))
    streamed = graph.stream({"messages": [("user", "Why?")]}, stream_mode="messages")
    assert [message.text for message, _ in streamed] == ["Because."]
    assert len(redraft.ask("Why?", graph).calls) == 2
