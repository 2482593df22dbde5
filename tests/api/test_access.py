"""The guard in front of a stand-in app. No socket is opened: other addresses are only named."""

import time

import pytest
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.responses import PlainTextResponse
from starlette.routing import Route, WebSocketRoute
from starlette.testclient import TestClient
from starlette.websockets import WebSocketDisconnect

from redraft.api.access import owner, sessions, sign_in
from redraft.api.access.guard import Guard
from redraft.api.access.rules import AccessError, load_access

PASSWORD, TOKEN = "correct horse battery", "token-0123456789abcdef"
LOCAL, PUBLIC = "http://127.0.0.1:8501", "https://redraft.example.com"
PRIVATE_PATHS = [
    ("GET", "/"),
    ("GET", "/log?run=1"),
    ("GET", "/media/export.csv"),
    ("PUT", "/_stcore/upload_file/session/file"),
    ("POST", "/_stcore/agent/interact"),
    ("GET", "/_stcore/metrics"),
    ("GET", "/v1x"),
]


@pytest.fixture(autouse=True)
def own_account(monkeypatch):
    """With no socket there is no account to find. test_owner.py has real ones."""

    async def always(*_):
        return True

    monkeypatch.setattr(owner, "is_own_account", always)


def client(address="127.0.0.1", url=LOCAL, peer="127.0.0.1"):
    async def stream(websocket):
        await websocket.accept()
        await websocket.send_text("inside")
        await websocket.close()

    routes = [
        WebSocketRoute("/{path:path}", stream),
        Route(
            "/{path:path}", lambda _: PlainTextResponse("inside"), methods=["GET", "PUT", "POST"]
        ),
    ]
    app = Starlette(routes=routes, middleware=[Middleware(Guard, access=load_access(address))])
    return TestClient(app, base_url=url, client=(peer, 50000), follow_redirects=False)


def websocket_opens(browser, path="/_stcore/stream", **headers):
    url = str(browser.base_url).replace("http", "ws", 1) + path
    try:
        with browser.websocket_connect(url, headers=headers) as socket:
            return socket.receive_text() == "inside"
    except WebSocketDisconnect:
        return False


def sign(browser, password=PASSWORD, **fields):
    return browser.post("/sign-in", data={"name": "Sam", "password": password, **fields})


@pytest.fixture
def team(monkeypatch):
    monkeypatch.setenv("REDRAFT_PASSWORD", PASSWORD)
    monkeypatch.setenv("REDRAFT_API_TOKENS", f"other-0123456789abcdef, {TOKEN}")


@pytest.mark.parametrize("url", [LOCAL, "http://localhost:8501"])
def test_loopback_needs_no_set_up(url):
    browser = client(url=url)
    assert browser.get("/").text == "inside"
    assert browser.get("/", headers={"Host": "[::1]:8501"}).text == "inside"
    assert browser.post("/v1/runs", headers={"Origin": url}).text == "inside"
    assert websocket_opens(browser, origin=url)
    assert browser.get("/").headers["content-security-policy"] == "frame-ancestors 'self'"


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "other.example:8501"},
        {"host": "localhost.other.example"},
        {"host": "other.example@localhost"},
        {"host": ""},
        {"origin": "https://other.example"},
        {"origin": "http://127.0.0.1:3000"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site", "sec-fetch-dest": "image"},
        {"sec-fetch-site": "same-site", "sec-fetch-dest": "iframe"},
        {"x-forwarded-for": "203.0.113.9"},
    ],
)
def test_another_site_or_an_unannounced_proxy_cannot_drive_loopback(headers):
    browser = client()
    for method, path in [*PRIVATE_PATHS, ("POST", "/v1/chat/completions")]:
        reply = browser.request(method, path, headers=headers)
        assert reply.status_code == 403 and reply.json()["error"]["message"]
    assert not websocket_opens(browser, **headers)


