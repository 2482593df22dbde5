import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import openai
import pytest

from redraft.api import chat
from redraft.core.records import Variant
from redraft.experiments import lifecycle
from redraft.library.queries.variants import save_variant
from support.live import greeting, rows, serving, wait_until
from support.scripted_server import DEFAULT_ANSWER, Reply, critique, error, hang

QUESTION = [{"role": "user", "content": "Hello?"}]


def keyed(key):
    return {"extra_headers": {"Idempotency-Key": key}}


@pytest.mark.parametrize("stream", [False, True])
def test_only_the_delivered_answer_is_sent_with_the_runs_id(project, api, server, stream):
    revised = "Much better, café.\n" * 30 + "The end."
    server.script("A secret draft.", critique("revise", 2), revised, critique())
    if stream:
        options = {"stream_options": {"include_usage": True}}
        with api.openai.chat.completions.stream(model="reflect", messages=QUESTION, **options) as s:
            reply = s.get_final_completion()
    else:
        reply = api.ask("reflect", temperature=0.3, user="")
    assert (reply.choices[0].message.content, reply.choices[0].finish_reason) == (revised, "stop")
    assert "secret" not in reply.model_dump_json()
    assert (reply.usage.prompt_tokens, reply.usage.total_tokens) == (40, 60)
    assert rows(project, "SELECT run_id, source, answer FROM runs") == [(reply.id, "live", revised)]


def test_the_clients_system_message_turns_and_variables_reach_the_agent(project, api, server):
    save_variant(
        project, Variant(name="shop", strategy="direct", system="Serve a {{tier}} customer.")
    )
    messages = [
        {"role": "system", "content": "Reply in French."},
        {"role": "user", "content": "I ordered a lamp."},
        {"role": "assistant", "content": "Merci."},
        {"role": "assistant", "content": None},
        {"role": "user", "content": [{"type": "text", "text": "Where is {{tier}}?"}]},
    ]
    api.openai.chat.completions.create(model="shop", messages=messages, metadata={"tier": "gold"})
    assert server.requests[0].messages == [
        {"role": "system", "content": "Serve a gold customer.\n\nReply in French."},
        *messages[1:3],
        {"role": "user", "content": "Where is {{tier}}?"},
    ]
    with pytest.raises(openai.BadRequestError, match="metadata"):
        api.ask("shop")
    assert rows(project, "SELECT stop_reason FROM runs ORDER BY 1") == [("done",), ("error",)]


def test_the_user_picks_the_arm_and_each_state_routes_as_documented(project, api, server):
    greeting(project, start=False)

    def given(user, model="greeting"):
        reply = api.ask(model, user=user)
        assert server.requests[-1].messages[0]["content"] == f"Be {reply.redraft['arm']}."
        return reply.redraft["arm"], reply.redraft["experiment"]

    assert given("Alice") == ("plain", None)
    lifecycle.start(project, "greeting")
    save_variant(project, Variant(name="warm", strategy="direct", system="Edited since the start."))
    assert [given("alice"), given("Alice")] == [("plain", "greeting"), ("warm", "greeting")]
    assert api.ask("greeting", safety_identifier="Alice").redraft["version"] == 1
    lifecycle.pause(project, "greeting")
    assert given("Alice") == given("newcomer") == ("plain", None)
    lifecycle.start(project, "greeting")
    assert given("Alice") == ("warm", "greeting")
    lifecycle.promote(project, "greeting", "support", "warm", force=True)
    assert given("alice") == given("alice", "support") == ("warm", None)
    lifecycle.roll_back(project, "support")
    assert given("Alice") == given("Alice", "support") == ("plain", None)
    assert rows(project, "SELECT user_id, arm FROM assignments ORDER BY 2") == [
        ("alice", "plain"),
        ("Alice", "warm"),
    ]

    kinds = {model.id: model.kind for model in api.openai.models.list()}
    assert kinds.items() >= {"greeting": "experiment", "support": "live", "warm": "variant"}.items()
    assert api.openai.models.retrieve("warm@1").kind == "variant"
    assert [api.ask(name).redraft["version"] for name in ("warm", "warm@1")] == [2, 1]


