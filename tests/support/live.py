"""The API on a loopback port in this process, and experiments with made-up traffic."""

import socket
import threading
import time
from contextlib import contextmanager
from datetime import timedelta

import httpx
import openai
import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware

from redraft import store
from redraft.api.access.guard import Guard
from redraft.api.access.rules import load_access
from redraft.api.limits import Limits
from redraft.api.routes import api_routes
from redraft.api.server import Server
from redraft.core.records import Variant, new_id, now
from redraft.experiments import lifecycle
from redraft.library.queries.variants import save_variant
from redraft.store.runs import run_rows
from support.sample_runs import direct_run, model_call

FAILS = "fails"


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return result


def rows(project, sql, *parameters):
    with store.read(project) as db:
        return [tuple(row.values()) for row in db.dicts(sql, parameters)]


class Api:
    def __init__(self, url, token="unused"):
        self.url = f"{url}/v1"
        headers = {"Authorization": f"Bearer {token}"}
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False)
        self.openai = openai.OpenAI(base_url=self.url, api_key=token, max_retries=0)

    def post(self, path, key=None, **body):
        return self.http.post(path, json=body, headers={"Idempotency-Key": key} if key else {})

    def ask(self, model, question="Hello?", **options):
        messages = [{"role": "user", "content": question}]
        return self.openai.chat.completions.create(model=model, messages=messages, **options)

    def log(self, model, user, key=None, **fields):
        messages = [{"role": "user", "content": "Hello?"}]
        body = {"model": model, "user": user, "messages": messages, "answer": "Hi."} | fields
        return self.post("/runs", key, **body)


@contextmanager
def guarded(routes, lifespan=None, listener=None):
    """Serve routes behind the guard, and give the port."""
    guard = Middleware(Guard, access=load_access("127.0.0.1"))
    app = Starlette(routes=routes, middleware=[guard], lifespan=lifespan)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1))
    with listener or socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        wait_until(lambda: server.started)
        try:
            yield listener.getsockname()[1]
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def serving(project, **limits):
    server = Server(project, Limits(**limits))
    with guarded(api_routes(server), server.lifespan) as port:
        api = Api(f"http://127.0.0.1:{port}")
        api.server = server
        with api.http, api.openai:
            yield api


def greeting(project, name="greeting", arms=("plain", "warm"), start=True, **design):
    """An experiment in which, at weights of 50 each, alice gets plain and Alice gets warm."""
    for arm in arms:
        save_variant(project, Variant(name=arm, strategy="direct", system=f"Be {arm}."))
    design = {"metric": "resolved", "smallest_lift": 0.05, "weights": [50] * len(arms)} | design
    draft = lifecycle.save_draft(
        project, lifecycle.design_experiment(project, name, arms, **design), "Sam"
    )
    return lifecycle.start(project, name, "Sam") if start else draft


def add_users(project, experiment, arm, values, metric=None):
    """A user for each value, a minute apart. A list is several outcomes; None is no outcome."""
    assignments, outcomes = [], []
    for position, value in enumerate(values):
        at = now() - timedelta(minutes=len(values) - position)
        who = {"experiment": experiment.name, "user_id": f"{arm}-{position}"}
        assignments.append(who | {"arm": arm, "assigned_at": at})
        own = [] if value is None else value if isinstance(value, list) else [value]
        about = who | {"metric": metric or experiment.metric, "given_at": at}
        outcomes += [about | {"outcome_id": new_id(), "value": each} for each in own]
    store.append(project, {"assignments": assignments, "outcomes": outcomes})


def add_runs(project, experiment, arm, costs):
    """For each of `add_users`' users, a run at each cost. FAILS is a run with no answer."""
    runs = []
    for position, own in enumerate(costs):
        who = {"source": "live", "experiment": experiment.name, "user_id": f"{arm}-{position}"}
        for cost in own:
            failed = {"stop_reason": "error", "delivered_round": None, "rounds": [], "calls": []}
            ending = failed if cost == FAILS else {"calls": [model_call("author", 0, cost=cost)]}
            runs.append(run_rows(direct_run(**who, **ending)))
    store.append(project, store.merge(*runs))


def won_by_warm(project, name="greeting", **design):
    experiment = greeting(project, name, **design)
    add_users(project, experiment, "plain", [1, 0] * 200)
    add_users(project, experiment, "warm", [1, 1, 1, 0] * 100)
    return experiment
