import asyncio
import json
import subprocess
import sys
import threading

import pytest

from redraft.core.settings import Price, Settings, save_settings
from redraft.models import ModelError, UnreadableReply, choose
from support.calling import QUESTION, TOOL, Caller, DictCache
from support.scripted_server import DEFAULT_ANSWER, Reply, error, hang, judgement, tool_call

streaming_or_not = pytest.mark.parametrize("on_text", [None, len], ids=["whole", "streamed"])


@streaming_or_not
def test_a_call_is_recorded(server, either_api, caller, on_text):
    server.script(Reply("Because of\u2028scattering.", usage=(1000, 500)))
    call = caller.chat(choose("author", "gpt-4o-mini"), on_text=on_text)
    assert caller.calls == [call]
    assert (call.reply, call.finish_reason) == ("Because of\u2028scattering.", "stop")
    assert (call.messages, call.model, call.endpoint) == (QUESTION, "gpt-4o-mini", server.url)
    assert (call.input_tokens, call.output_tokens) == (1000, 500)
    assert call.cost == pytest.approx(0.00045)
    assert call.seconds > 0
    assert server.requests[0].path.endswith("responses") == (either_api == "responses")


def test_only_what_was_set_is_sent(server, caller):
    caller.chat()
    caller.chat(choose("author", temperature=0, reasoning_effort="low", max_tokens=9))
    plain, tuned = (request.body for request in server.requests)
    assert plain == {"model": "scripted-model", "messages": QUESTION}
    assert tuned == plain | {"temperature": 0, "reasoning_effort": "low", "max_tokens": 9}


def test_responses_requests_are_in_that_apis_words(server, caller, monkeypatch):
    monkeypatch.setenv("REDRAFT_MODEL_API", "responses")
    asked = {"id": "c1", "type": "function", "function": {"name": "clock", "arguments": "{bad"}}
    messages = [
        *QUESTION,
        {"role": "assistant", "content": None, "tool_calls": [asked]},
        {"role": "tool", "tool_call_id": "c1", "content": "Noon"},
    ]
    choice = choose("author", "gpt-5.4", temperature=0.5, reasoning_effort="low", max_tokens=99)
    call = caller.chat(choice, messages, tools=[TOOL])
    body = server.requests[0].body
    assert (body["reasoning"], body["max_output_tokens"]) == ({"effort": "low"}, 99)
    assert body["store"] is False
    assert [item["type"] for item in body["input"][1:]] == ["function_call", "function_call_output"]
    assert body["tools"][0]["name"] == "clock"
    assert "temperature" not in body
    assert call.parameters["not_sent"] == ["temperature"]


@streaming_or_not
def test_tool_requests_keep_their_arguments_as_written(server, either_api, caller, on_text):
    server.script(Reply(tool_calls=[("clock", {"zone": "UTC"}), ("clock", "{broken")]))
    call = caller.chat(tools=[TOOL], on_text=on_text)
    assert [each.arguments for each in call.tool_requests] == ['{"zone": "UTC"}', "{broken"]
    assert call.finish_reason == "tool_calls"


@streaming_or_not
def test_unusual_endings_are_named(server, either_api, caller, on_text):
    server.script(
        Reply(refusal="I can't help."),
        Reply(" "),
        Reply("It is bec", finish_reason="length"),
        Reply(finish_reason="content_filter"),
    )
    calls = [caller.chat(on_text=on_text) for _ in range(4)]
    assert [c.finish_reason for c in calls] == ["refusal", "empty", "length", "content_filter"]
    assert calls[0].reply == "I can't help."


def test_half_a_character_never_reaches_a_record(server, caller):
    server.script("Smile \ud83d")
    assert caller.chat().reply == "Smile \ufffd"


def test_half_a_character_in_a_question_is_sent(server, caller):
    caller.chat(messages=[{"role": "user", "content": "caf\udce9"}])
    assert server.requests[0].last == "caf\ufffd"


@pytest.mark.parametrize(
    ("retried", "shown"), [("one two three four", "one two three four"), ("Other text", "one two ")]
)
def test_a_stream_retried_half_way_is_not_doubled(server, either_api, caller, retried, shown):
    deltas, read = [], threading.Event()
    server.script(Reply("one two three four", pause=read, cut=True), retried)

    def on_text(delta):
        deltas.append(delta)
        if "two" in delta:
            read.set()

    assert caller.chat(on_text=on_text).reply == retried
    assert "".join(deltas) == shown


def test_a_stream_that_ends_early_is_not_an_answer(server, caller):
    chunk = json.dumps({"choices": [{"delta": {"content": "Half an"}}]})
    early = Reply(body=f"data: {chunk}\n\n", headers={"Content-Type": "text/event-stream"})
    server.responder = lambda _: early
    with pytest.raises(ModelError, match="broke off"):
        caller.chat(on_text=len)


def test_a_server_that_ignores_stream_is_still_read(server, caller):
    server.script(Reply(body={"choices": [{"message": {"content": "Whole."}}]}))
    deltas = []
    call = caller.chat(on_text=deltas.append)
    assert (deltas, call.reply, call.input_tokens) == (["Whole."], "Whole.", None)


