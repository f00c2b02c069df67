"""The routes of `hiergnn serve`."""

import asyncio
import hmac
import json
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import cast

from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from hf_hiergnn.serving.batcher import Batcher, QueueFull
from hf_hiergnn.serving.protocol import read_request, request_schema

MAX_BODY_BYTES = 10_000_000
_CLIENT_LEFT = 499


def _json(content: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(json.dumps(content), status, headers, "application/json")


def build_app(batcher: Batcher, token: str | None) -> FastAPI:
    """Build the web application. If there is a `token`, summarizing needs it."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        worker = asyncio.create_task(batcher.run())
        yield
        worker.cancel()

    app = FastAPI(title="hiergnn", version=version("hf-hiergnn"), lifespan=lifespan, redoc_url=None)
    body = {"required": True, "content": {"application/json": {"schema": request_schema()}}}

    @app.exception_handler(HTTPException)
    async def refuse(_: Request, error: HTTPException) -> Response:
        return _json({"error": error.detail}, error.status_code, error.headers)

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.post("/", openapi_extra={"requestBody": body})
    async def summarize(request: Request) -> Response:
        """Summarize each text, and return the pipeline's results."""
        if token and not hmac.compare_digest(_bearer(request), token.encode()):
            raise HTTPException(
                401, "A bearer token is missing or wrong.", {"WWW-Authenticate": "Bearer"}
            )
        try:
            return await _answer(request, batcher)
        except QueueFull:
            raise HTTPException(
                503, "The queue is full. Try again.", {"Retry-After": "1"}
            ) from None
        except ClientDisconnect:
            return Response(status_code=_CLIENT_LEFT)

    return app


def _bearer(request: Request) -> bytes:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    return given.encode("latin-1") if scheme.lower() == "bearer" else b""


async def _answer(request: Request, batcher: Batcher) -> Response:
    if batcher.room < 1:
        raise QueueFull
    try:
        texts, options = read_request(json.loads(await _body(request)))
    except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
        raise HTTPException(400, f"The body is not valid JSON: {error}") from None
    except ValueError as error:
        raise HTTPException(400, str(error)) from None
    answers = batcher.submit(texts, options)
    leaving = asyncio.ensure_future(request.receive())  # All that can follow a body.
    try:
        await asyncio.wait([answers, leaving], return_when=asyncio.FIRST_COMPLETED)  # type: ignore[type-var]
        if not answers.done():
            raise ClientDisconnect
    finally:
        answers.add_done_callback(lambda done: done.cancelled() or done.exception())
        answers.cancel()
        leaving.cancel()
    if failed := next((each for each in answers.result() if "error" in each), None):
        raise HTTPException(cast(int, failed.get("status", 422)), failed["error"])
    return _json(answers.result())


async def _body(request: Request) -> bytes:
    too_large = HTTPException(413, f"The body is over the limit of {MAX_BODY_BYTES:,} bytes.")
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise too_large
    return bytes(body)
