"""Single requests to an endpoint that speaks OpenAI's files and fine-tuning API."""

import asyncio
import json
import re
from typing import Any
from urllib.parse import quote

from redraft.core.errors import RedraftError
from redraft.core.settings import Endpoint, redact
from redraft.core.wording import shorten
from redraft.models.endpoints import azure_resource, headers_for, is_azure, is_openai, key_for
from redraft.models.text import well_formed
from redraft.models.web.routes import client_options

CLOSED = (
    "OpenAI closed self-serve fine-tuning on 15 December 2026, so it refuses new jobs from "
    "ordinary accounts. Nothing is wrong with your data, and no training was started. Suggest a "
    "better prompt, train on this machine, or use another provider."
)
FILES, JOBS = "files", "fine_tuning/jobs"
_SAYS_CLOSED = re.compile(r"self.?serve|wind(ing)?.down|wound down|training_not_available", re.I)
_LONGEST_REPLY = 20_000_000
_REPLY_SECONDS, _UPLOAD_SECONDS = 120, 3600
_MOST_PAGES = 50

State = dict[str, Any]


class ProviderError(RedraftError):
    """`status` is None when no readable answer came, and `sent` False if nothing went out."""

    def __init__(self, message: str, status: int | None = None, *, sent: bool = True) -> None:
        super().__init__(message)
        self.status, self.sent = status, sent

    @property
    def in_doubt(self) -> bool:
        """Whether the provider may have done what it was asked."""
        refused = self.status in range(400, 500) and self.status not in (408, 409, 499)
        return self.sent and not refused

    @property
    def may_pass(self) -> bool:
        return self.status is None or self.status in (408, 409, 429) or self.status >= 499


def path_to(kind: str, remote_id: str) -> str:
    return f"{kind}/{quote(remote_id, safe='')}"


async def send(endpoint: Endpoint, method: str, path: str, **options: Any) -> State:
    import httpx2

    root = endpoint.url
    if is_azure(endpoint):
        root = azure_resource(endpoint) + "/openai" + "/v1" * (not endpoint.api_version)
    content = bytearray()
    try:
        async with (
            asyncio.timeout(_UPLOAD_SECONDS if "files" in options else _REPLY_SECONDS),
            httpx2.AsyncClient(
                headers=headers_for(endpoint, key_for(endpoint.url)),
                params={"api-version": endpoint.api_version} if endpoint.api_version else None,
                timeout=httpx2.Timeout(_REPLY_SECONDS, connect=10),
                **client_options(root),
            ) as client,
            client.stream(method, f"{root}/{path}", **options) as response,
        ):
            async for chunk in response.aiter_bytes():
                content += chunk
                if len(content) > _LONGEST_REPLY:
                    raise ProviderError(f"{endpoint.url} sent a reply of over 20 MB.")
    except (httpx2.HTTPError, httpx2.InvalidURL, TimeoutError) as error:
        reason = clean(str(error) or type(error).__name__)
        unsent = isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.InvalidURL)
        message = f"{endpoint.url} could not be reached ({reason})."
        raise ProviderError(message, sent=not unsent) from None
    try:
        body = json.loads(content)
    except (ValueError, RecursionError):
        body = content[:5000].decode(errors="replace")
    if not response.is_success:
        starting = method == "POST" and path in (FILES, JOBS)
        raise refusal(endpoint, response.status_code, body, starting=starting)
    if not isinstance(body, dict):
        raise ProviderError(f"{endpoint.url} did not answer as a fine-tuning API does.")
    return body


async def find(endpoint: Endpoint, path: str, key: str, value: str | None) -> State | None:
    """The newest entry of a listing that has this value, on whichever page."""
    page: dict[str, Any] = {"limit": 100} if path == JOBS else {"purpose": "fine-tune"}
    for _ in range(_MOST_PAGES):
        listing = await send(endpoint, "GET", path, params=page)
        listed = entries(listing)
        if own := next((each for each in listed if each.get(key) == value), None):
            return own
        if not listed or not listing.get("has_more"):
            break
        page["after"] = id_of(listed[-1], endpoint)
    return None


def refusal(endpoint: Endpoint, status: int, body: Any, *, starting: bool) -> ProviderError:
    said = f"It said: {complaint(body)}"
    shut = is_openai(endpoint) and status in (403, 404, 410)
    if status == 401:
        message = f"{endpoint.url} refused the API key. Check it in Settings. {said}"
    elif starting and (_SAYS_CLOSED.search(str(body)) or shut):
        message = f"{CLOSED} {said}"
    elif (
        starting and is_azure(endpoint) and re.search("not support fine|training ?type", said, re.I)
    ):
        message = (
            f"Azure won't train this model in the resource's region. {said} To let it train in "
            "another, set AZURE_OPENAI_TRAINING_TYPE=GlobalStandard."
        )
    elif starting and status in (404, 405, 410, 501) and "model" not in said.lower():
        message = f"{endpoint.url} does not offer fine-tuning (status {status}). {said}"
        return ProviderError(message, 404)
    else:
        message = f"{endpoint.url} refused the request (status {status}). {said}"
    return ProviderError(message, status)


def complaint(body: Any) -> str:
    error = body.get("error", body) if isinstance(body, dict) else body
    return clean((error.get("message") or error) if isinstance(error, dict) else error)


def clean(text: object) -> str:
    return shorten(redact(well_formed(str(text))), 500)


def id_of(state: State, endpoint: Endpoint) -> str:
    if isinstance(found := state.get("id"), str) and found:
        return found
    raise ProviderError(f"{endpoint.url} did not answer as a fine-tuning API does: it gave no id.")


def entries(listing: State) -> list[State]:
    data = listing.get("data")
    return [each for each in data if isinstance(each, dict)] if isinstance(data, list) else []