def test_bad_requests_get_openai_errors_and_cost_nothing(project, api, server, tmp_path):
    greeting(project)
    (tmp_path / "own.yaml").write_text("name: own")
    image = [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "x"}}]}]
    for changes, status, code, param in [
        ({"model": "nope"}, 404, "model_not_found", "model"),
        ({"model": "warm@9"}, 404, "model_not_found", "model"),
        ({"model": str(tmp_path / "own.yaml")}, 404, "model_not_found", "model"),
        ({"model": "greeting"}, 400, "user_required", "user"),
        ({"messages": []}, 400, "invalid_request", "messages"),
        ({"messages": [{"role": "user", "content": " "}]}, 400, "invalid_request", "messages"),
        ({"messages": image}, 400, "invalid_request", "messages.0.content"),
        ({"n": 2}, 400, "unsupported_parameter", "n"),
        ({"tools": [{"type": "function"}]}, 400, "unsupported_parameter", "tools"),
    ]:
        with pytest.raises(openai.APIStatusError) as refusal:
            api.openai.chat.completions.create(
                **{"model": "direct", "messages": QUESTION} | changes
            )
        assert (refusal.value.status_code, refusal.value.code) == (status, code)
        assert refusal.value.param == param
    assert not server.requests and not rows(project, "SELECT * FROM assignments")


@pytest.mark.parametrize("stream", [False, True])
def test_a_failed_run_is_a_502_that_is_not_retried_and_its_user_still_counts(
    project, api, server, stream
):
    greeting(project)
    server.responder = lambda _: error(401, "Bad key sk-test-0123456789abcdef")
    retrying = api.openai.with_options(max_retries=3).chat.completions
    with pytest.raises(openai.InternalServerError) as failure:
        retrying.create(model="greeting", user="Alice", messages=QUESTION, stream=stream)
    assert failure.value.status_code == 502 and "0123456789" not in failure.value.message
    run_id = failure.value.response.headers["x-redraft-run-id"]
    assert rows(project, "SELECT run_id, stop_reason FROM runs") == [(run_id, "error")]
    assert rows(project, "SELECT arm FROM assignments") == [("warm",)]


def test_a_slow_stream_is_kept_alive_and_can_still_end_in_an_error(api, server, monkeypatch):
    monkeypatch.setattr(chat, "KEEP_ALIVE_SECONDS", 0.02)
    failure, gate = error(400, "No."), threading.Event()
    failure.gate = gate
    server.script(failure)
    stream = api.ask("direct", stream=True)
    gate.set()
    with pytest.raises(openai.APIError, match="It said: No"):
        list(stream)


def test_a_cut_off_answer_says_so(api, server):
    server.script(Reply("Half an ans", finish_reason="length"))
    assert api.ask("direct").choices[0].finish_reason == "length"


@contextmanager
def request_then_hang_up(api, header="", **body):
    text = json.dumps({"model": "direct", "messages": QUESTION} | body)
    with socket.create_connection(("127.0.0.1", api.http.base_url.port)) as connection:
        head = f"POST /v1/chat/completions HTTP/1.1\r\nHost: localhost\r\n{header}"
        connection.sendall(f"{head}Content-Length: {len(text)}\r\n\r\n{text}".encode())
        yield


@pytest.mark.parametrize("stream", [False, True])
def test_a_client_that_leaves_stops_its_run_and_frees_its_place(project, server, stream):
    server.script(hang())
    with serving(project, runs=1) as api:
        with request_then_hang_up(api, stream=stream):
            server.wait_for_requests(1)
            with pytest.raises(openai.RateLimitError) as refusal:
                api.ask("direct")
            assert refusal.value.response.headers["retry-after"] == "1"
        wait_until(lambda: rows(project, "SELECT stop_reason FROM runs") == [("cancelled",)])
        assert api.ask("direct").choices[0].message.content == DEFAULT_ANSWER


def test_with_a_key_the_run_outlives_its_client_and_every_retry_gets_it(project, api, server):
    gate = threading.Event()
    server.script(Reply("Only once.", gate=gate))
    with request_then_hang_up(api, "Idempotency-Key: k\r\n"):
        server.wait_for_requests(1)
    with ThreadPoolExecutor(3) as pool:
        retries = [pool.submit(api.ask, "direct", **keyed("k")) for _ in range(3)]
        wait_until(lambda: len(api.server.load.runs) == 4)
        gate.set()
    answers = {(r.result().id, r.result().choices[0].message.content) for r in retries}
    assert list(answers) == rows(project, "SELECT run_id, answer FROM runs")
    assert len(server.requests) == 1
    with pytest.raises(openai.UnprocessableEntityError, match="another body"):
        api.ask("direct", "Something else?", **keyed("k"))


def test_a_key_whose_run_failed_can_be_tried_again(api, server):
    server.script(error(400))
    with pytest.raises(openai.InternalServerError):
        api.ask("direct", **keyed("k"))
    assert api.ask("direct", **keyed("k")).id == api.ask("direct", **keyed("k")).id
    assert len(server.requests) == 2