def test_a_link_from_another_site_opens():
    headers = {"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}
    assert client().get("/log?run=1", headers=headers).text == "inside"


def test_without_a_password_another_machine_is_refused_whatever_host_it_claims():
    assert client(peer="203.0.113.9").get("/").json()["error"]["code"] == "local_only"


@pytest.mark.parametrize("address", [None, "", "0.0.0.0", "::", "192.0.2.7", "box.example"])
@pytest.mark.parametrize(
    ("given", "missing"),
    [("REDRAFT_PASSWORD", "REDRAFT_API_TOKENS"), ("REDRAFT_API_TOKENS", "REDRAFT_PASSWORD")],
)
def test_other_addresses_need_both_a_password_and_tokens(monkeypatch, address, given, missing):
    monkeypatch.setenv(given, TOKEN)
    with pytest.raises(AccessError, match=missing) as refusal:
        load_access(address)
    assert given not in str(refusal.value)


def test_a_public_url_needs_them_on_loopback_too(monkeypatch):
    monkeypatch.setenv("REDRAFT_PUBLIC_URL", PUBLIC)
    with pytest.raises(AccessError, match="REDRAFT_PASSWORD"):
        load_access("127.0.0.1")


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("REDRAFT_PASSWORD", "short", "at least 10"),
        ("REDRAFT_API_TOKENS", f"{TOKEN},abc", "at least 16"),
        ("REDRAFT_API_TOKENS", PASSWORD, "must differ"),
        ("REDRAFT_PUBLIC_URL", "redraft.example.com", "like https://"),
        ("REDRAFT_PUBLIC_URL", f"{PUBLIC}/tools", "no path"),
    ],
)
def test_weak_or_unreadable_settings_are_refused(team, monkeypatch, name, value, message):
    monkeypatch.setenv(name, value)
    with pytest.raises(AccessError, match=message):
        load_access("0.0.0.0")


def test_everything_but_the_health_check_is_behind_the_sign_in(team):
    browser = client("0.0.0.0", "http://box.example:8501", "203.0.113.9")
    bearer = {"Authorization": f"Bearer {TOKEN}"}
    for method, path in PRIVATE_PATHS:
        assert browser.request(method, path, headers=bearer).status_code == 401
    for path in ("/_stcore/stream", "/v1/stream", "/_stcore/health", "/sign-in"):
        assert not websocket_opens(browser, path, **bearer)
    assert browser.get("/_stcore/health").text == "inside"

    sign(browser)
    for method, path in PRIVATE_PATHS:
        assert browser.request(method, path).text == "inside"
    assert websocket_opens(browser)
    assert not websocket_opens(browser, origin="http://other.example")
    assert sessions.signed_in_name(dict(browser.cookies)) == "Sam"

    browser.get("/sign-out")
    assert browser.get("/").status_code == 401


def test_a_deep_link_survives_signing_in(team):
    browser = client()
    form = browser.get("/log?run=a%26b&q=1", headers={"Accept": "text/html"}, follow_redirects=True)
    assert 'value="/log?run=a%26b&amp;q=1"' in form.text
    assert sign(browser, next="/log?run=a%26b&q=1").headers["location"] == "/log?run=a%26b&q=1"


@pytest.mark.parametrize(
    "target",
    [
        "//other.example",
        "/\\other.example",
        "https://other.example",
        "/\t/x",
        "/sign-out",
        "/" + "x" * 2001,
    ],
)
def test_signing_in_leads_only_to_our_own_pages(team, target):
    assert sign(client(), next=target).headers["location"] == "/"


def test_the_form_shows_what_was_typed_as_text(team):
    reply = sign(client(), "wrong", name='"><b>')
    assert reply.status_code == 401 and "<b>" not in reply.text and "is wrong" in reply.text
    assert sign(client(), "x" * 10_000).status_code == 413


def test_the_api_takes_a_token_and_never_the_cookie_or_password(team):
    browser = client()
    sign(browser)
    for header in ("", f"Bearer {PASSWORD}", f"Bearer {TOKEN}x", f"Basic {TOKEN}", "Bearer "):
        reply = browser.get("/v1/models", headers={"Authorization": header})
        assert (reply.status_code, reply.json()["error"]["code"]) == (401, "invalid_api_key")
    assert browser.get("/v1/models", headers={"Authorization": f"bearer {TOKEN}"}).text == "inside"


def test_a_password_alone_shuts_the_api(monkeypatch):
    monkeypatch.setenv("REDRAFT_PASSWORD", PASSWORD)
    assert client().get("/v1/models", headers={"Authorization": "Bearer "}).status_code == 401


def test_wrong_passwords_lock_out_even_the_right_one(team):
    browser = client()
    assert [sign(browser, "wrong").status_code for _ in range(6)] == [401] * 5 + [429]
    locked = sign(browser)
    assert locked.status_code == 429 and 0 < int(locked.headers["retry-after"]) <= 300


def test_the_limit_is_for_each_client_and_overall_and_passes():
    clock = [0.0]
    attempts = sign_in.Attempts(lambda: clock[0])
    for _ in range(5):
        attempts.record_wrong("a")
    assert (attempts.seconds_to_wait("a"), attempts.seconds_to_wait("b")) == (300, 0)
    for n in range(95):
        attempts.record_wrong(f"many-{n}")
    assert attempts.seconds_to_wait("b") == 300
    clock[0] = 300
    assert attempts.seconds_to_wait("a") == 0


def status_with(cookie):
    """As a newly started app on the same folder sees it."""
    return client().get("/", headers={"Cookie": f"{sessions.cookie_name()}={cookie}"}).status_code


