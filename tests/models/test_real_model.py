"""A real small model. Its answers are poor, so only what Redraft promises is asserted."""

import asyncio
import os
import subprocess
import sys

import httpx
import psutil
import pytest

import redraft
from redraft.models import ModelError, choose
from redraft.models.embedded.catalogue import embedded_model
from redraft.models.embedded.hub import is_served
from redraft.models.embedded.server import embedded_server, stop_servers
from support.calling import Caller

pytestmark = [pytest.mark.real_model, pytest.mark.timeout(900)]
MODEL = "SmolLM2-135M-Instruct"
CAPITAL = [{"role": "user", "content": "What is the capital of France?"}]


@pytest.fixture(autouse=True)
def smallest_model(monkeypatch):
    monkeypatch.setenv("REDRAFT_EMBEDDED_MODEL", MODEL)
    model = embedded_model(MODEL)
    if not (os.environ.get("CI") or model.path.is_file() or is_served(model)):
        pytest.skip(f"{MODEL} can't be downloaded from here")
    # Other tests may be using the other cores.
    monkeypatch.setenv("REDRAFT_EMBEDDED_THREADS", "1")


@pytest.fixture(autouse=True, scope="module")
def stopped_afterwards():
    yield
    stop_servers()


def says_paris(caller):
    return "Paris" in caller.chat(choose("author", temperature=0, max_tokens=12), CAPITAL).reply


def test_the_whole_reflect_loop():
    # No first draft meets this requirement, so there is a revision whatever the critic thinks.
    variant = redraft.Variant(
        name="real", max_revisions=1, temperature=0, max_tokens=40, requirements=["contains:zebra"]
    )
    run = redraft.load_run(redraft.ask(CAPITAL[0]["content"], variant=variant).run_id)
    assert run.stop_reason in ("accepted", "max_revisions", "no_progress"), run.stop_detail
    assert "Paris" in run.rounds[0].answer
    assert [call.role for call in run.calls][:3] == ["author", "critic", "author"]
    assert 1 <= run.rounds[0].critique.score <= 5
    assert run.answer
    assert (run.model, run.cost) == (MODEL, 0)
    assert all(call.output_tokens and not call.error for call in run.calls)


def test_the_server_is_private_and_comes_back_after_a_crash(caller):
    assert says_paris(caller)
    with embedded_server(MODEL) as server:
        sockets = psutil.Process(server.process.pid).net_connections()
        assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
        url = f"{server.endpoint.url}/chat/completions"
        assert httpx.post(url, json={"messages": CAPITAL}, trust_env=False).status_code == 401
        server.stop()
    assert says_paris(caller)


def test_too_long_a_prompt_and_a_stop_leave_it_usable(caller):
    with pytest.raises(ModelError, match="too long"):
        caller.chat(messages=[{"role": "user", "content": "word " * 9000}])

    async def stop_at_first_word(gateway):
        task = asyncio.create_task(caller.start(gateway, on_text=lambda _: task.cancel()))
        await asyncio.wait([task])
        return task.cancelled()

    assert caller.run(stop_at_first_word)
    assert says_paris(caller)


def test_another_process_has_its_own_server_which_dies_with_it():
    assert says_paris(Caller())
    script = f"""
import asyncio
from redraft.models.embedded.server import embedded_server
with embedded_server({MODEL!r}) as server:
    asyncio.run(server.ready(lambda *_: None))
    print(server.process.pid, flush=True)
    input()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as other:
        worker = psutil.Process(int(other.stdout.readline()))
        other.kill()
    while psutil.wait_procs([worker], 0.1)[1] and not is_zombie(worker):
        pass
    assert says_paris(Caller())


def is_zombie(process):
    """In a container there may be nothing to reap an orphan."""
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
