"""Errors in OpenAI's shape, and the limits on what a request may send."""

import asyncio
import gzip
import io
import zlib

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse

from redraft.core.errors import RedraftError
from redraft.core.settings import SettingsError, redact

BODY_SECONDS = 30
_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


class ApiError(RedraftError):
    """A refusal with its HTTP status. `code` is for programs, and `param` names the bad field."""

    def __init__(self, status: int, code: str, message: str, param: str | None = None) -> None:
        super().__init__(message)
        self.status, self.code, self.param = status, code, param
        self.headers: dict[str, str] = {}
        if status in (429, 503):
            self.headers["Retry-After"] = "1"
        elif status == 401:
            self.headers["WWW-Authenticate"] = "Bearer"
        elif status in (409, 502):
            # OpenAI's clients retry these unless told. A model call has had its retries already.
            self.headers["X-Should-Retry"] = "false"

    def body(self) -> dict[str, dict[str, str | None]]:
        usual = "server_error" if self.status >= 500 else "invalid_request_error"
        try:
            message = redact(str(self)).encode("utf-8", "replace").decode()
        except SettingsError:  # With the keys unknown, none could be blanked out.
            message = "Redraft can't read secrets.toml or secrets.json. Its owner must mend that."
        kind = _TYPES.get(self.status, usual)
        return {"error": {"message": message, "type": kind, "param": self.param, "code": self.code}}

    def response(self) -> JSONResponse:
        return JSONResponse(self.body(), self.status, self.headers)


def as_api_error(error: BaseException) -> ApiError:
    from redraft.core.failures import describe_failure
    from redraft.store import HistoryError

    if isinstance(error, ApiError):
        return error
    if isinstance(error, asyncio.CancelledError):
        return ApiError(503, "shutting_down", "Redraft is shutting down.")
    if isinstance(error, HistoryError):
        return ApiError(503, "storage_unavailable", str(error))
    return ApiError(500, "internal_error", describe_failure(error))


async def read_body(request: Request, limit: int, *, may_be_gzip: bool = False) -> bytes:
    """The body, given up on as soon as it is too large or too slow, whatever its headers claim."""
    encoding = request.headers.get("content-encoding", "").strip().lower()
    if encoding not in ("", "identity", *["gzip"] * may_be_gzip):
        raise ApiError(415, "compressed_body", "Send the body as it is, with no Content-Encoding.")
    too_large = ApiError(413, "body_too_large", f"A request's body can be {limit:,} bytes at most.")
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > limit:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > limit:
                    raise too_large
    except TimeoutError:
        message = f"The request's body did not arrive within {BODY_SECONDS} seconds."
        raise ApiError(408, "body_too_slow", message) from None
    except ClientDisconnect:
        raise ApiError(400, "body_cut_short", "The connection closed early.") from None
    if encoding != "gzip":
        return bytes(body)
    try:
        unpacked = gzip.GzipFile(fileobj=io.BytesIO(body)).read(limit + 1)
    except (OSError, EOFError, zlib.error):
        raise ApiError(400, "invalid_request", "The body is not gzip, or is cut short.") from None
    if len(unpacked) > limit:
        raise too_large
    return unpacked
