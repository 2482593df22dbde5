import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import jsonschema
import pytest

from redraft import store
from redraft.api import repeats
from redraft.api import service as service_module
from redraft.api.limits import Limits
from redraft.core.errors import RedraftError
from redraft.experiments import lifecycle
from redraft.experiments.definition import load_experiment
from redraft.experiments.live_report import report_on
from redraft.runs.queries.feedback import load_feedback
from redraft.store import connection, spool
from support.live import greeting, rows, serving, wait_until


def means(project, arm):
    report = report_on(project, load_experiment(project, "greeting"))
    return {
        r.metric.name: r.mean(arm) for r in (report.primary, *report.others) if r.samples[arm].n
    }


def test_assign_log_and_outcomes_add_up_to_the_users_values(project, api):
    greeting(project)
    given = api.post("/assign", model="greeting", user="Alice").json()
    assert (given["arm"], given["definition"]["system"]) == ("warm", "Be warm.")
    first = api.log("greeting", "Alice", arm="warm", answer="a b", cost=0.01, seconds=1).json()
    second = api.log("greeting", "Alice", answer="a b c d", cost=0.03, seconds=3).json()
    api.log("greeting", "Alice", answer=None, error="Timed out.", seconds=90)
    api.post("/outcomes", run_id=first["run_id"], csat=5, escalated=False, resolved=True)
    api.post("/outcomes", run_id=second["run_id"], csat=2, thumbs="down", comment="Rude.")
    reply = api.post("/outcomes", experiment="greeting", user="Alice", numbers={"basket": 0})

    assert reply.json() == {"recorded": {"basket": 0}, "experiment": "greeting", "note": None}
    assert means(project, "warm") == pytest.approx(
        {"resolved": 1, "csat": 3.5, "thumbs": 0, "escalated": 0, "basket": 0}
        | {"words": 3, "cost": 0.02, "seconds": 2, "unanswered": 1 / 3}
    )
    assert means(project, "plain") == {}
    feedback = rows(project, "SELECT run_id, thumb, comment FROM feedback")
    assert feedback == [(second["run_id"], "down", "Rude.")]


def test_a_retry_counts_once_with_a_key_without_one_together_and_after_a_restart(project, server):
    greeting(project)
    order = {"experiment": "greeting", "user": "Alice", "numbers": {"basket": 10}}
    with serving(project) as api, ThreadPoolExecutor(6) as pool:
        logged = list(pool.map(lambda _: api.log("greeting", "Alice", "run-1").json(), range(6)))
        run_id = logged[0]["run_id"]
        assert all(each == logged[0] for each in logged)
        list(pool.map(lambda _: api.post("/outcomes", run_id=run_id, csat=4), range(6)))
        list(pool.map(lambda _: api.post("/outcomes", "order-1", **order), range(6)))
        api.post("/outcomes", "order-2", **order | {"numbers": {"basket": 30}})
        api.post("/outcomes", "first-thought", run_id=run_id, thumbs="up")
        api.post("/outcomes", "second-thought", run_id=run_id, thumbs="down")
    with serving(project) as api:
        assert api.log("greeting", "Alice", "run-1").json() == logged[0]
        assert api.post("/outcomes", "order-1", **dict(reversed(order.items()))).status_code == 200
        api.post("/outcomes", "first-thought", run_id=run_id, thumbs="up")
        reused = api.log("greeting", "Alice", "run-1", answer="Another.")
        assert (reused.status_code, reused.json()["error"]["code"]) == (
            422,
            "idempotency_key_reused",
        )
    assert rows(project, "SELECT count(*) FROM runs") == [(1,)]
    stored = rows(project, "SELECT metric, value FROM outcomes ORDER BY ALL")
    assert stored == [("basket", 10), ("basket", 30), ("csat", 4), ("thumbs", 0)]


def test_a_users_outcomes_with_no_key_are_all_kept_and_a_retry_is_named(project, api, monkeypatch):
    greeting(project)
    api.post("/assign", model="greeting", user="Alice")

    def order(value):
        body = {"experiment": "greeting", "user": "Alice", "numbers": {"basket": value}}
        return api.post("/outcomes", **body).json()

    assert [order(50)["note"], order(70)["note"]] == [None, None]
    retry = order(50)
    assert "taken for a retry" in retry["note"] and retry["experiment"] == "greeting"
    assert means(project, "warm") == {"basket": 60}
    monkeypatch.setattr(repeats, "WINDOW", timedelta(seconds=-1))
    assert order(50)["note"] is None
    assert rows(project, "SELECT value FROM outcomes ORDER BY ALL") == [(50,), (50,), (70,)]


