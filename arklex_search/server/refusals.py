"""Errors as HTTP responses, all in the one shape that OpenAI's clients also read."""

from collections.abc import Mapping
from http import HTTPStatus
from math import ceil
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse

from arklex_search.conversations import OverLimit, UnknownConversation
from arklex_search.core.types import Answer
from arklex_search.errors import ArklexError, ServiceError, UsageError
from arklex_search.server.logs import log
from arklex_search.text.plain import printable

# The bot's own key or quota is no fault of the caller's, so none of these is a 4xx.
_FAILURE_STATUS = {"quota": 503, "rate_limit": 503, "timeout": 504, "bug": 500}
_UNAVAILABLE = "the assistant is unavailable; try again later"


class Problem(BaseModel):
    type: str
    message: str


class Refusal(BaseModel):
    error: Problem


class Denied(HTTPException):
    """A refusal whose `reason` is for the builder's log, not for the caller."""

    def __init__(self, status: int, message: str, reason: str, kind: str = "") -> None:
        super().__init__(status, message)
        self.reason, self.kind = reason, kind


def status_of(answer: Answer) -> int:
    return _FAILURE_STATUS.get(answer.error.kind, 502) if answer.error else 200


def refusal(error: Exception, request: Request) -> JSONResponse:
    """Only the builder is told which service failed or which limit was reached."""
    trusted, kind = request.state.trusted, ""
    headers: Mapping[str, str] | None = None
    status, message = 500, "the server failed; its log says where" if trusted else _UNAVAILABLE
    match error:
        case Denied():
            status, message, kind = error.status_code, error.detail, error.kind
            request.state.logged["refused"] = error.reason
        case HTTPException():
            status, message, headers = error.status_code, error.detail, error.headers
        case RequestValidationError():
            status = 400 if "/v1/" in request.scope["path"] else 422
            message = "; ".join(map(_describe, error.errors()[:5]))
        case OverLimit():
            wait, request.state.logged["refused"] = ceil(error.retry_after), str(error)
            status, headers = 429, {"Retry-After": str(wait)}
            message = str(error) if trusted else f"a limit is reached; try again in {wait:,} s"
        case UnknownConversation():
            status, message = 404, str(error)
        case ArklexError() if not trusted:
            log.error(str(error))
            status = 503
        case UsageError():
            status, message = 400, str(error)
        case ServiceError():
            log.error(str(error))
            status, message = 503, f"the {error.service} is unavailable"
        case _:
            log.error("unexpected error", exc_info=error)
    problem = Problem(
        type=kind or HTTPStatus(status).name.lower(), message=printable(message)[:1000]
    )
    return JSONResponse(Refusal(error=problem).model_dump(), status, headers)


def _describe(problem: dict[str, Any]) -> str:
    if isinstance(problem.get("input"), bytes):
        return "send JSON, with the header Content-Type: application/json"
    place = ".".join(map(str, problem["loc"][1:] or problem["loc"]))
    return f"{place}: {problem['msg'].removeprefix('Value error, ')}"
