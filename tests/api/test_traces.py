import gzip
from datetime import UTC, datetime, timedelta

import openai
import pytest
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

import redraft
from redraft.importers.traffic import staging
from redraft.projects.deletion.removal import delete_runs
from redraft.runs.queries.feedback import give_feedback
from redraft.runs.selection import Selection
from support.live import rows, serving, wait_until
from support.scripted_server import tool_call
from support.traces import traces
from support.traffic import LOGS

EARLY, LATE = (LOGS / "otlp.jsonl").read_text("utf-8").splitlines()
AS_JSON = {"Content-Type": "application/json"}


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(staging, "QUIET_WITH_ROOT", timedelta())


def send(api, body, **headers):
    return api.http.post("/traces", content=body, headers=AS_JSON | headers)


def the_run(project, where):
    [(run_id,)] = wait_until(lambda: rows(project, f"SELECT run_id FROM runs WHERE {where}"))
    return redraft.load_run(run_id)


def instrumentor(convention, monkeypatch):
    if convention == "OpenInference":
        from openinference.instrumentation.openai import OpenAIInstrumentor
    else:
        monkeypatch.setenv("OTEL_SEMCONV_STABILITY_OPT_IN", "gen_ai_latest_experimental")
        monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "span_only")
        from opentelemetry.instrumentation.openai_v2 import OpenAIInstrumentor
    return OpenAIInstrumentor()


@pytest.mark.parametrize(
    ("convention", "packing"),
    [("GenAI", Compression.Gzip), ("OpenInference", Compression.NoCompression)],
)
def test_a_real_instrumentations_trace_is_one_run(
    project, api, server, monkeypatch, convention, packing
):
    provider = TracerProvider(resource=Resource({"service.name": "shop"}), shutdown_on_exit=False)
    exporter = OTLPSpanExporter(f"{api.url}/traces", compression=packing)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    server.script(tool_call("find", order="007"), "On Friday.")
    chat = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "When?"}]
    (patch := instrumentor(convention, monkeypatch)).instrument(tracer_provider=provider)
    try:
        outer = provider.get_tracer("shop").start_as_current_span(
            "help", attributes={"user.id": "u"}
        )
        with openai.OpenAI() as client, outer:
            asked = client.chat.completions.create(model="m", messages=chat).choices[0].message
            told = {"role": "tool", "tool_call_id": asked.tool_calls[0].id, "content": "Friday"}
            chat += [asked.model_dump(exclude_none=True), told]
            client.chat.completions.create(model="m", messages=chat)
    finally:
        patch.uninstrument()
        provider.shutdown()
    run = the_run(project, "true")
    assert (run.question, run.answer, run.case.instructions) == ("When?", "On Friday.", "Be brief.")
    assert (run.variant.name, run.user_id, run.source) == ("shop", "u", "live")
    assert rows(project, "SELECT input_tokens, output_tokens FROM runs") == [(20, 10)]
    assert [(c.model, c.reply) for c in run.calls if c.role == "tool"] == [("find", "Friday")]


def test_spans_that_come_late_or_twice_complete_the_same_run(project, api):
    assert send(api, LATE).json() == {}
    first = the_run(project, "user_id = 'u1' AND input_tokens = 20")
    give_feedback(project, first.run_id, "up", "")
    for body in (LATE, EARLY, EARLY):
        assert send(api, gzip.compress(body.encode()), **{"Content-Encoding": "gzip"}).is_success
    whole = the_run(project, "input_tokens = 30")
    assert (whole.run_id, whole.answer, len(whole.calls)) == (first.run_id, first.answer, 3)
    assert rows(project, "SELECT thumb FROM feedback") == [("up",)]
    assert redraft.import_runs(LOGS / "otlp.jsonl")["already"] == 2


def test_spans_outlast_a_restart_and_go_with_their_run(project, server):
    with serving(project) as api:
        send(api, EARLY)
    assert not rows(project, "FROM runs")
    with serving(project) as api:
        send(api, LATE)
        run = the_run(project, "input_tokens = 30")
    delete_runs(project, Selection(run_ids=[run.run_id]))
    staging.settle_traces(project)
    assert not traces(project, "order 007")


def test_a_trace_whose_root_never_comes_is_a_run_all_the_same(project, api, monkeypatch):
    monkeypatch.setattr(staging, "QUIET_WITHOUT_ROOT", timedelta())
    send(api, EARLY)
    assert the_run(project, "true").stop_reason == "error"
    send(api, LATE)
    assert the_run(project, "user_id = 'u1'").answer == "It ships on Friday."


def test_what_cannot_be_read_is_refused_or_reported(api):
    zipped, binary = {"Content-Encoding": "gzip"}, {"Content-Type": "application/x-protobuf"}
    assert send(api, "{").status_code == send(api, '{"a": 1}').status_code == 400
    assert send(api, b"\xff\xff", **binary).status_code == 400
    assert send(api, EARLY, **zipped).status_code == 400
    assert send(api, gzip.compress(b" " * 50_000_000), **zipped).status_code == 413
    assert send(api, EARLY, **{"Content-Type": "text/plain"}).status_code == 415
    nameless = send(api, EARLY.replace("2222222222222222", "")).json()["partialSuccess"]
    assert nameless["rejectedSpans"] == "1"
    blank = send(api, EARLY.replace("gen_ai.input.messages", "x")).json()["partialSuccess"]
    assert "record their content" in blank["errorMessage"]


def test_an_outside_agent_logs_a_run_with_its_time_and_rounds(project, api):
    issue = {"problem": "Too curt.", "quote": "Yo", "category": "tone"}
    rounds = [{"answer": "Yo", "critique": {"verdict": "revise", "issues": [issue]}}]
    rounds += [{"answer": "Hi.", "critique": "Fine."}, {"answer": "Hello there."}]
    more = {"agent": "helper", "time": "2026-03-02T09:00:00Z", "conversation": "c"}
    run = redraft.load_run(api.log(None, "u", rounds=rounds, **more).json()["run_id"])
    assert (run.variant.name, run.delivered_round, run.conversation) == ("helper", 1, "c")
    assert run.started_at == datetime(2026, 3, 2, 9, tzinfo=UTC)
    assert run.rounds[0].critique.issues[0].problem == "Too curt."
    assert run.rounds[1].critique.summary == "Fine."
    assert api.log("helpr", "u").status_code == 404
    for bad in ({"time": "2999-01-01T00:00:00Z"}, {"time": "2026-03-02T09:00"}, {"arm": "a"}):
        assert api.log(None, "u", **more | bad).status_code == 400
    assert len(rows(project, "FROM runs")) == 1
