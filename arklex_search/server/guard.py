"""What every request passes through: checks, limits, cancellation and the log line."""

import asyncio
import json
import time
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import ExitStack, contextmanager
from math import ceil

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from arklex_search import files
from arklex_search.config.bot import BotConfig
from arklex_search.server.callers import Callers
from arklex_search.server.logs import log
from arklex_search.server.metrics import Metrics
from arklex_search.server.refusals import refusal

UPLOAD_SECONDS = 15
_CLIENT_LEFT = 499
_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    b"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
]


class Guard:
    """Plain ASGI middleware: it adds next to nothing to a streamed piece."""

    def __init__(self, app: ASGIApp, config: BotConfig, callers: Callers, metrics: Metrics) -> None:
        self.app, self.config, self.callers, self.metrics = app, config, callers, metrics
        self._slots = Counter[Hashable]()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request, started, code = Request(scope, receive), time.monotonic(), _CLIENT_LEFT
        request.state.logged, request.state.trusted = {}, False

        async def send_on(message: Message) -> None:
            nonlocal code
            if message["type"] == "http.response.start":
                code = message["status"]
                # Only files have a tag. The widget asks for its own on every page of a site.
                own = dict(message["headers"])
                cache = (b"cache-control", b"no-cache" if b"etag" in own else b"no-store")
                added = [header for header in (*_HEADERS, cache) if header[0] not in own]
                message["headers"] = [*message["headers"], *added]
            await send(message)

        try:
            self.callers.check_place(request)
            if request.method == "POST":
                await self._turn(request, send_on)
            else:
                await self.app(scope, receive, send_on)
        except ClientDisconnect:
            code = _CLIENT_LEFT
        except Exception as error:
            response = refusal(error, request)
            if code == _CLIENT_LEFT:
                await response(scope, receive, send_on)
        finally:
            route = getattr(scope.get("route"), "path", "other")
            self.metrics.requests.labels(route, code).inc()
            seconds = round(time.monotonic() - started, 3)
            fields = {"method": request.method, "route": route, "code": code, "seconds": seconds}
            log.info("request", extra={"fields": fields | request.state.logged})

    async def _turn(self, request: Request, send: Send) -> None:
        # A stranger's body is never read.
        caller = request.state.caller = self.callers.identify(request)
        most = self.config.server.max_turns
        # A slot is taken once the body is in. Visitors cannot take them all, nor one of them most.
        with ExitStack() as held:
            if not caller.trusted:
                held.enter_context(self._slot(("visitor", caller.address), ceil(most / 4)))
            body = await self._body(request)
            if not caller.trusted:
                held.enter_context(self._slot("visitors", most - most // 5))
            held.enter_context(self._slot("all", most))
            held.enter_context(self.metrics.in_flight.track_inprogress())
            await self._until_client_leaves(request, body, send)

    @contextmanager
    def _slot(self, holder: Hashable, most: int) -> Iterator[None]:
        if self._slots[holder] >= most:
            raise HTTPException(503, "the server is busy; try again", {"Retry-After": "1"})
        self._slots[holder] += 1
        try:
            yield
        finally:
            self._slots -= Counter([holder])

    async def _body(self, request: Request) -> bytes:
        limits, body = self.config.limits, bytearray()
        too_large = HTTPException(413, f"a request is at most {limits.request_bytes:,} bytes")
        if int(request.headers.get("content-length", 0)) > limits.request_bytes:
            raise too_large
        try:
            async with asyncio.timeout(UPLOAD_SECONDS):
                async for chunk in request.stream():
                    body += chunk
                    if len(body) > limits.request_bytes:
                        raise too_large
        except TimeoutError:
            raise HTTPException(408, "the request's body did not arrive in time") from None
        if body.count(b"[") + body.count(b"{") > limits.nesting:
            await asyncio.to_thread(_check_nesting, body, limits.nesting)
        return bytes(body)

    async def _until_client_leaves(self, request: Request, body: bytes, send: Send) -> None:
        inbox: asyncio.Queue[Message] = asyncio.Queue()
        inbox.put_nowait({"type": "http.request", "body": body})
        finished = False

        async def send_on(message: Message) -> None:
            nonlocal finished
            finished = "body" in message and not message.get("more_body")
            await send(message)

        answering = asyncio.ensure_future(self.app(request.scope, inbox.get, send_on))
        leaving = asyncio.ensure_future(request.receive())
        try:
            await asyncio.wait([answering, leaving], return_when=asyncio.FIRST_COMPLETED)
        finally:
            leaving.cancel()
            if not finished:  # ASGI also reports a disconnect once the response is complete
                answering.cancel()
        await asyncio.wait([answering])
        if answering.cancelled():
            raise ClientDisconnect
        answering.result()


def _check_nesting(body: bytearray, depth: int) -> None:
    try:
        files.check_expansion(json.loads(body), len(body), depth)
    except (ValueError, RecursionError):
        raise HTTPException(400, f"the body must be JSON, nested at most {depth} deep") from None
