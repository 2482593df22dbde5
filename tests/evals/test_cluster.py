import os
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import redraft
from redraft.core.settings import load_settings
from redraft.evals.queries.definition import load_eval
from redraft.evals.results import job_key
from redraft.jobs.background import cancel_job
from support.attached import SALES, query
from support.cluster import Cluster
from support.command import as_json, redraft_command
from support.evals import set_price
from support.live import rows, wait_until
from support.pages import checked, click, open_page, page_text, widget
from support.scripted_server import Reply, ScriptedServer, critique, error, hang

pytestmark = pytest.mark.filterwarnings("ignore:.*(judge|no scorers).*:UserWarning")
WORKERS_KEY = "sk-workers-0123456789abcdef"
QUESTIONS = [f"Question {n}" for n in range(8)]


@pytest.fixture(scope="module")
def fleet():
    with ScriptedServer() as model, Cluster() as cluster:
        cluster.env = {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": WORKERS_KEY}
        yield model, cluster


@pytest.fixture
def server(fleet, monkeypatch):
    model = fleet[0]
    model.closing.set()
    wait_until(lambda: not model.in_flight)
    model.closing.clear()
    model.requests.clear()
    model.responder, model.peak_in_flight = None, 0
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-driver-0123456789abcdef")
    return model


@pytest.fixture
def cluster(fleet, server):
    cluster = fleet[1]
    cluster.add_workers(2 - len(cluster.workers), threads=3, **cluster.env)
    return cluster


def evaluate(cluster, cases=QUESTIONS, variants="direct", **options):
    return redraft.evaluate(cases, variants, scheduler=cluster.address, **options)


def counted_once(project):
    found = rows(project, "SELECT question, stop_reason FROM runs ORDER BY question")
    return found == [(each, "done") for each in QUESTIONS]


def test_it_gives_what_a_local_eval_does_with_the_workers_keys(home, project, server, cluster):
    def reply(request):
        if request.kind == "critic":
            return critique("accept" if "Better" in request.last else "revise")
        if request.kind == "author":
            return f"Better {WORKERS_KEY}" if "reviewer" in request.last else f"On {request.last}"
        return None

    server.responder = reply
    variants = ["direct", "reflect", "critic-grounded"]
    found = [
        redraft.evaluate(
            QUESTIONS,
            variants,
            checks="contains:Better",
            judges="helpfulness",
            scheduler=where,
            cache=False,
        )
        for where in (cluster.address, "none")
    ]
    there, here = (each.to_frame().drop(columns=["seconds", "run_id", "answer"]) for each in found)
    assert there.equals(here)
    assert found[0].calls == found[1].calls
    keys = [each.headers["authorization"] for each in server.requests]
    assert set(keys[: len(keys) // 2]) == {f"Bearer {WORKERS_KEY}"}
    assert set(found[0].to_frame()["answer"][1::3]) == {"Better [redacted]"}
    assert not cluster.home.exists()


def test_the_cache_and_concurrency_hold_for_the_whole_eval(server, cluster):
    def slowly(request):
        time.sleep(0.2)
        return None if request.schema else "The same answer."

    server.responder = slowly
    twins = [
        redraft.Case(id=str(n), input=f"Question {n % 4}", vars={"n": str(n)}) for n in range(8)
    ]
    evaluate(cluster, twins, concurrency=3)
    assert len(server.requests) == 4
    assert server.peak_in_flight <= 3
    assert evaluate(cluster, twins).cached_calls == 8
    assert len(server.requests) == 4


def test_the_rate_limit_holds_for_the_whole_eval(server, cluster):
    times = []
    server.responder = lambda request: times.append(time.monotonic())
    began = time.monotonic()
    evaluate(cluster, requests_per_minute=240)
    assert max(times) - began >= 7 * 0.25


def test_the_spend_cap_holds_and_a_resume_finishes(project, server, cluster):
    set_price()
    server.responder = lambda request: Reply("An answer.", usage=(100, 100))
    brief = redraft.Variant(name="brief", strategy="direct", max_tokens=100)
    stopped = evaluate(cluster, variants=brief, max_spend=1.5)
    assert stopped.status == "stopped"
    assert (
        0.9 <= stopped.spend == pytest.approx(len(server.requests) * 0.3) and stopped.spend <= 1.5
    )
    assert redraft.resume_eval(max_spend=10).status == "finished"
    assert counted_once(project)
    assert {each.headers["authorization"] for each in server.requests} == {f"Bearer {WORKERS_KEY}"}


def test_a_killed_workers_runs_are_made_again_and_the_rest_count_once(project, server, cluster):
    gate = threading.Event()
    # Half wait in the author's call, and half in the judge's, when the worker dies.
    server.responder = lambda request: (
        Reply('{"reasoning": "Fine.", "score": 5}' if request.schema else "Yes.", gate=gate)
        if (request.kind == "judge") == any(f"Question {n}" in request.text for n in (0, 2, 4, 6))
        else None
    )
    with ThreadPoolExecutor() as pool:
        work = pool.submit(evaluate, cluster, judges="helpfulness", cache=False)
        server.wait_for_requests(9)
        cluster.kill(cluster.workers[0])
        gate.set()
        results = work.result()
    assert (results.status, results.variants[0].passed) == ("finished", 8)
    assert counted_once(project)
    assert rows(project, "SELECT count(*), count(DISTINCT run_id) FROM scores") == [(8, 8)]
    assert len(server.requests) == 16 + 3


def test_after_a_killed_driver_the_workers_stop_and_a_resume_finishes(
    project, server, cluster, tmp_path
):
    (tmp_path / "cases.csv").write_text("\n".join(["question", *QUESTIONS]))
    server.script("One.", "Two.")
    server.responder = lambda request: hang()
    command = [Path(sys.executable).with_name("redraft"), "eval", tmp_path / "cases.csv"]
    with subprocess.Popen(
        [*command, "--variant", "direct", "--scheduler", cluster.address]
    ) as driver:
        server.wait_for_requests(8)
        wait_until(lambda: len(rows(project, "FROM runs WHERE stop_reason = 'done'")) == 2)
        driver.kill()
    server.responder = None
    assert as_json("eval", "--resume", "last")["status"] == "finished"
    assert counted_once(project)
    assert len(server.requests) == 8 + 6


def test_a_cancel_reaches_the_workers(project, server, cluster):
    server.responder = lambda request: hang()
    with ThreadPoolExecutor() as pool:
        work = pool.submit(evaluate, cluster)
        server.wait_for_requests(6)
        cancel_job(project, job_key(load_eval(project, "last").eval_id))
        assert work.result().status == "cancelled"
    assert rows(project, "SELECT DISTINCT stop_reason FROM runs") == [("cancelled",)]
    server.responder = None
    assert redraft.resume_eval().status == "finished"
    assert counted_once(project)


def test_a_fault_that_every_run_would_meet_stops_the_eval(server, cluster):
    server.responder = lambda request: error(401, "Incorrect API key.", code="invalid_api_key")
    results = evaluate(cluster)
    assert results.status == "stopped"
    assert "key" in results.eval.status_detail


def test_your_own_code_runs_there_as_it_now_is(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("cases.csv").write_text("question\nWho?\nWhere?\n")
    Path("far_agent.py").write_text(
        "import os\nimport far_words\n"
        "def answer(prompt):\n    return f'{far_words.WORD} {os.getpid()}'\n"
        "def short(answer):\n    return len(answer) < 30\n"
    )
    command = [
        Path(sys.executable).with_name("redraft"),
        "eval",
        "cases.csv",
        "--scheduler",
        cluster.address,
    ]
    for word in ("first", "second"):
        Path("far_words.py").write_text(f"WORD = {word!r}")
        subprocess.run(
            [*command, "--variant", "far_agent:answer", "--check", "far_agent:short"], check=True
        )
        frame = redraft.load_results("last").to_frame()
        assert set(frame["answer"]) <= {f"{word} {each.pid}" for each in cluster.workers}
        assert set(frame["outcome"]) == {"passed"}


def test_code_that_holds_a_key_is_not_sent(cluster):
    key = os.environ["OPENAI_API_KEY"]
    with pytest.raises(redraft.RedraftError, match="holds a key"):
        evaluate(cluster, variants=lambda prompt: key[:2])


def test_attachments_reach_the_workers(server, cluster):
    server.script(query(), "North.")
    evaluate(cluster, [redraft.Case(input="Who leads?", attachments=[redraft.attach(SALES)])])
    assert "North" in server.requests[-1].last


def test_a_worker_with_another_version_is_refused(server, cluster, tmp_path):
    package = Path(redraft.__file__).parent
    shutil.copytree(package, tmp_path / "redraft")
    with (tmp_path / "redraft" / "core" / "records.py").open("a") as file:
        file.write("# Changed.\n")
    cluster.add_workers(PYTHONPATH=str(tmp_path))
    try:
        with pytest.raises(redraft.RedraftError, match="has another version"):
            evaluate(cluster)
    finally:
        cluster.kill(cluster.workers[-1])
    assert not server.requests


def test_settings_take_only_a_cluster_that_works_and_then_use_it(server, cluster):
    app = open_page("settings", tab="advanced")
    for address in ("nonsense://here", cluster.address):
        checked(widget(app, "text_input", "Dask scheduler").set_value(address).run())
        assert ("can't be reached" in page_text(click(app, "Save scheduler"))) != (
            address == cluster.address
        )
    assert load_settings().scheduler == cluster.address
    said = redraft_command("eval", "word-problems", "--variant", "direct", "--dry-run").stderr
    assert f"It runs on the Dask cluster at {cluster.address}." in said
    redraft.evaluate(["Hi"], "direct")
    assert server.requests[0].headers["authorization"] == f"Bearer {WORKERS_KEY}"
