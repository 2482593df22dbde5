"""LangChain's chat model for each API, with its HTTP passed through ours.

So the limits on a reply, the proxies and the errors are the same for all, and no key that an SDK
finds in the environment goes anywhere.
"""

import re
from collections.abc import AsyncIterator
from contextlib import aclosing
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import httpx2
from langchain_core.language_models import BaseChatModel

from redraft.core.settings import Api, Endpoint
from redraft.models.backends.attempt import Attempt
from redraft.models.endpoints import azure_deployment, azure_resource, is_azure
from redraft.models.errors import ModelError
from redraft.models.web.body import Body
from redraft.models.web.transport import Transport

_NO_KEY = "unused"
"""The Transport adds the real one."""
_PASSED_ON = re.compile(r"anthropic-(version|beta)")


@dataclass
class Wire:
    """What happened below the SDK in one attempt, which would wrap or hide it."""

    attempt: Attempt
    sent: bytes | None = None
    fault: ModelError | None = None


current_wire: ContextVar[Wire] = ContextVar("current_wire")


def chat_model(endpoint: Endpoint, api: Api, model: str, transport: Transport) -> BaseChatModel:
    http = httpx2.AsyncClient(
        transport=_Relay(endpoint.url, transport), timeout=None, trust_env=False
    )
    # Retries and time-outs are ours, and so is the cache.
    common: dict[str, Any] = {"api_key": _NO_KEY, "max_retries": 0, "cache": False}
    if api == "anthropic":
        from langchain_anthropic import ChatAnthropic

        common |= {"model": model, "base_url": endpoint.url.removesuffix("/v1"), "timeout": None}
        return ChatAnthropic(**common, http_async_client=http)
    if api == "gemini":
        from google import genai
        from langchain_google_genai import ChatGoogleGenerativeAI

        root = endpoint.url.removesuffix("/v1beta")
        common |= {"model": model, "base_url": root, "temperature": None, "vertexai": False}
        chat = ChatGoogleGenerativeAI(**common, use_interactions_api=False)
        options = genai.types.HttpOptions(
            base_url=root, api_version="v1beta", httpx_async_client=http
        )
        chat.client = genai.Client(api_key=_NO_KEY, vertexai=False, http_options=options)
        return chat

    from langchain_openai import AzureChatOpenAI, ChatOpenAI

    responses = api == "responses"
    common |= {
        "use_responses_api": responses,
        # Responses would otherwise keep every reply on OpenAI's servers.
        "store": False if responses else None,
        "output_version": "responses/v1" if responses else None,
        "stream_chunk_timeout": None,
        "openai_proxy": None,
        "http_async_client": http,
        # Never used. Given none, it would load the certificates to make one.
        "http_client": httpx2.Client(transport=httpx2.BaseTransport(), trust_env=False),
    }
    if not is_azure(endpoint):
        return ChatOpenAI(**common, model=model, base_url=endpoint.url)
    resource, deployment = azure_resource(endpoint), azure_deployment(endpoint) or model
    if not endpoint.api_version:
        return ChatOpenAI(**common, model=deployment, base_url=f"{resource}/openai/v1")
    return AzureChatOpenAI(
        **common, model=deployment, azure_endpoint=resource, api_version=endpoint.api_version
    )


class _Relay(httpx2.AsyncBaseTransport):
    def __init__(self, url: str, transport: Transport) -> None:
        self._home, self._transport = httpx2.URL(url), transport

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        wire, home = current_wire.get(), self._home
        headers = {name: each for name, each in request.headers.items() if _PASSED_ON.match(name)}
        try:
            if (request.url.scheme, request.url.netloc) != (home.scheme, home.netloc):
                raise ModelError(
                    f"A variable of the environment would send this to {request.url.host} and not "
                    f"to {home.host}. Nothing was sent.",
                    "bad_address",
                    sent=False,
                )
            wire.sent = await request.aread()
            body = await self._transport.post(request.url, wire.sent, wire.attempt.heard, headers)
        except ModelError as error:
            wire.fault = error
            raise
        label = {"content-type": body.response.headers.get("content-type", "application/json")}
        return httpx2.Response(200, headers=label, stream=_Limited(body, wire))


class _Limited(httpx2.AsyncByteStream):
    def __init__(self, body: Body, wire: Wire) -> None:
        self._body, self._wire = body, wire

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            if self._body.labelled_as_stream:
                async with aclosing(self._body.pieces()) as pieces:
                    async for piece in pieces:
                        yield piece
            else:
                yield await self._body.read()
        except ModelError as error:
            self._wire.fault = error
            raise

    async def aclose(self) -> None:
        await self._body.aclose()
