"""Each limit on a body, at its edge, and the tables that the API keeps in memory."""

import gzip
import hashlib
import json
import random
import threading

import pytest

from redraft.api import bodies, receipts, repeats, schemas, tracking
from redraft.api import service as service_module
from redraft.api.errors import ApiError
from support.live import greeting, rows, serving, wait_until
from support.scripted_server import Reply

MESSAGE = {"role": "user", "content": "Hello?"}
ASKED = {"model": "direct", "messages": [MESSAGE]}


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


def names(count):
    return {f"v{n}": "x" for n in range(count)}


@pytest.mark.parametrize(
    ("make", "limit", "param"),
    [
        (lambda n: {"messages": [MESSAGE] * n}, 2000, "messages"),
        (lambda n: {"messages": [{"content": [{"text": ""}] * n}]}, 2000, "messages.0.content"),
        (lambda n: {"metadata": names(n)}, 2000, "metadata"),
        (names, 2000, None),
        (lambda n: {"metadata": {"v" * n: ""}}, 256, "metadata"),
        (lambda n: {"v" * n: ""}, 256, None),
        (lambda n: {"extra": nested(n - 1)}, 32, "extra"),
        (lambda n: {"extra": [[0] * 1900] * 10 + [[0] * (n - 19_012)]}, 20_000, "extra"),
    ],
)
def test_each_limit_is_exact_and_names_its_place(make, limit, param):
    assert bodies.read_json(json.dumps(make(limit)).encode()) == make(limit)
    with pytest.raises(ApiError) as refusal:
        bodies.read_json(json.dumps(make(limit + 1)).encode())
    assert (refusal.value.code, refusal.value.param) == ("over_limit", param)
    assert len(str(refusal.value)) < 100


def test_punctuation_in_text_is_never_counted_as_values():
    chance = random.Random(13)
    for _ in range(200):
        texts = ["".join(chance.choices('[{,"\\ é', k=chance.randrange(30))) for _ in range(5)]
        raw = json.dumps({texts[0]: texts[1:]}, ensure_ascii=chance.random() < 0.5).encode()
        assert bodies._fewest_values(raw) == 3
    pasted = {"messages": [MESSAGE | {"content": json.dumps([{"a": 1}] * 50_000)}]}
    assert bodies.read_json(json.dumps(pasted).encode()) == pasted


def test_a_body_past_a_limit_is_refused_before_parsing_on_every_route(api, server, monkeypatch):
    monkeypatch.setattr(bodies, "from_json", lambda *_: 1 / 0)
    empty = json.dumps(ASKED | {"messages": [{}] * 330_000}, separators=(",", ":"))
    for path in ("/chat/completions", "/runs", "/assign", "/outcomes"):
        error = api.http.post(path, content=empty).json()["error"]
        assert error["code"] == "over_limit" and "`messages` 2,000" in error["message"]
        packed = gzip.compress(json.dumps(ASKED).encode())
        reply = api.http.post(path, content=packed, headers={"Content-Encoding": "gzip"})
        assert (reply.status_code, reply.json()["error"]["code"]) == (415, "compressed_body")
    assert api.http.get(f"/models/{'m' * 257}").json()["error"]["code"] == "over_limit"
    assert not server.requests


@pytest.mark.parametrize("step", [(bodies, "read_json"), (tracking, "run_rows")])
def test_others_are_served_while_a_large_body_is_worked_on(project, api, monkeypatch, step):
    begun, others_served, real = threading.Event(), threading.Event(), getattr(*step)

    def held(*given):
        if not begun.is_set():
            begun.set()
            assert others_served.wait(30)
        return real(*given)

    monkeypatch.setattr(*step, held)
    longest = {"messages": [MESSAGE] * bodies.LONGEST_LIST}
    sender = threading.Thread(target=api.log, args=["direct", "large"], kwargs=longest)
    sender.start()
    wait_until(begun.is_set)
    assert api.log("direct", "small").status_code == 200
    others_served.set()
    sender.join()
    assert rows(project, "SELECT user_id FROM runs ORDER BY 1") == [("large",), ("small",)]


def test_a_long_answer_is_streamed_whole_in_a_bounded_number_of_pieces(api, server):
    answer = "word " * 40_000 + "end"
    server.script(Reply(answer))
    pieces = [chunk.choices[0].delta.content or "" for chunk in api.ask("direct", stream=True)]
    assert "".join(pieces) == answer and len(pieces) <= 502


def test_users_whom_memory_has_forgotten_keep_their_assignment(project, server, monkeypatch):
    greeting(project)
    monkeypatch.setattr(service_module, "USERS_REMEMBERED", 2)

    def counts_in(user):
        return api.post("/outcomes", experiment="greeting", user=user, csat=3).json()

    with serving(project) as api:
        for user in "abcd":
            api.post("/assign", model="greeting", user=user)
        first = rows(project, "SELECT user_id, assigned_at FROM assignments ORDER BY 1")
        api.post("/assign", model="greeting", user="a")
        assert len(api.server.service()._assigned) == 2
        assert counts_in("b")["experiment"] == "greeting"
    with serving(project) as api:
        assert [counts_in(user)["experiment"] for user in "az"] == ["greeting", None]
        assert len(api.server.service()._assigned) == 2
    assert rows(project, "SELECT user_id, assigned_at FROM assignments ORDER BY 1") == first


def test_only_the_latest_outcomes_are_remembered_as_possible_retries(monkeypatch):
    monkeypatch.setattr(repeats, "MOST_REMEMBERED", 2)
    seen = repeats.Repeats()
    assert [seen.identify(each)[1] for each in "abacba"] == [False, False, True, False, True, False]


def test_the_key_filter_misses_no_key_and_mistakes_few():
    keys = [hashlib.sha256(b"%d" % n).hexdigest()[:32] for n in range(20_000)]
    known = receipts._KeyFilter()
    for key in keys[:10_000]:
        known.add(key)
    assert [key for key in keys if key in known] == keys[:10_000]


def test_a_key_that_the_filter_mistakes_is_still_a_new_request(api, monkeypatch):
    monkeypatch.setattr(receipts._KeyFilter, "__contains__", lambda *_: True)
    ids = [api.log("direct", "u", key).json()["run_id"] for key in "aba"]
    assert ids[0] == ids[2] != ids[1]


def test_the_description_states_the_limit_on_messages():
    assert schemas.ChatRequest.model_json_schema()["properties"]["messages"]["maxItems"] == 2000