def test_what_counts_before_assignment_and_after_the_stop(project, api):
    greeting(project)
    early = api.post("/outcomes", experiment="greeting", user="Alice", csat=1).json()
    assert early["experiment"] is None and "not been assigned" in early["note"]
    run_id = api.log("greeting", "Alice").json()["run_id"]
    api.post("/outcomes", experiment="greeting", user="Alice", escalated=False)
    lifecycle.stop(project, "greeting")

    assert api.post("/outcomes", run_id=run_id, resolved=True).json()["experiment"] == "greeting"
    after = api.post("/outcomes", experiment="greeting", user="Alice", escalated=True).json()
    assert after["experiment"] is None and "not running" in after["note"]
    in_flight = api.log("greeting", "Alice", arm="warm", answer="one two three").json()
    assert (in_flight["experiment"], in_flight["variant"]) == (None, "warm")
    assert means(project, "warm") == {"resolved": 1, "escalated": 0, "words": 1, "unanswered": 0}
    assert report_on(project, load_experiment(project, "greeting")).stray_outcomes == 1


def test_feedback_finds_a_run_that_memory_has_forgotten(project, api, monkeypatch):
    greeting(project)
    monkeypatch.setattr(service_module, "RUNS_REMEMBERED", 1)
    old = api.log("greeting", "Alice").json()["run_id"]
    api.log("greeting", 42)
    assert api.post("/outcomes", run_id=old, csat=3).json()["experiment"] == "greeting"


def test_bad_input_is_named_and_nothing_is_stored(project, api):
    greeting(project)
    user = {"experiment": "greeting", "user": "u"}
    for reply, status, words in [
        (api.post("/outcomes", run_id="nope", csat=3), 404, "nope"),
        (api.post("/outcomes", experiment="nope", user="u", csat=3), 404, "nope"),
        (api.post("/outcomes", csat=3), 400, "either"),
        (api.post("/outcomes", run_id="r", user="u", csat=3), 400, "either"),
        (api.post("/outcomes", **user), 400, "at least one"),
        (api.post("/outcomes", **user, csat=6), 400, "csat"),
        (api.post("/outcomes", **user, csat=True), 400, "csat"),
        (api.post("/outcomes", **user, resolved="no"), 400, "resolved"),
        (api.post("/outcomes", **user, resloved=True), 400, "resloved"),
        (api.post("/outcomes", **user, numbers={"judge": 5}), 400, "built-in"),
        (api.post("/outcomes", **user, numbers={"a b": 5}), 400, "numbers"),
        (api.post("/outcomes", **user, numbers={"a": 1e300}), 400, "numbers.a"),
        (api.post("/outcomes", "k" * 256, **user, csat=3), 400, "Idempotency-Key"),
        (api.http.post("/outcomes", content='{"run_id": "r", "csat": NaN}'), 400, "csat"),
        (api.http.post("/assign", content='{"model": "a", "user": "\\ud800"}'), 400, "JSON"),
        (api.http.post("/assign", content="[" * 10_000), 400, "JSON"),
        (api.http.post("/assign", content="[" * 100_000), 400, "20,000 values"),
        (api.http.post("/assign", content=b"\xff"), 400, "JSON"),
        (api.http.post("/assign", content="[]"), 400, "object"),
        (api.post("/assign", model="greeting", user=""), 400, "user"),
        (api.log("greeting", "Alice", arm="plain"), 409, "gets 'warm'"),
        (api.log("greeting", "Alice", error="And an answer."), 400, "not both"),
        (api.log("greeting", "Alice", cost=-1), 400, "cost"),
        (api.log("greeting", "Alice", anwser="x"), 400, "anwser"),
        (api.http.get("/runs"), 405, "POST"),
        (api.http.get("/nothing"), 404, "openapi.json"),
    ]:
        assert reply.status_code == status and words in reply.json()["error"]["message"], reply.text
    assert not any(
        rows(project, f"SELECT * FROM {name}") for name in ("runs", "outcomes", "assignments")
    )


def test_a_large_body_is_refused_whether_or_not_it_declares_its_size(project, server):
    with serving(project, body_bytes=1000) as api:
        assert api.log("direct", "u", answer="x" * 1000).status_code == 413
        assert api.http.post("/runs", content=iter([b" " * 600] * 2)).status_code == 413
        assert api.log("direct", "u").status_code == 200


