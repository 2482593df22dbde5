"""The sign-in form, signing out, and the limit on wrong passwords."""

import html
import ipaddress
import math
import time
from collections import deque
from collections.abc import Callable, Mapping
from urllib.parse import parse_qsl

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from redraft.api.access import sessions
from redraft.api.access.door import SIGN_IN, SIGN_OUT, door_page, own_path
from redraft.api.access.rules import SHORTEST_PASSWORD, Access, same_secret
from redraft.api.errors import read_body
from redraft.core.settings import SettingsError

STILL_SIGNED_IN = "/signed-in"
WINDOW_SECONDS = 300
WRONG_PER_CLIENT = 5
WRONG_IN_ALL = 100
_FORM_BYTES = 8192
_NO_PASSWORD = (
    "Nobody can sign in until REDRAFT_PASSWORD is mended in secrets.toml. It needs at least "
    f"{SHORTEST_PASSWORD} characters, and must differ from the API tokens."
)

_FORM = """{problem}<form method="post" action="{action}">
<input type="hidden" name="next" value="{next}">
<label for="name">Your name</label>
<input id="name" name="name" value="{name}" maxlength="80"
  autocomplete="username" required autofocus>
<small>It is recorded when you start an experiment or promote a variant.</small>
<label for="password">Team password</label>
<input id="password" name="password" type="password" autocomplete="current-password" required>
<button>Sign in</button>
</form>"""


class Attempts:
    """Recent wrong passwords. The overall limit holds against a guesser with many addresses."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._wrong: deque[tuple[float, str]] = deque()

    def seconds_to_wait(self, client: str) -> int:
        now = self._clock()
        while self._wrong and self._wrong[0][0] <= now - WINDOW_SECONDS:
            self._wrong.popleft()
        own = [at for at, who in self._wrong if who == client]
        if len(own) >= WRONG_PER_CLIENT:
            return math.ceil(own[0] + WINDOW_SECONDS - now)
        if len(self._wrong) >= WRONG_IN_ALL:
            return math.ceil(self._wrong[0][0] + WINDOW_SECONDS - now)
        return 0

    def record_wrong(self, client: str) -> None:
        self._wrong.append((self._clock(), client))


def _client_of(request: Request) -> str:
    """The address, or for IPv6 its /64, since one subscriber holds all of those."""
    host = request.client.host if request.client else ""
    try:
        address = ipaddress.IPv6Address(host)
    except ValueError:
        return host
    return str(address.ipv4_mapped or int(address) >> 64)


class SignIn:
    """Answers /sign-in and /sign-out, and says whether a request's session is open."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self._last_password: str | None = None
        self.attempts = Attempts()
        self._password()

    def admits(self, cookies: Mapping[str, str]) -> bool:
        password = self._password()
        return password is not None and sessions.is_open(password, _cookie_in(cookies))

    def _password(self) -> str | None:
        try:
            password = self._access.current_password()
        except SettingsError:  # Its file is damaged, or half saved.
            return None
        if password and password != self._last_password:
            sessions.end_other_passwords_sessions(password)
            self._last_password = password
        return password

    async def respond(self, request: Request) -> Response:
        if request.scope["path"] == SIGN_OUT:
            return _sign_out(request)
        if request.method != "POST":
            return _form(request.query_params.get("next", "/"))
        form = dict(parse_qsl((await read_body(request, _FORM_BYTES)).decode("utf-8", "replace")))
        name, target = " ".join(form.get("name", "").split())[:80], form.get("next", "/")

        # No await until a guess is counted, so that guesses sent together count one by one.
        client = _client_of(request)
        if wait := self.attempts.seconds_to_wait(client):
            problem = f"Too many wrong passwords. Try again in {math.ceil(wait / 60)} min."
            refusal = _form(target, name, problem, 429)
            refusal.headers["Retry-After"] = str(wait)
            return refusal
        if (password := self._password()) is None:
            return _form(target, name, _NO_PASSWORD, 503)
        if not same_secret(form.get("password", "").strip(), password):
            self.attempts.record_wrong(client)
            return _form(target, name, "That password is wrong.", 401)

        try:
            # This browser's other tabs would keep the session that it is about to forget.
            await run_in_threadpool(sessions.end_session, _cookie_in(request.cookies))
            cookie = await run_in_threadpool(sessions.begin_session, password, name or "unnamed")
        except OSError as error:
            problem = f"The sign-in can't be stored in the data folder ({error.strerror})."
            return _form(target, name, problem, 503)
        response = RedirectResponse(own_path(target), 303)
        # A proxy may hide that the browser uses TLS, but the browser's Origin doesn't.
        tls = (
            request.scope["scheme"] == "https" or request.headers.get("origin", "")[:6] == "https:"
        )
        lifetime = sessions.SESSION_SECONDS
        response.set_cookie(sessions.cookie_name(), cookie, lifetime, httponly=True, secure=tls)
        return response


def _cookie_in(cookies: Mapping[str, str]) -> str:
    return cookies.get(sessions.cookie_name(), "")


def _sign_out(request: Request) -> Response:
    # Another site's link must not close a person's tabs on what they were typing.
    if request.headers.get("sec-fetch-site") in ("cross-site", "same-site"):
        return RedirectResponse("/", 303)
    sessions.end_session(_cookie_in(request.cookies))
    response = RedirectResponse(SIGN_IN, 303)
    response.delete_cookie(sessions.cookie_name())
    return response


def _form(target: str, name: str = "", problem: str = "", status: int = 200) -> HTMLResponse:
    form = _FORM.format(
        action=SIGN_IN,
        next=html.escape(own_path(target)),
        name=html.escape(name),
        problem=f'<p role="alert">{problem}</p>' if problem else "",
    )
    return door_page("Sign in to Redraft", form, status)
