"""One check in front of everything: pages, deep links, websocket, uploads, downloads and the API.

It is plain ASGI, because Starlette's HTTP middleware never sees a websocket.
"""

from urllib.parse import quote, urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection, Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from redraft.api.access import Access
from redraft.api.errors import ApiError
from redraft.api.sign_in import SIGN_IN, SIGN_OUT, SignIn
from redraft.settings import is_loopback

API_PREFIX = "/v1"
HEALTH = "/_stcore/health"
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
_SHARING = "To share Redraft, set REDRAFT_PUBLIC_URL, REDRAFT_PASSWORD and REDRAFT_API_TOKENS."


class Guard:
    """Lets a request through only if `access` allows it. What is not named here needs sign-in."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self.app, self.access = app, access
        self.sign_in = SignIn(access) if access.password else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] not in ("http", "websocket"):
            await self.app(scope, receive, send)
            return

        async def send_unframeable(message: Message) -> None:
            if message["type"] == "http.response.start":
                # In another site's frame, clicks meant for that site would drive the app.
                headers = MutableHeaders(scope=message)
                headers.append("Content-Security-Policy", "frame-ancestors 'self'")
                headers.setdefault("X-Frame-Options", "SAMEORIGIN")
                headers.setdefault("Referrer-Policy", "same-origin")
            await send(message)

        try:
            self._check_source(HTTPConnection(scope))
            instead = await self._check_identity(HTTPConnection(scope), receive)
        except ApiError as refusal:
            instead = refusal.response()
        if instead is None:
            await self.app(scope, receive, send_unframeable)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await instead(scope, receive, send_unframeable)

    def _check_source(self, connection: HTTPConnection) -> None:
        headers = connection.headers
        host = headers.get("host", "")
        if not self.access.accepts_host(host):
            raise ApiError(403, "unknown_host", f"Redraft isn't served by that name. {_SHARING}")
        # Some other server may be running the app on any address, or a proxy passing it on.
        from_afar = connection.client is not None and not is_loopback(connection.client.host)
        if not self.access.password and (from_afar or any(n in headers for n in _PROXY_HEADERS)):
            raise ApiError(403, "local_only", f"Redraft serves this machine only. {_SHARING}")

        origin = headers.get("origin")
        if origin is not None:
            foreign = not self.access.accepts_origin(origin, host)
        else:  # Images and scripts come with no Origin. Following a link here is harmless.
            elsewhere = headers.get("sec-fetch-site") in ("cross-site", "same-site")
            foreign = elsewhere and headers.get("sec-fetch-dest") != "document"
        if foreign:
            raise ApiError(403, "foreign_origin", "Pages from other sites can't use Redraft.")

    async def _check_identity(
        self, connection: HTTPConnection, receive: Receive
    ) -> Response | None:
        """A response to send in place of the app's, or None to let the request through."""
        scope = connection.scope
        path, is_http = scope["path"], scope["type"] == "http"
        if is_http and (path == API_PREFIX or path.startswith(f"{API_PREFIX}/")):
            self._check_token(connection)
            return None
        if self.sign_in is None or (is_http and path == HEALTH):
            return None
        if is_http and path in (SIGN_IN, SIGN_OUT):
            return await self.sign_in.respond(Request(scope, receive))
        if self.sign_in.name_in(connection.cookies):
            return None
        if scope.get("method") == "GET" and "text/html" in connection.headers.get("accept", ""):
            query = scope["query_string"].decode("latin-1")
            target = quote(path) + (f"?{query}" if query else "")
            return RedirectResponse(f"{SIGN_IN}?{urlencode({'next': target})}", 303)
        raise ApiError(401, "sign_in_required", f"Sign in first, at {SIGN_IN}.")

    def _check_token(self, connection: HTTPConnection) -> None:
        scheme, _, token = connection.headers.get("authorization", "").partition(" ")
        accepted = scheme.lower() == "bearer" and self.access.accepts_token(token.strip())
        if self.access.needs_token and not accepted:
            raise ApiError(
                401,
                "invalid_api_key",
                "Send one of the tokens in REDRAFT_API_TOKENS as 'Authorization: Bearer TOKEN'.",
            )