def new_cookie(browser=None, **fields):
    return sign(browser or client(), **fields).cookies[sessions.cookie_name()]


def test_a_cookie_outlives_a_restart_but_not_a_change_a_week_or_a_new_password(team, monkeypatch):
    cookie = new_cookie()
    assert status_with(cookie) == 200
    started, name, random = cookie.split(".")
    for changed in (f"A{cookie}", f"{int(started) + 1}.{name}.{random}", f"{started}.41.{random}"):
        assert status_with(changed) == 401
    assert status_with("9" * 5000) == status_with(f"{started}/../..") == 401
    with monkeypatch.context() as patch:
        later = time.time() + sessions.SESSION_SECONDS + 5
        patch.setattr(time, "time", lambda: later)
        assert status_with(cookie) == 401
    monkeypatch.setenv("REDRAFT_PASSWORD", "another long password")
    assert status_with(cookie) == 401
    monkeypatch.setenv("REDRAFT_PASSWORD", PASSWORD)
    assert status_with(cookie) == 401


def test_signing_out_ends_one_session_in_every_app_on_the_folder(team):
    first_app, second_app, colleague = client(), client(), new_cookie(name="Ana")
    cookie = new_cookie(first_app)
    second_app.cookies.set(sessions.cookie_name(), cookie)
    assert second_app.get("/signed-in").status_code == 204

    first_app.get(
        "/sign-out", headers={"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"}
    )
    assert status_with(cookie) == 200
    first_app.get("/sign-out")
    assert second_app.get("/signed-in").status_code == status_with(cookie) == 401
    assert not websocket_opens(second_app)
    assert sessions.signed_in_name({sessions.cookie_name(): cookie}) is None
    assert status_with(colleague) == 200
    assert first_app.get("/sign-out").headers["location"] == "/sign-in"


def test_signing_in_again_leaves_no_session_that_sign_out_would_miss(team):
    browser = client()
    first, second = new_cookie(browser), new_cookie(browser)
    assert (status_with(first), status_with(second)) == (401, 200)


def test_apps_on_two_folders_keep_their_cookies_apart(team, monkeypatch, tmp_path):
    name, cookie = sessions.cookie_name(), new_cookie()
    monkeypatch.setenv("REDRAFT_HOME", str(tmp_path / "other"))
    assert sessions.cookie_name() != name and status_with(cookie) == 401


def test_the_folder_keeps_few_sessions_and_nothing_to_sign_in_with(team, monkeypatch, home):
    monkeypatch.setattr(sessions, "MOST_SESSIONS", 2)
    clock = [time.time()]
    monkeypatch.setattr(time, "time", lambda: clock[0])
    cookies = []
    for _ in range(3):
        clock[0] += 1
        cookies.append(new_cookie())
    assert [status_with(each) for each in cookies] == [401, 200, 200]
    files = list(home.glob("sessions/*/*"))
    assert [file.read_bytes() for file in files] == [b"", b""]
    assert not any(cookie.split(".")[2][:16] in str(files) for cookie in cookies)
    clock[0] += sessions.SESSION_SECONDS
    new_cookie()
    assert len(list(home.glob("sessions/*/*"))) == 1


@pytest.mark.parametrize("text", ["", 'REDRAFT_PASSWORD = "short"', 'REDRAFT_PASSWORD = "unclo'])
def test_a_password_removed_from_its_file_opens_nothing(tmp_path, text):
    file = tmp_path / "secrets.toml"
    file.write_text(f'REDRAFT_PASSWORD = "{PASSWORD}"')
    browser = client()
    sign(browser)
    file.write_text(text)
    assert browser.get("/").status_code == 401
    for password in (PASSWORD, "short", ""):
        assert "mended in secrets.toml" in sign(browser, password).text
    file.write_text(f'REDRAFT_PASSWORD = "{PASSWORD}"')
    assert browser.get("/").text == "inside"


def test_behind_a_tls_proxy_only_the_public_name_is_served(team, monkeypatch):
    monkeypatch.setenv("REDRAFT_PUBLIC_URL", PUBLIC)
    proxy = client(url="http://redraft.example.com", peer="203.0.113.9")
    assert proxy.get("/").status_code == 401
    assert proxy.get("/", headers={"Host": "other.example"}).status_code == 403
    plain = proxy.post("/sign-in", headers={"Origin": "http://redraft.example.com"})
    assert plain.status_code == 403
    signed = proxy.post("/sign-in", data={"password": PASSWORD}, headers={"Origin": PUBLIC})
    flags = signed.headers["set-cookie"].lower()
    assert "secure" in flags and "httponly" in flags and "samesite=lax" in flags
