"""The app as users start it, in a process of its own."""

import runpy
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import openai
import pytest
from typer.testing import CliRunner

from redraft.cli.main import app as cli
from support.browser import ROOT, RunningApp
from support.live import Api, greeting, rows, wait_until
from support.scripted_server import DEFAULT_ANSWER, hang

PASSWORD, TOKEN = "correct horse battery", "token-0123456789abcdef"


def test_all_that_was_acknowledged_survives_kill_9(project, server):
    greeting(project, judge="helpfulness", judge_share=1.0)
    secrets = {"REDRAFT_PASSWORD": PASSWORD, "REDRAFT_API_TOKENS": TOKEN}
    with RunningApp(secrets) as app:
        api = Api(app.url, TOKEN)
        with pytest.raises(openai.AuthenticationError):
            Api(app.url, "wrong").openai.models.list()
        once = {"user": "Alice", "extra_headers": {"Idempotency-Key": "chat"}}
        chunks = list(api.ask("greeting", stream=True, **once))
        assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == DEFAULT_ANSWER
        wait_until(lambda: rows(project, "SELECT run_id, value FROM scores") == [(chunks[0].id, 5)])

        server.responder = lambda _: hang()
        acknowledged, enough = {}, threading.Event()

        def send_until_it_dies(worker):
            for turn in range(10_000):
                user = f"user-{worker}-{turn}"
                run_id = api.log("greeting", user, key=user).json()["run_id"]
                api.post("/outcomes", run_id=run_id, csat=4).raise_for_status()
                acknowledged[user] = run_id
                if len(acknowledged) >= 40:
                    enough.set()

        with ThreadPoolExecutor(5) as pool:
            pool.submit(api.ask, "greeting", "Never answered?", user="bob")
            wait_until(lambda: any("Never" in request.text for request in server.requests))
            senders = [pool.submit(send_until_it_dies, worker) for worker in range(4)]
            enough.wait(120)
            app.kill()
        assert all(isinstance(each.exception(), httpx.TransportError) for each in senders)

        app.start()
        assert len(acknowledged) >= 40
        stored = "SELECT user_id, run_id FROM outcomes JOIN assignments USING (user_id)"
        assert acknowledged.items() <= set(rows(project, f"{stored} SEMI JOIN runs USING (run_id)"))
        for user, run_id in list(acknowledged.items())[-5:]:
            assert api.log("greeting", user, key=user).json()["run_id"] == run_id
        again = list(api.ask("greeting", stream=True, **once))
        assert (again[0].id, again[0].redraft["arm"]) == (chunks[0].id, "warm")
        assert rows(project, "SELECT stop_reason FROM runs WHERE user_id = 'bob'") == [
            ("interrupted",)
        ]


@pytest.mark.parametrize("address", ["0.0.0.0", None])
def test_app_py_refuses_another_address_without_a_sign_in(monkeypatch, address):
    """`streamlit run app.py --server.address ...` loads this file before it serves anything."""
    monkeypatch.setattr("streamlit.get_option", {"server.address": address}.get)
    monkeypatch.setattr("sys.path", list(sys.path))
    with pytest.raises(SystemExit, match=r"REDRAFT_PASSWORD.*REDRAFT_API_TOKENS"):
        runpy.run_path(str(ROOT / "app.py"))


def test_the_command_refuses_before_it_tries_the_port(monkeypatch):
    monkeypatch.setattr("redraft.cli.ui.choose_port", lambda *_: pytest.fail("it went on"))
    result = CliRunner().invoke(cli, ["ui", "--host", "0.0.0.0"])
    assert result.exit_code == 2 and "REDRAFT_PASSWORD" in result.stderr