def test_too_many_requests_at_once_get_429(project, server):
    with serving(project, requests=1) as api:
        with socket.create_connection(("127.0.0.1", api.http.base_url.port)) as slow:
            slow.sendall(b"POST /v1/runs HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{")
            wait_until(lambda: api.server.load.requests)
            assert api.log("direct", "u").json()["error"]["type"] == "rate_limit_error"
        wait_until(lambda: not api.server.load.requests)
        assert api.log("direct", "u").status_code == 200


def test_limits_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("REDRAFT_API_MAX_RUNS", "3")
    assert Limits.from_environment() == Limits(runs=3)
    monkeypatch.setenv("REDRAFT_API_MAX_BODY_BYTES", "1MB")
    with pytest.raises(RedraftError, match="REDRAFT_API_MAX_BODY_BYTES"):
        Limits.from_environment()


def test_a_write_that_fails_is_not_acknowledged_and_its_retry_is_stored(project, api, monkeypatch):
    greeting(project)
    api.post("/assign", model="greeting", user="Alice")

    def full(*_):
        raise store.HistoryError("The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr(spool, "write", full)
        assert api.log("greeting", "Alice", "k").status_code == 503
        assert api.post("/assign", model="greeting", user="bob").status_code == 503
    api.log("greeting", "Alice", "k")
    api.post("/assign", model="greeting", user="bob")
    assert rows(project, "SELECT (SELECT count(*) FROM runs), count(*) FROM assignments") == [
        (1, 2)
    ]


def test_ordinary_traffic_does_not_open_the_database(project, api, monkeypatch):
    greeting(project)
    api.post("/assign", model="greeting", user="first")

    def busy(_):
        raise store.HistoryBusy("Busy.")

    monkeypatch.setattr(connection._SharedDatabase, "cursor", busy)
    run_id = api.ask("greeting", user="new", extra_headers={"Idempotency-Key": "a"}).id
    assert api.post("/outcomes", "b", run_id=run_id, csat=5).status_code == 200
    assert api.post("/outcomes", experiment="greeting", user="new", csat=5).status_code == 200
    assert api.log("greeting", "newer", "c").status_code == 200


def test_the_openapi_description_fits_real_requests_and_replies(project, api):
    greeting(project)
    described = api.http.get("/openapi.json").json()
    messages = [{"role": "user", "content": [{"type": "text", "text": "Hello?"}]}]
    asked = {"model": "greeting", "user": "u"}
    examples = {
        "/v1/chat/completions": asked | {"messages": messages},
        "/v1/assign": asked,
        "/v1/runs": asked | {"messages": messages, "answer": "Hi."},
        "/v1/outcomes": {"experiment": "greeting", "user": "u", "numbers": {"basket": 2}},
        "/v1/models": None,
        "/v1/models/{model}": None,
    }
    assert {*examples, "/v1/traces", "/v1/users/{user}"} == described["paths"].keys()

    def check(value, part):
        jsonschema.validate(value, described | part["content"]["application/json"]["schema"])

    for path, body in examples.items():
        ((method, operation),) = described["paths"][path].items()
        reply = api.http.request(method, path[3:].replace("{model}", "warm"), json=body)
        check(reply.json(), operation["responses"][str(reply.status_code)])
        if body:
            check(body, operation["requestBody"])
            check(api.post(path[3:]).json(), operation["responses"]["default"])


def test_a_run_in_flight_during_a_roll_back_is_stored_under_the_arm_that_answered(project, api):
    greeting(project)
    lifecycle.promote(project, "greeting", "production", "warm", force=True)
    arm = api.post("/assign", model="production", user="u").json()["arm"]
    lifecycle.roll_back(project, "production")
    assert api.log("production", "u", arm=arm).json()["variant"] == "warm"
    assert api.log("production", "u", arm="other").status_code == 409


def test_a_thumb_that_is_sent_again_keeps_the_customers_comment(project, api):
    run_id = api.log("direct", "u").json()["run_id"]
    for thumbs, comment in (("down", "Curt."), ("down", "Curt."), ("up", None)):
        api.post("/outcomes", run_id=run_id, thumbs=thumbs, comment=comment).raise_for_status()
    said = load_feedback(project, run_id)
    assert (said["thumb"], said["comment"], len(said["thread"])) == ("up", "Curt.", 2)
