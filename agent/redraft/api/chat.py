"""OpenAI's chat completions, answered by a run. Drafts and critiques never leave the app."""

import asyncio
import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NoReturn

from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from redraft import store
from redraft.api import schemas
from redraft.api.bodies import aside
from redraft.api.errors import ApiError, as_api_error
from redraft.api.receipts import Key
from redraft.api.service import Service
from redraft.api.tracking import live_run
from redraft.core.errors import RedraftError
from redraft.core.records import UNFINISHED, Run
from redraft.experiments.routing import Route
from redraft.runs.execute import execute
from redraft.runs.prepare import prepare
from redraft.runs.queries.records import load_runs
from redraft.store.runs import run_rows
from redraft.strategies.template import TemplateError

KEEP_ALIVE_SECONDS = 10.0
_SHORTEST_PIECE, _MOST_PIECES = 200, 500

# The first plan imports its strategy, which would stall the loop. Its own threads, because the
# loop's may all be waiting for the history.
_preparing = ThreadPoolExecutor(2, "prepare")


async def create_chat_completion(
    service: Service, body: schemas.ChatRequest, key: Key | None
) -> Response:
    body.refuse_unsupported()
    case, user = await aside(body.size, body.as_case), body.user or body.safety_identifier
    route = (await service.directory()).route(body.model, user)
    run = live_run(route, case, user)
    run.conversation = body.conversation
    work = service.load.start_run(_answer(service, route, run, key))
    return _Reply(work, body, outlives_client=key is not None)


def _is_answered(run: Run) -> bool:
    return run.stop_reason not in (None, *UNFINISHED) and run.answer is not None


async def _answer(service: Service, route: Route, run: Run, key: Key | None) -> Run:
    async with service.receipts.turn(key) as earlier:
        if earlier:
            for first in await asyncio.to_thread(load_runs, service.project, [earlier["run_id"]]):
                if _is_answered(first):
                    return service.as_delivered(first) or _no_longer_held(first)
        await service.enrol(route, run.user_id)
        # The receipt goes first. A retry after a crash then finds the run, answered or not.
        await store.save(service.project, service.receipts.rows(key, {"run_id": run.run_id}))
        await _make(service, route, run)
        if key:
            service.hold_for_a_retry(run)
    if not _is_answered(run):
        raise _failure(run)
    return run


async def _make(service: Service, route: Route, run: Run) -> None:
    try:
        planning = partial(prepare, service.project, route.arm.variant, pins=route.arm.pins)
        plan = await asyncio.get_running_loop().run_in_executor(_preparing, planning)
        await execute(service.project, plan, run, service.gateway)
    except store.HistoryError:
        raise
    except RedraftError as error:
        # An arm that can't even start must show in its results and in the inbox.
        run.stop_reason, run.stop_detail = "error", str(error)
        run.details["error_kind"] = "template" if isinstance(error, TemplateError) else "set_up"
        await store.save(service.project, run_rows(run))
    service.remember(run)


def _no_longer_held(run: Run) -> NoReturn:
    """To make it again could repeat what its tools did."""
    message = "This was answered, but only a masked copy is kept. To ask again, use a new key."
    error = ApiError(410, "answer_masked", message)
    error.headers["X-Redraft-Run-Id"] = run.run_id
    raise error


def _failure(run: Run) -> ApiError:
    kind = run.details.get("error_kind")
    if kind == "template":
        message = f"{run.stop_detail} Send the variant's variables in `metadata`."
        error = ApiError(400, "missing_variable", message, "metadata")
    elif kind == "too_long":
        error = ApiError(400, "context_length_exceeded", run.stop_detail, "messages")
    else:
        error = ApiError(502, "run_failed", run.stop_detail or "The run ended with no answer.")
    error.headers["X-Redraft-Run-Id"] = run.run_id
    return error


