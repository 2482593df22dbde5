"""With no password, the app is its owner's: known by their account, or by the printed link."""

import hmac
from urllib.parse import quote, urlencode

from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse, Response

from redraft.api.access.accounts import End, is_own_account, socket_uid
from redraft.api.access.door import door_page, own_path
from redraft.api.access.rules import LINK_PARAMETER, Access, bearer_token, same_secret, split_origin
from redraft.api.errors import ApiError

_REFUSAL_PAGE = """<p>If you started it, open the link that it printed in its terminal. The link
has <code>?token=</code> in it, and is new at each start.</p>
<p><small>Redraft can't tell that this browser is yours through WSL, a container, a forwarded port
or another account.</small></p>
<p><small>If someone else started it, run <code>redraft</code> yourself, or ask them to set a team
password.</small></p>"""


class Owner:
    """The caller must have refused proxies' headers, since uvicorn takes one for the client."""

    def __init__(self, access: Access) -> None:
        self._access = access

    async def is_calling(self, connection: HTTPConnection) -> bool:
        if same_secret(bearer_token(connection.headers), self._access.link_token):
            return True
        cookie = connection.cookies.get(_cookie_name(connection))
        if cookie and same_secret(cookie, self._cookie_for(connection)):
            return True
        return await _is_from_own_account(connection)

    async def follow_link(self, connection: HTTPConnection) -> Response:
        """Trade the link's token for a cookie, and take it out of the address bar."""
        given = connection.query_params.multi_items()
        query = urlencode([(name, value) for name, value in given if name != LINK_PARAMETER])
        target = quote(connection.scope["path"]) + (f"?{query}" if query else "")
        response = RedirectResponse(own_path(target), 303, {"Cache-Control": "no-store"})
        if await self.is_calling(connection):
            return response
        if not same_secret(connection.query_params[LINK_PARAMETER], self._access.link_token):
            return refusal_page()
        response.set_cookie(_cookie_name(connection), self._cookie_for(connection), httponly=True)
        return response

    def _cookie_for(self, connection: HTTPConnection) -> str:
        """A browser sends it to every port of this machine, so no other account may reuse it."""
        ends = _ends(connection)
        account = str(ends and socket_uid(*ends))
        return hmac.new(self._access.link_token.encode(), account.encode(), "sha256").hexdigest()


def refusal_page() -> Response:
    return door_page("This Redraft is its owner's alone", _REFUSAL_PAGE, 403)


def refusal() -> ApiError:
    return ApiError(
        403,
        "owner_only",
        "Redraft serves only the account that started it, and can't tell that this is you. Send "
        "the token from the link that it printed at start-up as 'Authorization: Bearer TOKEN', or "
        "start it with REDRAFT_API_TOKENS and send one of those.",
    )


async def _is_from_own_account(connection: HTTPConnection) -> bool:
    if (ends := _ends(connection)) is None:
        return False
    client, server = ends
    # Asked for by another port, it came through a tunnel, which anyone at the far end can use.
    return _port_asked_for(connection) in (None, server[1]) and await is_own_account(client, server)


def _ends(connection: HTTPConnection) -> tuple[End, End] | None:
    client, server = connection.scope.get("client"), connection.scope.get("server")
    return (client, server) if client and server and server[1] else None


def _port_asked_for(connection: HTTPConnection) -> int | None:
    origin = split_origin(f"http://{connection.headers['host']}")
    return origin[2] if origin and origin[2] != 80 else None


def _cookie_name(connection: HTTPConnection) -> str:
    """Browsers keep one set of cookies for all ports, and two apps may run at once."""
    return f"redraft_link_{_port_asked_for(connection) or 80}"
