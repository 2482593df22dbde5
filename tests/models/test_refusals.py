import json
import threading

import pytest

import redraft
from redraft.core.settings import Price, Settings, save_settings
from redraft.models import ModelError, choose
from support.calling import TOOL, Caller, DictCache
from support.scripted_server import DEFAULT_ANSWER, DEFAULT_MODEL, Reply, error, hang

ECHOED = "insufficient funds; invalid API key; model not found; tools are not supported; per day"
GOOGLE = "type.googleapis.com/google.rpc."


def failure(status, message, **fields):
    return Reply(status=status, body={"error": {"message": message, **fields}})


def gemini_429(quota, delay="0.001s"):
    details = [
        {"@type": f"{GOOGLE}QuotaFailure", "violations": [{"quotaId": quota}]},
        {"@type": f"{GOOGLE}RetryInfo", "retryDelay": delay},
    ]
    said = {"code": 429, "message": "You exceeded your current quota.", "details": details}
    return Reply(status=429, body=[{"error": said}])


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (failure(400, "Odd.", failed_generation=ECHOED), "bad_request"),
        (failure(400, f"[{{'msg': 'Field required', 'input': '{ECHOED}'}}]"), "bad_request"),
        (Reply(status=422, body={"detail": [{"msg": "Odd.", "input": ECHOED}]}), "bad_request"),
        (failure(403, "Forbidden", metadata={"flagged_input": ECHOED}), "refused"),
        (failure(403, "Request blocked: prompt injection"), "refused"),
        (failure(403, "No", metadata={"limit_source": "openrouter_key_limit"}), "quota"),
        (failure(400, "Your credit balance is too low to access the API."), "quota"),
        (gemini_429("GenerateRequestsPerDayPerProjectPerModel-FreeTier"), "quota"),
        (failure(429, "Rate limit exceeded: free-models-per-day"), "quota"),
        (error(429, headers={"Retry-After": "7200"}), "quota"),
        (failure(404, "model: claude-9", type="not_found_error"), "unknown_model"),
        (failure(400, "registry.ollama.ai/library/gemma does not support tools"), "no_tools"),
        (failure(400, "`tool calling` is not supported with this model"), "no_tools"),
        (failure(404, "No endpoints found that support tool use."), "no_tools"),
        (failure(400, '"auto" tool choice requires --enable-auto-tool-choice'), "no_tools"),
    ],
)
def test_status_and_code_decide_and_echoed_text_never_does(server, either_api, caller, reply, kind):
    server.script(reply)
    with pytest.raises(ModelError) as raised:
        caller.chat(tools=[TOOL])
    assert (raised.value.kind, len(server.requests), caller.calls[0].cost) == (kind, 1, 0)
    assert "concurrency" not in str(raised.value)
    assert caller.chat(tools=[TOOL]) and server.requests[-1].tools == ["clock"]


@pytest.mark.parametrize(
    "reply",
    [
        failure(400, ECHOED, code="tool_use_failed"),
        failure(402, "Busy", code=402, metadata={"limit_source": "openrouter_in_flight_budget"}),
        gemini_429("GenerateRequestsPerMinutePerProjectPerModel"),
        Reply(finish_reason="function_call_filter: MALFORMED_FUNCTION_CALL"),
    ],
)
def test_what_passes_is_tried_again_as_it_was(server, caller, reply):
    server.script(reply)
    assert caller.chat(tools=[TOOL]).reply == DEFAULT_ANSWER
    assert server.requests[0].body == server.requests[1].body


def test_geminis_wait_and_openrouters_cause_are_read_from_the_body(server, caller):
    raw = json.dumps({"error": {"message": "top_k is odd"}})
    server.script(
        gemini_429("PerMinute", "900s"),
        failure(400, "Provider returned error", metadata={"raw": raw}),
    )
    with pytest.raises(ModelError, match="15 minutes"):
        caller.chat()
    with pytest.raises(ModelError, match="top_k is odd"):
        caller.chat()


@pytest.mark.parametrize("on_text", [None, len])
@pytest.mark.parametrize(("code", "requests"), [("invalid_prompt", 1), ("server_error", 5)])
def test_a_failed_response_is_retried_only_if_it_may_pass(
    server, caller, monkeypatch, on_text, code, requests
):
    monkeypatch.setenv("REDRAFT_MODEL_API", "responses")
    failed = {
        "id": "r",
        "status": "failed",
        "output": [],
        "error": {"code": code, "message": "No."},
    }
    event = f"data: {json.dumps({'type': 'response.failed', 'response': failed})}\n\n"
    streamed = Reply(body=event, headers={"Content-Type": "text/event-stream"})
    server.responder = lambda request: streamed if on_text else Reply(body=failed)
    with pytest.raises(ModelError) as raised:
        caller.chat(on_text=on_text)
    assert (len(server.requests), raised.value.fatal) == (requests, False)