def _completion(run: Run, model: str) -> schemas.ChatCompletion:
    calls = [call for call in run.calls if call.scorer is None]
    read = sum(call.input_tokens or 0 for call in calls)
    written = sum(call.output_tokens or 0 for call in calls)
    choice = schemas.ChatChoice(
        message={"role": "assistant", "content": run.answer or ""},
        finish_reason=run.cut_short or "stop",
    )
    return schemas.ChatCompletion(
        id=run.run_id,
        created=int(run.started_at.timestamp()),
        model=model,
        choices=[choice],
        usage=schemas.Usage(
            prompt_tokens=read, completion_tokens=written, total_tokens=read + written
        ),
        redraft=schemas.AnswerReceipt(
            run_id=run.run_id,
            experiment=run.experiment,
            arm=run.details.get("arm", run.variant.name),
            variant=run.variant.name,
            version=run.variant.version,
            stop_reason=run.stop_reason or "done",
            violations=run.violations,
            withheld=run.fallback is not None,
            agreement=vote["agreement"] if (vote := run.details.get("vote")) else None,
            unverified_links=run.delivered.details.get("unsourced_urls", [])
            if run.delivered
            else [],
        ),
    )


def _chunks(completion: schemas.ChatCompletion, with_usage: bool) -> Iterator[dict[str, Any]]:
    shared = completion.model_dump(exclude={"choices", "usage"})
    shared["object"] = "chat.completion.chunk"

    def chunk(delta: dict[str, str], finish_reason: str | None = None) -> dict[str, Any]:
        return shared | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}

    (choice,) = completion.choices
    yield chunk({"role": "assistant", "content": ""})
    answer = choice.message["content"]
    length = max(_SHORTEST_PIECE, len(answer) // _MOST_PIECES + 1)
    for start in range(0, len(answer), length):
        yield chunk({"content": answer[start : start + length]})
    yield chunk({}, choice.finish_reason)
    if with_usage:
        yield shared | {"choices": [], "usage": completion.usage.model_dump()}


class _AsciiJson(JSONResponse):
    """A model can emit half a surrogate pair, which only an escape can carry."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content).encode()


class _Reply(Response):
    """Waits for the run while watching the client, so that nothing is spent on one who has gone."""

    def __init__(
        self, work: asyncio.Task[Run], body: schemas.ChatRequest, outlives_client: bool
    ) -> None:
        self._work, self._body, self._outlives_client = work, body, outlives_client
        self._streaming = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # The body has been read, so the next message can only be a disconnect.
        gone = asyncio.ensure_future(receive())
        patience = KEEP_ALIVE_SECONDS if self._body.stream else None
        try:
            while not self._work.done():
                waiting: list[asyncio.Future[Any]] = [self._work, gone]
                await asyncio.wait(waiting, timeout=patience, return_when=asyncio.FIRST_COMPLETED)
                if gone.done():
                    return
                if not self._work.done():
                    await self._stream(send, ": working\n\n")
        finally:
            gone.cancel()
            if not self._outlives_client:
                self._work.cancel()
        await self._finish(scope, receive, send)

    async def _finish(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            completion = _completion(self._work.result(), self._body.model)
        except (Exception, asyncio.CancelledError) as raised:
            error = as_api_error(raised)
            # A stream's headers are held back at first, so that a quick failure has its status.
            if self._streaming:
                await self._stream(send, f"data: {json.dumps(error.body())}\n\n", last=True)
            else:
                await error.response()(scope, receive, send)
            return
        if not self._body.stream:
            headers = {"X-Redraft-Run-Id": completion.id}
            await _AsciiJson(completion.model_dump(), headers=headers)(scope, receive, send)
            return
        options = self._body.stream_options
        chunks = _chunks(completion, bool(options and options.include_usage))
        events = [*map(json.dumps, chunks), "[DONE]"]
        await self._stream(send, "".join(f"data: {event}\n\n" for event in events), last=True)

    async def _stream(self, send: Send, text: str, last: bool = False) -> None:
        if not self._streaming:
            self._streaming = True
            headers = [
                (b"content-type", b"text/event-stream"),
                (b"cache-control", b"no-cache"),
                (b"x-accel-buffering", b"no"),
            ]
            await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": text.encode(), "more_body": not last})