@pytest.mark.parametrize("reply", [hang(), error(429, headers={"Retry-After": "250"})])
def test_cancelling_ends_a_wait_and_is_recorded(server, caller, reply):
    server.script(reply)

    async def cancel(gateway):
        task = asyncio.create_task(caller.start(gateway))
        await asyncio.to_thread(server.wait_for_requests, 1)
        task.cancel()
        await asyncio.wait([task], timeout=60)
        return task.cancelled()

    assert caller.run(cancel)
    assert [call.error for call in caller.calls] == ["It was stopped."]


def test_before_call_stops_spending_but_not_the_cache(server):
    caller = Caller(DictCache())
    caller.chat()

    async def capped(gateway):
        gateway.before_call = lambda: 1 / 0
        assert (await caller.start(gateway)).cached
        await caller.start(gateway, salt="new")

    with pytest.raises(ZeroDivisionError):
        caller.run(capped)
    assert (len(server.requests), len(caller.calls)) == (1, 2)


def test_the_rate_limit_spaces_requests(server, caller, monkeypatch):
    waits, sleep = [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: waits.append(seconds) or sleep(0))
    caller.run(
        lambda gateway: asyncio.gather(*(caller.start(gateway) for _ in range(3))),
        requests_per_minute=0.1,
    )
    assert [round(wait / 600) for wait in waits if wait > 60] == [1, 2]


def test_a_cached_call_keeps_its_cost_and_time(server):
    caller, deltas = Caller(DictCache()), []
    server.script(tool_call("clock"))
    choice = choose("author", "gpt-4o-mini")
    first, second = caller.chat(choice), caller.chat(choice, on_text=deltas.append)
    own = {"call_id", "started_at", "cached"}
    assert second.model_dump(exclude=own) == first.model_dump(exclude=own)
    assert (first.cached, second.cached, len(server.requests)) == (False, True, 1)
    assert first.call_id != second.call_id


def test_every_part_of_a_request_is_in_its_cache_key(server, monkeypatch):
    caller = Caller(DictCache())
    caller.chat()
    caller.chat(salt="repeat 1")
    caller.chat(tools=[TOOL])
    caller.chat(messages=[{"role": "user", "content": "Other"}])
    caller.chat(choose("author", "other"))
    caller.chat(choose("author", temperature=0))
    caller.chat(choose("author", max_tokens=5))
    caller.chat(choose("author", reasoning_effort="low"))
    caller.structured()
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.origin}/elsewhere")
    caller.chat(choose("author", "scripted-model"))
    assert len(server.requests) == len(caller.cache) == 10


def test_a_price_set_later_reaches_cached_calls(server):
    caller = Caller(DictCache())
    assert caller.chat().cost is None
    save_settings(Settings(prices={"scripted-model": Price(input=1, output=2)}))
    assert caller.chat().cost == pytest.approx(20e-6)


def test_identical_requests_in_flight_share_a_reply_but_not_a_failure(server):
    caller = Caller(DictCache())
    server.script(error(400))
    failed, paid, *shared = caller.run(
        lambda g: asyncio.gather(*(caller.start(g) for _ in range(4)), return_exceptions=True)
    )
    assert isinstance(failed, ModelError)
    assert [call.cached for call in (paid, *shared)] == [False, True, True]
    assert len(server.requests) == 2


def test_empty_and_unreadable_replies_are_not_cached(server):
    caller = Caller(DictCache())
    server.script("", "No idea.", "Still none.")
    caller.chat()
    with pytest.raises(UnreadableReply) as raised:
        caller.structured()
    assert raised.value.raw == "Still none."
    assert (caller.cache, len(caller.calls)) == ({}, 3)


def test_a_second_ask_is_replayed_with_the_first(server):
    caller = Caller(DictCache())
    server.script(judgement(9), judgement(4))
    assert caller.structured().score == caller.structured().score == 4
    assert "less than or equal to 5" in server.requests[1].last
    assert [call.cached for call in caller.calls] == [False, False, True, True]
    assert caller.calls[3].messages == server.requests[1].messages


def test_a_cached_call_does_not_load_the_client(server, home):
    caller = Caller(DictCache())
    caller.chat()
    script = f"""
import asyncio, sys
from redraft.models import Gateway, choose
gateway = Gateway({dict(caller.cache)!r})
call = gateway.chat(choose("author"), {QUESTION!r}, role="author", on_call=id)
print(asyncio.run(call).reply, {{"openai", "langchain_openai", "streamlit"}} & set(sys.modules))
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.strip() == f"{DEFAULT_ANSWER} set()"


def test_calls_are_not_traced(server, caller, monkeypatch):
    from langchain_core.tracers.context import collect_runs

    with collect_runs() as tracer:
        caller.chat()
    assert tracer.traced_runs == []


def test_the_record_is_what_was_sent(server, caller):
    call = caller.chat(choose("author", "m"), [{"role": "system", "content": "Hi"}, *QUESTION])
    assert server.requests[0].body == {"model": "m", "messages": call.messages}