@pytest.mark.parametrize("ending", ["content_filter", "content_filter: RECITATION"])
def test_a_filtered_reply_is_marked_and_never_cached(server, ending):
    caller = Caller(DictCache())
    server.script(Reply("It was the best of", finish_reason=ending))
    assert [caller.chat().finish_reason for _ in range(2)] == ["content_filter", "stop"]


@pytest.mark.parametrize(("price", "dollars"), [(None, 0.00125), (Price(input=4, output=0), 0.005)])
def test_writing_to_the_providers_cache_costs_a_quarter_more(server, caller, price, dollars):
    save_settings(Settings(prices={"gpt-6.1-terra": price} if price else {}))
    usage = {
        "prompt_tokens": 1000,
        "completion_tokens": 0,
        "prompt_tokens_details": {"cache_write_tokens": 1000},
    }
    server.script(Reply(body={"choices": [{"message": {"content": "Hi"}}], "usage": usage}))
    assert caller.chat(choose("author", "gpt-6.1-terra")).cost == pytest.approx(dollars)


def test_a_call_that_was_stopped_has_an_unknown_cost_and_a_refused_one_none(server):
    save_settings(Settings(prices={DEFAULT_MODEL: Price(input=1, output=1)}))
    server.script("Draft.", error(413), "Draft.", hang())
    assert redraft.ask("Why?").cost == pytest.approx(15e-6)
    assert redraft.ask("Why?", max_seconds=2).cost is None


@pytest.mark.parametrize(
    ("fingerprint", "words", "read", "cut"),
    [
        ("fp_ollama", 6000, 4096, True),
        ("fp_ollama", 4000, 4096, True),
        ("fp_ollama", 4000, 2050, True),
        ("fp_ollama", 4000, 30, True),
        ("fp_ollama", 4000, 5000, False),
        ("fp_ollama", 3000, 4090, False),
        ("", 6000, 4096, True),
        ("", 4000, 4096, False),
        ("", 6000, 10, False),
    ],
)
def test_a_prompt_that_the_server_cut_is_an_error(server, fingerprint, words, read, cut):
    usage = {"prompt_tokens": read, "completion_tokens": 5}
    body = {"choices": [{"message": {"content": "Hi"}}], "usage": usage}
    server.script(Reply(body=body | {"system_fingerprint": fingerprint}))
    run = redraft.ask("word " * words, strategy="direct")
    assert (run.stop_reason == "error", "OLLAMA_CONTEXT_LENGTH" in run.stop_detail) == (cut, cut)


def test_a_model_that_cant_use_tools_is_refused_before_any_call():
    with pytest.raises(redraft.RedraftError, match="can't use tools"):
        redraft.ask("Why?", model="SmolLM2-135M-Instruct", tools=["calculator"])


def test_wikimedia_gets_the_contact_and_three_requests_at_once(server, monkeypatch):
    monkeypatch.setenv("REDRAFT_WIKIPEDIA_URL", server.origin)
    save_settings(Settings(contact="ops@example.org"))
    three, inside, most = threading.Barrier(3, timeout=30), [], []

    def search(request):
        inside.append(1)
        three.wait()
        most.append(len(inside))
        three.wait()
        inside.pop()
        return {"query": {"pages": []}}

    server.routes["/w/api.php"] = search
    server.script(Reply(tool_calls=[("wikipedia", {"query": str(n)}) for n in range(6)]))
    redraft.ask("Why?", strategy="direct", tools=["wikipedia"])
    assert most == [3] * 6
    assert "ops@example.org" in server.other_requests[-1].headers["user-agent"]


def test_an_evals_summary_counts_the_tool_calls_that_failed(server):
    sums = [("calculator", {"expression": each}) for each in ("1/0", "2/0", "1+1")]
    server.script(Reply(tool_calls=sums))
    variant = redraft.Variant(name="v", strategy="direct", tools=["calculator"])
    results = redraft.evaluate(["Why?"], variant, checks="min_words:1")
    assert results.to_dict()["variants"][0]["failed_tool_calls"] == 2
    assert "2 of 3 tool calls" in repr(results)
