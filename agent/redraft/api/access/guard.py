"""One check in front of everything: pages, deep links, websocket, uploads, downloads and the API.

It is plain ASGI, because Starlette's HTTP middleware never sees a websocket.
"""

from functools import partial
from urllib.parse import quote, urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection, Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from redraft.api.access import owner
from redraft.api.access.cutoff import CLOSE, Cutoff
from redraft.api.access.door import SIGN_IN, SIGN_OUT
from redraft.api.access.rules import LINK_PARAMETER, Access, bearer_token
from redraft.api.access.sign_in import STILL_SIGNED_IN, SignIn
from redraft.api.errors import ApiError
from redraft.core.settings import is_loopback

API_PREFIX = "/v1"
HEALTH = "/_stcore/health"
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
_SHARING = "To share Redraft, set REDRAFT_PUBLIC_URL, REDRAFT_PASSWORD and REDRAFT_API_TOKENS."


class Guard:
    """Lets a request through only if `access` allows it. What is not named here is a page."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self.app, self.access = app, access
        self.sign_in = SignIn(access) if access.password else None
        self.owner = owner.Owner(access)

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

        connection = HTTPConnection(scope)
        try:
            self._check_source(connection)
            responder = await self._responder(connection, receive)
        except ApiError as refusal:
            responder = refusal.response()
        if isinstance(responder, Response) and scope["type"] == "websocket":
            await send(CLOSE)
        else:
            await responder(scope, receive, send_unframeable)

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

    async def _responder(self, connection: HTTPConnection, receive: Receive) -> ASGIApp:
        """The app, if the caller may use it, or else a response to send in its place."""
        path = connection.scope["path"] if connection.scope["type"] == "http" else ""
        if path == HEALTH:
            return self.app
        if path == API_PREFIX or path.startswith(f"{API_PREFIX}/"):
            await self._check_api_caller(connection)
            return self.app
        if self.sign_in is None:
            return await self._for_owner(connection)
        if path in (SIGN_IN, SIGN_OUT):
            return await self.sign_in.respond(Request(connection.scope, receive))
        admitted = partial(self.sign_in.admits, connection.cookies)
        refusal = partial(_ask_to_sign_in, connection)
        if not admitted():
            return refusal()
        if path == STILL_SIGNED_IN:
            return Response(None, 204, {"Cache-Control": "no-store"})
        return lambda *request: Cutoff(admitted, *request).run(self.app, refusal)

    async def _for_owner(self, connection: HTTPConnection) -> ASGIApp:
        if connection.scope.get("method") == "GET" and LINK_PARAMETER in connection.query_params:
            return await self.owner.follow_link(connection)
        if await self.owner.is_calling(connection):
            return self.app
        return owner.refusal_page() if _wants_a_page(connection) else owner.refusal().response()

    async def _check_api_caller(self, connection: HTTPConnection) -> None:
        if not self.access.needs_token:
            if not await self.owner.is_calling(connection):
                raise owner.refusal()
        elif not self.access.accepts_token(bearer_token(connection.headers)):
            raise ApiError(
                401,
                "invalid_api_key",
                "Send one of the tokens in REDRAFT_API_TOKENS as 'Authorization: Bearer TOKEN'.",
            )


def _wants_a_page(connection: HTTPConnection) -> bool:
    accepted = connection.headers.get("accept", "")
    return connection.scope.get("method") == "GET" and "text/html" in accepted


def _ask_to_sign_in(connection: HTTPConnection) -> Response:
    if not _wants_a_page(connection):
        return ApiError(401, "sign_in_required", f"Sign in first, at {SIGN_IN}.").response()
    query = connection.scope["query_string"].decode("latin-1")
    target = quote(connection.scope["path"]) + (f"?{query}" if query else "")
    return RedirectResponse(f"{SIGN_IN}?{urlencode({'next': target})}", 303)
