"""One reading of every model client's exceptions."""

from collections.abc import Iterator
from typing import Any

from arklex_search.errors import ErrorKind, kind_of_status

# Vendors send these as a plain 400, 403 or 429, or inside a 200. They are looked for in a body's
# fields and at the start of its message, never in the rest, which may quote the user.
_BY_CODE: dict[str, ErrorKind] = {
    "API_KEY_INVALID": "refused_key",
    "invalid_api_key": "refused_key",
    "authentication_error": "refused_key",
    "insufficient_quota": "quota",
    "billing_error": "quota",
    "rate_limit_exceeded": "rate_limit",
    "rate_limit_error": "rate_limit",
    "too_many_requests": "rate_limit",
}
_BY_OPENING: dict[str, ErrorKind] = {
    "API key not valid": "refused_key",
    "Your API key was reported": "refused_key",
    "Your credit balance": "quota",
}
_BY_CLASS_NAME: dict[str, ErrorKind] = {
    "Timeout": "timeout",
    "Authentication": "refused_key",
    "RateLimit": "rate_limit",
    "ContextOverflow": "bad_request",
    "NotImplemented": "bad_request",
}


class StreamError(Exception):
    """An error that a server reported under status 200."""

    def __init__(self, body: Any) -> None:
        super().__init__(body)
        self.body = body


def kind_of(error: Exception) -> ErrorKind:
    codes = [str(code) for code in _fields(error, "code", "type", "reason")]
    if any("PerDay" in str(quota) for quota in _fields(error, "quotaId")):
        return "quota"
    named = [_BY_CODE[code] for code in codes if code in _BY_CODE]
    named += [kind for start, kind in _BY_OPENING.items() if words_of(error).startswith(start)]
    if named:
        return named[0]
    statuses = [str(getattr(cause, "status_code", "")) for cause in _causes(error)] + codes
    for status in (int(text) for text in statuses if len(text) == 3 and text.isdecimal()):
        if status >= 400:  # a 403 may be about the input or the region as well as the key
            return "bad_request" if status == 403 else kind_of_status(status)
    if "invalid_request_error" in codes:
        return "bad_request"
    name = type(error).__name__
    return next((kind for part, kind in _BY_CLASS_NAME.items() if part in name), "outage")


def words_of(error: Exception) -> str:
    """What the vendor said."""
    return str(next(filter(None, _fields(error, "message")), error)) or type(error).__name__


def retry_after_of(error: Exception) -> str:
    headers = (getattr(getattr(cause, "response", None), "headers", {}) for cause in _causes(error))
    waits = [*(each.get("retry-after") for each in headers), *_fields(error, "retryDelay")]
    return str(next(filter(None, waits), "")).removesuffix("s")


def _fields(error: Exception, *names: str) -> Iterator[Any]:
    """The values of these keys in the error's body, outermost first."""
    values = [
        getattr(cause, part, None) for cause in _causes(error) for part in ("body", "details")
    ]
    for value in values:
        if isinstance(value, dict):
            yield from (value[name] for name in names if name in value)
        if isinstance(value, dict | list):
            values += value.values() if isinstance(value, dict) else value


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__
