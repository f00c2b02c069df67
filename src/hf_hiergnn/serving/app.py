"""The routes of `hiergnn serve`."""

import asyncio
import hmac
import json
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from importlib.metadata import version
from typing import cast

from fastapi import FastAPI, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from hf_hiergnn.results import Results
from hf_hiergnn.serving.batcher import Batcher, QueueFull
from hf_hiergnn.serving.cost import check_cost
from hf_hiergnn.serving.monitoring import Monitor, Record
from hf_hiergnn.serving.protocol import Asked, read_request, request_schema
from hf_hiergnn.summarize.outcome import failure_among

MAX_BODY_BYTES = 10_000_000
_CLIENT_LEFT = 499
_CLOSE = {"Connection": "close"}


@dataclass(frozen=True)
class Limits:
    """What the operator set, by the flags of these names. Times are in seconds."""

    max_cost: int
    request_timeout: float | None
    upload_timeout: float
    shutdown_timeout: float


@dataclass(frozen=True)
class Service:
    """What answers a request. If there is a `token`, summarizing needs it."""

    batcher: Batcher
    cost_of: Callable[[Asked], int]
    limits: Limits
    monitor: Monitor
    token: str | None


def _json(content: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(json.dumps(content), status, headers, "application/json")


def _refusal(error: HTTPException) -> Response:
    return _json({"error": error.detail}, error.status_code, error.headers)


def build_app(service: Service) -> FastAPI:
    """Build the web application."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        worker = asyncio.create_task(service.batcher.run())
        yield
        worker.cancel()

    app = FastAPI(title="hiergnn", version=version("hf-hiergnn"), lifespan=lifespan, redoc_url=None)
    body = {"required": True, "content": {"application/json": {"schema": request_schema()}}}

    @app.exception_handler(HTTPException)
    async def refuse(_: Request, error: HTTPException) -> Response:
        return _refusal(error)

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/metrics")
    async def metrics() -> Response:
        """Return the metrics in Prometheus's text format."""
        return Response(generate_latest(service.monitor.registry), media_type=CONTENT_TYPE_LATEST)

    @app.post("/", openapi_extra={"requestBody": body})
    async def summarize(request: Request) -> Response:
        """Summarize each text, and return the pipeline's results."""
        record, start = Record(), time.monotonic()
        try:
            response = await _response(request, service, record)
            record.status = response.status_code
            return response
        finally:
            record.seconds = round(time.monotonic() - start, 3)
            service.monitor.finished(record)

    return app


async def _response(request: Request, service: Service, record: Record) -> Response:
    """Answer a request, or name what stood in the way."""
    seconds = service.limits.request_timeout
    try:
        async with asyncio.timeout(seconds):
            asked = await _admit(request, service, record)
            return _json(asked.shaped(await _results(request, service.batcher, asked)))
    except HTTPException as error:
        return _refusal(error)
    except QueueFull:
        return _json({"error": "The queue is full. Try again."}, 503, {"Retry-After": "1"})
    except TimeoutError:
        return _json({"error": f"The request ran past its {seconds:g} seconds."}, 504, _CLOSE)
    except asyncio.CancelledError:  # uvicorn cancels only when its time to shut down is up.
        return _json({"error": "The server is shutting down. Try again."}, 503, _CLOSE)
    except ClientDisconnect:
        return Response(status_code=_CLIENT_LEFT)


async def _admit(request: Request, service: Service, record: Record) -> Asked:
    """Read a request, and raise unless it may join the queue."""
    token, limits = service.token, service.limits
    if token is not None and not hmac.compare_digest(_bearer(request), token.encode()):
        challenge = {"WWW-Authenticate": "Bearer"}
        raise HTTPException(401, "A bearer token is missing or wrong.", challenge)
    if service.batcher.room < 1:
        raise QueueFull
    try:
        asked = read_request(json.loads(await _body(request, limits.upload_timeout)))
        record.texts, record.characters = len(asked.texts), sum(map(len, asked.texts))
        record.cost = service.cost_of(asked)
        check_cost(record.cost, limits.max_cost, "the server's --max-cost")
    except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
        raise HTTPException(400, f"The body is not valid JSON: {error}") from None
    except ValueError as error:
        raise HTTPException(400, str(error)) from None
    return asked


def _bearer(request: Request) -> bytes:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    return given.encode("latin-1") if scheme.lower() == "bearer" else b""


async def _body(request: Request, seconds: float) -> bytes:
    too_large = HTTPException(413, f"The body is over the limit of {MAX_BODY_BYTES:,} bytes.")
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(seconds):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    raise too_large
    except TimeoutError:
        late = f"The body did not arrive within {seconds:g} seconds."
        raise HTTPException(408, late, _CLOSE) from None
    return bytes(body)


async def _results(request: Request, batcher: Batcher, asked: Asked) -> list[Results]:
    """Wait for the texts' results. However the wait ends, their work is cancelled."""
    answers = batcher.submit(asked.texts, asked.options)
    leaving = asyncio.ensure_future(request.receive())  # After the body, only a disconnect comes.
    try:
        await asyncio.wait([answers, leaving], return_when=asyncio.FIRST_COMPLETED)  # type: ignore[type-var]
        if not answers.done():
            raise ClientDisconnect
    finally:
        answers.add_done_callback(lambda done: done.cancelled() or done.exception())
        answers.cancel()
        leaving.cancel()
    for results in answers.result():
        if failure := failure_among(results):
            raise HTTPException(cast(int, results[0].get("status", 422)), failure)
    return answers.result()
