"""A bot as an ASGI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from starlette.exceptions import HTTPException

from arklex_search.conversations import Conversations
from arklex_search.core.bot import Bot
from arklex_search.server import api, completions
from arklex_search.server.callers import Callers
from arklex_search.server.guard import Guard
from arklex_search.server.metrics import Metrics
from arklex_search.server.page import add_page
from arklex_search.server.refusals import Refusal, refusal
from arklex_search.server.shared import Shared


def create_app(bot: Bot, shared: Shared | None = None) -> FastAPI:
    """Keys are read from the environment now. Closing the bot is left to the caller."""
    shared = shared or Shared()
    callers, metrics = Callers(bot.config, shared), Metrics()
    conversations = Conversations(bot)
    conversations.lines = lambda: shared

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        conversations.start()  # anew, if this is a forked process
        with closing(conversations):
            yield

    async def refuse(request: Request, error: Exception) -> Response:
        return refusal(error, request)

    app = FastAPI(
        title="arklex-search",
        version=version("arklex-search"),
        lifespan=lifespan,
        docs_url=None,  # the stock pages load their scripts from a CDN
        redoc_url=None,
        responses={"4XX": {"model": Refusal, "description": "Refused"}},
        exception_handlers={HTTPException: refuse, RequestValidationError: refuse},
    )
    app.state.conversations, app.state.callers, app.state.metrics = conversations, callers, metrics
    app.state.shared = shared
    app.include_router(api.router)
    app.include_router(completions.router)
    add_page(app, bot.setup)
    app.add_middleware(Guard, config=bot.config, callers=callers, metrics=metrics)
    app.add_middleware(
        CORSMiddleware,
        allow_origins=bot.config.server.allowed_origins,
        allow_methods=["GET", "POST", "DELETE"],
        allow_headers=["*"],
        expose_headers=["Retry-After"],
    )
    return app
