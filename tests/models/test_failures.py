import asyncio
import json
import time
from email.utils import formatdate

import pytest

from redraft.core.settings import Settings, save_settings
from redraft.models import ModelError, choose
from redraft.models.doctor import examine
from support.calling import QUESTION, TOOL
from support.scripted_server import (
    DEFAULT_ANSWER,
    Reply,
    ScriptedServer,
    error,
    garbage,
    hang,
    judgement,
)


@pytest.fixture
def waits(monkeypatch):
    """The sleeps asked for, which pass at once on a clock that jumps."""
    asked, sleep, monotonic = [], asyncio.sleep, time.monotonic
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: asked.append(seconds) or sleep(0))
    monkeypatch.setattr(time, "monotonic", lambda: monotonic() + sum(asked))
    return asked


@pytest.mark.parametrize(
    ("reply", "kind", "words"),
    [
        (error(401, "Incorrect API key provided"), "bad_key", "did not accept the API key"),
        (error(400, "API key not valid."), "bad_key", "API key"),
        (error(403, "Forbidden"), "bad_key", "API key"),
        (error(429, "Check your plan.", code="insufficient_quota"), "quota", "is spent"),
        (error(402, "Buy credits"), "quota", "is spent"),
        (error(404, "The model `x` does not exist"), "unknown_model", "no model called"),
        (error(404, "Gone", code="DeploymentNotFound"), "unknown_model", "no model called"),
        (Reply(status=404, body={"error": "model 'x' not found"}), "unknown_model", "Settings"),
        (Reply(status=404, body="404 page not found"), "bad_address", "end in /v1"),
        (error(400, "Too big", code="context_length_exceeded"), "too_long", "too long"),
        (error(429, "Request too large for gpt-4o"), "too_long", "too long"),
        (error(400, "Blocked", code="content_filter"), "refused", "content filter"),
        (error(400, "Odd request"), "bad_request", "It said: Odd request"),
        (Reply(body={"error": {"code": 402, "message": "No credit"}}), "quota", "No credit"),
    ],
)
def test_hopeless_calls_fail_at_once_in_plain_words(server, caller, reply, kind, words):
    server.script(reply)
    with pytest.raises(ModelError, match=words) as raised:
        caller.chat()
    assert raised.value.kind == kind
    assert raised.value.fatal == (kind in ("bad_key", "quota", "unknown_model", "bad_address"))
    assert len(server.requests) == 1
    assert [(call.error, call.messages) for call in caller.calls] == [(str(raised.value), QUESTION)]


@pytest.mark.parametrize(
    "fault",
    [
        error(429),
        error(429, "You exceeded your current quota. Please retry in 2s."),
        error(500),
        Reply(status=502, body="<html>Bad gateway</html>"),
        garbage(),
        Reply("Dropped", cut=True),
        Reply(body={"choices": []}),
        Reply(body={"choices": [{"message": {"content": 7}}]}),
        Reply(body=[1]),
        Reply(body={"choices": [{"finish_reason": "error", "message": {"content": "Par"}}]}),
    ],
)
def test_passing_faults_are_retried(server, caller, fault):
    server.script(fault)
    call = caller.chat()
    assert (call.reply, call.parameters["attempts"], caller.calls) == (DEFAULT_ANSWER, 2, [call])


def test_retry_after_is_obeyed_in_each_of_its_forms(server, caller, waits):
    caller.chat()  # Loads the client, which takes long enough to spoil the date below.
    server.script(
        error(429, headers={"Retry-After": "7"}),
        error(503, headers={"retry-after-ms": "1500"}),
        error(503, headers={"Retry-After": formatdate(time.time() + 200, usegmt=True)}),
        error(503, headers={"Retry-After": "soon"}),
    )
    caller.chat()
    seconds, milliseconds, dated, unreadable = (wait for wait in waits if wait)
    assert (seconds, milliseconds) == (7, 1.5)
    assert 100 < dated <= 200
    assert unreadable < 1
    assert caller.statuses[0] == ("scripted-model is busy. Trying again in 7 s.", None)


def test_a_wait_of_hours_is_reported_and_not_sat_out(server, caller):
    server.script(error(429, headers={"Retry-After": "7200"}))
    with pytest.raises(ModelError, match="120 minutes"):
        caller.chat()


def test_retries_end(server, caller):
    server.responder = lambda _: error(500, "Oops")
    with pytest.raises(ModelError, match="HTTP 500") as raised:
        caller.chat()
    assert (len(server.requests), raised.value.fatal) == (5, False)


@pytest.mark.parametrize("on_text", [None, len])
def test_calls_time_out(server, caller, on_text):
    save_settings(Settings(timeout_seconds=0.05))
    server.responder = lambda _: hang()
    with pytest.raises(ModelError, match=r"timed out after 0\.05 seconds"):
        caller.chat(on_text=on_text)
    assert caller.calls[0].parameters["attempts"] == 2


