"""The sign-in form, its signed cookie, and the limit on wrong passwords."""

import hashlib
import html
import ipaddress
import math
import re
import secrets
import time
from collections import deque
from collections.abc import Callable, Mapping
from urllib.parse import parse_qsl

from itsdangerous import BadData, URLSafeTimedSerializer
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from redraft.api.access import Access
from redraft.api.errors import read_body
from redraft.settings import save_secret, secret

SIGN_IN, SIGN_OUT = "/sign-in", "/sign-out"
COOKIE = "redraft_sign_in"
COOKIE_SECONDS = 7 * 24 * 3600
WINDOW_SECONDS = 300
WRONG_PER_CLIENT = 5
WRONG_IN_ALL = 100
_SIGNING_SECRET = "REDRAFT_COOKIE_SECRET"

_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Sign in to Redraft</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root {{ color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }}
form {{ max-width: 21rem; margin: 16vh auto; padding: 0 1rem }}
h1 {{ font-size: 1.6rem }}
label {{ display: block; margin-top: 1rem }}
input, button {{ box-sizing: border-box; width: 100%; padding: .55rem .7rem; font: inherit;
  border: 1px solid #8889; border-radius: .5rem }}
button {{ margin-top: 1.5rem; border: 0; background: #2563c9; color: #fff; cursor: pointer }}
small {{ opacity: .75 }}
[role=alert] {{ padding: .6rem .8rem; border-radius: .5rem; background: #e5484d2e }}
</style>
<form method="post" action="{action}">
<h1>Sign in to Redraft</h1>{problem}
<input type="hidden" name="next" value="{next}">
<label for="name">Your name</label>
<input id="name" name="name" value="{name}" maxlength="80"
  autocomplete="username" required autofocus>
<small>It is recorded when you start an experiment or promote a variant.</small>
<label for="password">Team password</label>
<input id="password" name="password" type="password" autocomplete="current-password" required>
<button>Sign in</button>
</form></html>"""


def _signer(password: str) -> URLSafeTimedSerializer:
    """Cookies outlive a restart, and all of them die when the password changes."""
    if not secret(_SIGNING_SECRET):
        save_secret(_SIGNING_SECRET, secrets.token_urlsafe(32))
    return URLSafeTimedSerializer(
        str(secret(_SIGNING_SECRET)),
        salt=password.encode("utf-8", "replace"),
        signer_kwargs={"digest_method": hashlib.sha256, "key_derivation": "hmac"},
    )


def _name_in(cookies: Mapping[str, str], signer: URLSafeTimedSerializer) -> str | None:
    try:
        return str(signer.loads(cookies.get(COOKIE, ""), max_age=COOKIE_SECONDS))
    except BadData:
        return None


def signed_in_name(cookies: Mapping[str, str]) -> str | None:
    """The name given at sign-in, or None where the app has no sign-in."""
    password = secret("REDRAFT_PASSWORD")
    return _name_in(cookies, _signer(password)) if password else None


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


def _own_path(target: str) -> str:
    """Where to go after signing in: never another site, and never straight back out."""
    own = re.fullmatch(r"/(?![/\\])[!-~]*", target) and not target.startswith((SIGN_IN, SIGN_OUT))
    return target if own else "/"


class SignIn:
    """Answers /sign-in and /sign-out, and says who a request is from."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self._signer = _signer(access.password or "")
        self.attempts = Attempts()

    def name_in(self, cookies: Mapping[str, str]) -> str | None:
        return _name_in(cookies, self._signer)

    async def respond(self, request: Request) -> Response:
        if request.scope["path"] == SIGN_OUT:
            response = RedirectResponse(SIGN_IN, 303)
            response.delete_cookie(COOKIE)
            return response
        if request.method != "POST":
            return _form(request.query_params.get("next", "/"))
        form = dict(parse_qsl((await read_body(request, 8192)).decode("utf-8", "replace")))
        name, target = " ".join(form.get("name", "").split())[:80], form.get("next", "/")

        # No await from here on, so guesses sent together are still counted one by one.
        client = _client_of(request)
        if wait := self.attempts.seconds_to_wait(client):
            problem = f"Too many wrong passwords. Try again in {math.ceil(wait / 60)} min."
            refusal = _form(target, name, problem, 429)
            refusal.headers["Retry-After"] = str(wait)
            return refusal
        if not self._access.accepts_password(form.get("password", "")):
            self.attempts.record_wrong(client)
            return _form(target, name, "That password is wrong.", 401)

        response = RedirectResponse(_own_path(target), 303)
        # A proxy may hide that the browser uses TLS, but the browser's Origin doesn't.
        tls = (
            request.scope["scheme"] == "https" or request.headers.get("origin", "")[:6] == "https:"
        )
        cookie = self._signer.dumps(name or "unnamed")
        response.set_cookie(COOKIE, cookie, COOKIE_SECONDS, httponly=True, secure=tls)
        return response


def _form(target: str, name: str = "", problem: str = "", status: int = 200) -> HTMLResponse:
    page = _PAGE.format(
        action=SIGN_IN,
        next=html.escape(_own_path(target)),
        name=html.escape(name),
        problem=f'<p role="alert">{problem}</p>' if problem else "",
    )
    return HTMLResponse(page, status, {"Cache-Control": "no-store"})
