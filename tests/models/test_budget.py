import asyncio
import random
import socket
import subprocess
import sys
import time

import pytest

import redraft
from redraft.core.settings import Price, Settings, load_settings, save_settings
from redraft.evals.queries.definition import list_evals
from redraft.models import ModelError, choose
from redraft.models.budget import REPLY_LIMIT, Budget, OverBudget
from support.billing import Meter
from support.calling import Caller, DictCache
from support.evals import GOOD, query, quietly, sums
from support.scripted_server import DEFAULT_MODEL, Reply, critique, error, hang


def made(results):
    [variant] = results.variants
    return variant.runs, variant.errors, variant.not_run


@pytest.mark.parametrize("seed", range(6))
def test_no_mix_of_calls_passes_the_cap(server, seed):
    chance = random.Random(seed)
    meter = Meter(server, lambda _: chance.choice([20, 200, 2000, 10**6]))
    budget, caller = Budget(cap := chance.choice([0.01, 0.1, 0.5])), Caller()

    async def work(gateway):
        prompts = ([{"role": "user", "content": "é" * chance.randrange(3000)}] for _ in range(60))
        calls = (caller.start(gateway, messages=each) for each in prompts)
        return await asyncio.gather(*calls, return_exceptions=True)

    failures = [each for each in caller.run(work, budget=budget) if isinstance(each, Exception)]
    assert failures and all(isinstance(each, OverBudget) for each in failures)
    assert budget.spent == pytest.approx(meter.billed)
    assert meter.billed <= cap


def test_a_reply_limit_is_sent_only_under_a_cap_and_only_where_there_is_a_price(server):
    Meter(server)
    caller = Caller()
    caller.chat()
    caller.chat(budget=Budget(1))
    caller.chat(choose("author", max_tokens=20_000), budget=Budget(1))
    save_settings(Settings(prices={DEFAULT_MODEL: Price(input=0, output=0)}))
    caller.chat(budget=Budget(1))
    limits = [request.body.get("max_tokens") for request in server.requests]
    assert limits == [None, REPLY_LIMIT, 20_000, None]


def test_a_reply_that_the_caps_limit_cut_off_is_not_reused_without_it(server):
    Meter(server, lambda _: 9000)
    caller = Caller(DictCache())
    assert caller.chat(budget=Budget(1)).finish_reason == "length"
    assert caller.chat().finish_reason == "stop"


@pytest.mark.parametrize(
    ("fault", "counts"), [(error(500), False), (error(504), True), (Reply(cut=True), True)]
)
def test_a_failed_attempt_counts_at_its_greatest_if_it_may_have_been_billed(server, fault, counts):
    meter, budget = Meter(server), Budget(1)
    server.script(fault)
    Caller().chat(budget=budget)
    assert budget.spent - meter.billed == pytest.approx(0.0826 * counts, abs=0.0002)


def test_an_endpoint_that_is_down_uses_up_nothing(server, monkeypatch):
    Meter(server)
    save_settings(load_settings().model_copy(update={"max_retries": 0}))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{closed.getsockname()[1]}/v1")
        with pytest.raises(ModelError, match="connection"):
            Caller().chat(choose("author", DEFAULT_MODEL), budget=(budget := Budget(1)))
    assert budget.spent == 0


def test_a_cap_needs_a_price(project, server):
    with pytest.raises(redraft.RedraftError, match="price of scripted-model is unknown"):
        redraft.evaluate(sums(10), GOOD, checks="number", max_spend=1)
    with pytest.raises(redraft.RedraftError, match="price of scripted-model is unknown"):
        redraft.ask("Why?", max_cost=1)
    assert (server.requests, list_evals(project)) == ([], [])


def test_an_eval_keeps_its_cap_when_cheap_runs_are_followed_by_dear_ones(server):
    meter = Meter(server, lambda request: 10 if request.text.endswith("Double 1") else 4000)
    results = quietly(sums(12), GOOD, judges="helpfulness", max_spend=0.25, concurrency=12)
    assert 0.2 < meter.billed <= 0.25
    assert results.spend == pytest.approx(meter.billed)
    assert results.status == "stopped" and "spend cap of $0.25" in results.eval.status_detail
    runs, errors, not_run = made(results)
    assert (runs >= 3, errors, runs + not_run) == (True, 0, 12)

    redraft.resume_eval()
    assert meter.billed <= 0.25
    results = redraft.resume_eval(max_spend=2)
    assert (results.status, made(results), results.variants[0].pass_rate) == (
        "finished",
        (12, 0, 0),
        1,
    )


def test_an_answer_that_the_last_cents_cut_off_is_never_scored(project, server):
    meter = Meter(server, lambda _: 4000)
    results = redraft.evaluate(sums(3), GOOD, checks="number", max_spend=0.02)
    assert (made(results), results.status) == ((0, 0, 3), "stopped")
    assert query(project, "SELECT count(*) FROM scores") == [(0,)]
    assert meter.billed <= 0.02


def test_calls_with_no_token_count_are_held_against_the_cap_at_their_greatest(server):
    Meter(server, says=lambda _: Reply("It is 2", usage=None))
    results = redraft.evaluate(sums(9), GOOD, checks="number", max_spend=0.25)
    assert (len(server.requests), results.spend) == (3, None)
    assert "on calls whose cost is unknown" in results.eval.status_detail
    redraft.resume_eval()
    assert len(server.requests) == 3


def test_a_call_lost_in_a_crash_still_counts(server):
    Meter(server, says=lambda _: hang())
    program = "import redraft; redraft.evaluate(['A', 'B'], 'direct', max_spend=0.05)"
    with subprocess.Popen([sys.executable, "-W", "ignore", "-c", program]) as child:
        while not server.requests and child.poll() is None:
            time.sleep(0.05)
        child.kill()
    Meter(server)
    assert (redraft.resume_eval().status, len(server.requests)) == ("stopped", 1)


@pytest.mark.parametrize("strategy", ["reflect", "self_consistency"])
def test_a_run_keeps_its_own_limit_and_delivers_what_it_has(server, strategy):
    def says(request):
        return (
            critique("revise")
            if request.kind == "critic"
            else f"Think.\nFinal answer: {len(server.requests)}"
        )

    meter = Meter(server, lambda _: 1000, says)
    run = redraft.ask("Why?", strategy=strategy, max_cost=0.035)
    assert (run.stop_reason, run.cost) == ("budget", pytest.approx(meter.billed))
    assert 0.02 < meter.billed <= 0.035
    assert run.answer[-1].isdigit()