def test_a_stopped_server_is_named(caller, monkeypatch):
    with ScriptedServer() as stopped:
        monkeypatch.setenv("OPENAI_BASE_URL", stopped.url)
    with pytest.raises(ModelError, match="that the server is running") as raised:
        caller.chat()
    assert raised.value.kind == "connection"


def rejecting(server, name, message, status=400):
    server.responder = lambda r: error(status, message) if name in json.dumps(r.body) else None


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("temperature", "Unsupported value: 'temperature' does not support 0.2 with this model."),
        ("reasoning_effort", "Unrecognized request argument supplied: reasoning_effort"),
        ("max_tokens", "'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
        ("stream_options", "Extra inputs are not permitted: stream_options"),
        ("stream", "Your organization must be verified to stream this model."),
        ("system", "System role not supported"),
    ],
)
def test_what_a_model_rejects_is_learnt_once(server, caller, name, message):
    rejecting(server, f'"{name}"', message)
    choice = choose("author", temperature=0.2, reasoning_effort="low", max_tokens=50)
    messages = [{"role": "system", "content": "Be brief."}, *QUESTION]
    for _ in range(2):
        call = caller.chat(choice, messages, tools=[TOOL], on_text=len)
    assert (call.reply, len(server.requests)) == (DEFAULT_ANSWER, 3)
    assert "Be brief." in server.requests[-1].text
    assert 50 in server.requests[-1].body.values()
    left_out = [name] if name in ("temperature", "reasoning_effort") else []
    assert call.parameters.get("not_sent", []) == left_out
    assert len(caller.statuses) == len(left_out)


def test_a_guess_that_did_not_help_is_not_learnt(server, caller):
    server.script(error(400, "Bad temperature"), error(400, "Still bad"))
    with pytest.raises(ModelError):
        caller.chat(choose("author", temperature=0.2))
    assert caller.chat(choose("author", temperature=0.2)).parameters == {"temperature": 0.2}


def test_a_model_that_needs_the_responses_api_gets_it(server, caller):
    rejecting(server, '"messages"', "Function tools are not supported here. Use /v1/responses.")
    caller.chat(tools=[TOOL])
    assert (server.requests[-1].path, server.requests[-1].tools) == ("/v1/responses", ["clock"])


@pytest.mark.parametrize(
    ("rejected", "status", "then"),
    [("json_schema", 400, "json_object"), ("response_format", 422, None)],
)
def test_without_schema_output_the_shape_goes_in_the_prompt(server, caller, rejected, status, then):
    def respond(request):
        if rejected in json.dumps(request.body):
            return error(status, f"{rejected} is not supported")
        return f"Here:\n```json\n{json.dumps(judgement(3))}\n```"

    server.responder = respond
    assert caller.structured().score == 3
    server.requests.clear()
    caller.structured()
    [request] = server.requests
    assert '"score"' in request.last
    assert request.body.get("response_format", {}).get("type") == then
    assert caller.calls[-1].messages == request.messages


def test_a_server_that_ignores_the_schema_is_told_it_in_words(server, caller):
    server.responder = lambda request: judgement(2) if "JSON schema" in request.last else "Fine."
    assert caller.structured().score == caller.structured().score == 2
    assert len(server.requests) == 3


def test_the_doctor_says_what_works_and_what_to_change(server):
    def states(**settings):
        diagnosis = asyncio.run(examine(choose("author", **settings)))
        return [each.state for each in diagnosis.findings], diagnosis

    rejecting(server, "temperature", "temperature is not supported")
    found, diagnosis = states(temperature=1)
    assert found == ["limited", "works", "works", "limited", "limited"]
    assert "temperature" in diagnosis.findings[0].text

    server.script("OK", "One", "No", "No", error(400, "gemma does not support tools"))
    found, diagnosis = states()
    assert (found, diagnosis.answers) == (["works", "limited", "fails", "fails", "limited"], True)

    server.script(error(401))
    found, diagnosis = states()
    assert (found, "API key" in diagnosis.sentence) == (["fails"], True)


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "Request contains an invalid argument."),
        error(500, "Failed to parse grammar."),
        error(501, "Not implemented."),
    ],
)
def test_a_schema_that_is_refused_without_being_named_is_left_out(server, caller, refusal):
    server.responder = lambda r: refusal if "response_format" in r.body else judgement(2)
    assert caller.structured().score == caller.structured().score == 2
    assert ["response_format" in each.body for each in server.requests] == [True, False, False]


def test_a_refusal_for_another_reason_does_not_cost_later_calls_their_schema(server, caller):
    server.script(error(400, "Odd."), error(400, "Odd."), judgement(2))
    with pytest.raises(ModelError, match="Odd"):
        caller.structured()
    assert caller.structured().score == 2 and "response_format" in server.requests[-1].body
