"""What can go wrong: the caller's mistake (`UsageError`) or a service's (`ServiceError`)."""

import logging
import os
import re
import time
import traceback
from collections.abc import Iterable
from difflib import get_close_matches
from email.utils import mktime_tz, parsedate_tz
from importlib.util import find_spec
from typing import Literal

ErrorKind = Literal["refused_key", "quota", "rate_limit", "timeout", "outage", "bad_request", "bug"]

HAPPENED: dict[ErrorKind, str] = {
    "refused_key": "refused its key",
    "quota": "has used up its quota",
    "rate_limit": "is rate limited",
    "timeout": "did not answer in time",
    "outage": "is unavailable",
    "bad_request": "rejected the request",
    "bug": "failed",
}
_BY_STATUS: dict[int, ErrorKind] = {
    401: "refused_key",
    402: "quota",
    403: "refused_key",
    408: "timeout",
    429: "rate_limit",
    432: "quota",
    433: "quota",
}
_secrets: set[str] = set()
_SECRET_VARIABLE = re.compile(r"KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)
_SECRET_IN_TEXT = re.compile(
    r"(?<=key=)[^&\s'\"]+|(?<=Bearer )[\w.~+/=-]{8,}|(?<=://)[^/\s@]{1,200}(?=@)"
    r"|\b(?:sk|tvly|fc)-[\w*-]{8,}"
)


class ArklexError(Exception):
    """Root of every error raised on purpose. Its message is fit to show, and holds no key."""

    def __init__(self, message: str) -> None:
        text = without_secrets(message)
        # It may quote a value of any length.
        super().__init__(text if len(text) <= 4000 else f"{text[:300]} ... {text[-300:]}")


class UsageError(ArklexError):
    """A config, file, argument or message that cannot be used as it stands."""


class ServiceError(ArklexError):
    """A search service, model or database failed. A turn reports it in `Answer.error`."""

    def __init__(
        self, kind: ErrorKind, service: str, message: str, retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        self.kind: ErrorKind = kind
        self.service = service
        self.retry_after = retry_after


class ModelError(ServiceError):
    """The failed service is a chat model."""


class UnknownKeyError(ValueError):
    """Raised in validation, so that the message can give the key's own line."""

    def __init__(self, key: str, valid: Iterable[str]) -> None:
        super().__init__(unknown_name("key", key, valid))
        self.key = key


def kind_of_status(status: int) -> ErrorKind:
    return _BY_STATUS.get(status, "bad_request" if 300 <= status < 500 else "outage")


def seconds_to_wait(retry_after: str) -> float | None:
    """What a `Retry-After` header asks for, up to an hour."""
    try:
        moment = parsedate_tz(retry_after)
        seconds = mktime_tz(moment) - time.time() if moment else float(retry_after)
    except (ValueError, OverflowError):
        return None
    return min(seconds, 3600) if seconds > 0 else None


def keep_secret(name: str, value: str) -> None:
    """Have `without_secrets` blank out the value, if the name is one for a secret."""
    if len(value) >= 8 and _SECRET_VARIABLE.search(name):
        _secrets.add(value)


def without_secrets(text: str) -> str:
    """Blank out known keys and anything shaped like one: services echo them."""
    for name, value in os.environ.items():
        keep_secret(name, value)
    for secret in sorted(_secrets, key=len, reverse=True):
        text = text.replace(secret, "***")
    return _SECRET_IN_TEXT.sub("***", text)


def unknown_name(what: str, name: str, valid: Iterable[str]) -> str:
    """The message for a name that is not among `valid`, with the nearest one that is."""
    names = sorted(valid)
    if nearest := get_close_matches(name, names, n=1):
        return f"unknown {what} {name!r}; did you mean {nearest[0]!r}?"
    return f"unknown {what} {name!r}; choose from {', '.join(names)}"


def require_extra(extra: str, module: str, purpose: str) -> None:
    """Fail with the install command unless `module` can be imported."""
    if find_spec(module) is None:
        raise UsageError(
            f"{purpose} needs the {extra!r} extra. "
            f'In the arklex-search checkout, run: pip install ".[{extra}]"'
        )


def as_service_error(error: Exception, name: str, seconds_left: float) -> ServiceError:
    """Whatever `name` raised, as a turn reports it."""
    if isinstance(error, ServiceError):
        return error
    if isinstance(error, TimeoutError) and not seconds_left:
        return ServiceError("timeout", name, f"{name} did not answer in time")
    if isinstance(error, ArklexError):
        return ServiceError("bug", name, str(error))
    log_bug(error, name)
    return ServiceError("bug", name, f"{name} raised {type(error).__name__}: {error}")


def log_bug(error: BaseException, name: str) -> None:
    """Without the exception's own text, which could hold a message or a customer's data."""
    frames = without_secrets("".join(traceback.format_tb(error.__traceback__)[-3:]))
    logging.getLogger("arklex_search").error("%s raised %s\n%s", name, type(error).__name__, frames)
