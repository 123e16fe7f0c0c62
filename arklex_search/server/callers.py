"""Who is calling, whom they may speak for, and how often."""

import re
import time
from dataclasses import dataclass
from hashlib import sha256

import jwt
from starlette.exceptions import HTTPException
from starlette.requests import Request

from arklex_search.config.bot import BotConfig
from arklex_search.conversations import OverLimit, Owner
from arklex_search.conversations.records import USER_PATTERN
from arklex_search.errors import UsageError
from arklex_search.server.refusals import Denied
from arklex_search.server.shared import Shared
from arklex_search.text.plain import printable
from arklex_search.text.urls import is_loopback

API_KEYS, SITE_KEYS = "ARKLEX_SEARCH_API_KEYS", "ARKLEX_SEARCH_SITE_KEYS"
IDENTITY_SECRET = "ARKLEX_SEARCH_IDENTITY_SECRET"
MIN_KEY_CHARS, MIN_SECRET_CHARS = 16, 32
LONGEST_HOURS = 24
_CLOCK_SKEW_SECONDS = 300
READS_PER_MINUTE = 600
_NOT_HERE = "this assistant is not available from here; its log says why"


@dataclass(frozen=True)
class Caller:
    """The builder's own code or, if not `trusted`, a visitor, whose key anyone can read."""

    key: str
    trusted: bool = True
    visitor: str = ""
    address: str = ""
    user: str = ""
    """Who a visitor is, if the builder's site has signed for it."""

    @property
    def nameless(self) -> bool:
        """A visitor who cannot be told from any other."""
        return not (self.trusted or self.visitor or self.user)

    def require_name(self) -> None:
        if self.nameless:
            raise HTTPException(403, "to use a conversation, send a random secret as X-Visitor")

    def owner(self, user: str | None) -> Owner:
        if self.trusted:
            return Owner(user or "", self.key)
        if user:
            raise HTTPException(403, "only a backend that holds an API key may name a user")
        return Owner(self.user, self.key if self.user else f"{self.key}/{self.visitor}")


class Callers:
    def __init__(self, config: BotConfig, shared: Shared) -> None:
        self._config, self._shared, self.keys = config.server, shared, read_keys(config)
        self._secret = secret = config.environment.get(IDENTITY_SECRET)
        if secret and (len(secret) < MIN_SECRET_CHARS or _digest(secret) in self.keys):
            raise UsageError(
                f"{IDENTITY_SECRET} must be {MIN_SECRET_CHARS} or more characters, and none of "
                "the keys. `openssl rand -hex 32` makes one"
            )

    def check_place(self, request: Request) -> None:
        """Refuse other sites' pages and, with no key to ask for, all but this machine."""
        headers = request.headers
        if not self.keys and not (
            is_loopback(re.sub(r":\d+$", "", headers.get("host", "")).strip("[]"))
            and request.client
            and is_loopback(request.client.host)
            and not {"forwarded", "x-forwarded-for"} & set(headers)
        ):
            raise Denied(403, _NOT_HERE, f"only this machine is served until {API_KEYS} is set")
        if _is_foreign(request) and headers["origin"] not in self._config.allowed_origins:
            raise Denied(403, _NOT_HERE, "the page's origin is not in server.allowed_origins")

    def identify(self, request: Request) -> Caller:
        caller: Caller | None = Caller(key="")
        if self.keys:  # looked up by digest, so that timing says nothing of a key
            scheme, _, secret = request.headers.get("authorization", "").partition(" ")
            caller = self.keys.get(_digest(secret.strip())) if scheme.lower() == "bearer" else None
        if caller is None:
            message = "send a valid key as Authorization: Bearer KEY"
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
        token = request.headers.get("x-identity")
        if caller.trusted and not (token or _is_foreign(request)):
            request.state.trusted = True
            return caller
        visitor = request.headers.get("x-visitor")
        address = request.client.host if request.client else ""
        user = _signed_user(token, self._secret) if token else ""
        return Caller(caller.key, False, _digest(visitor)[:32] if visitor else "", address, user)

    def admit(self, caller: Caller, user: str | None, turn: bool) -> Owner:
        """Count a request against the rate limit. Turns are counted apart from the rest."""
        owner = caller.owner(user)
        rate = self._config.requests_per_minute or (12_000 if caller.trusted and not user else 120)
        rate = rate if turn else max(rate, READS_PER_MINUTE)
        # A guest can make up names at will.
        who = (owner if caller.trusted or caller.user else caller.address, turn)
        if wait := self._shared.take_request(who, rate):
            raise OverLimit(f"more than {rate:,} requests a minute", wait)
        return owner


def _is_foreign(request: Request) -> bool:
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")


def _digest(secret: str) -> str:
    return sha256(secret.encode()).hexdigest()


def read_keys(config: BotConfig) -> dict[str, Caller]:
    """Keys are `KEY` or `NAME:KEY`, between commas. A name outlives a change of key."""
    keys = {}
    for variable in (API_KEYS, SITE_KEYS):
        for entry in config.environment.get(variable).replace(",", " ").split():
            found = re.fullmatch(rf"(?:([\w-]+):)?([!-9;-~]{{{MIN_KEY_CHARS},}})", entry)
            if not found:
                raise UsageError(
                    f"{variable}: write KEY or NAME:KEY, between commas; a key is {MIN_KEY_CHARS} "
                    "or more ASCII characters. `openssl rand -hex 24` makes one"
                )
            digest = _digest(found[2])
            keys[digest] = Caller(found[1] or digest[:12], trusted=variable == API_KEYS)
    return keys


def _signed_user(token: str, secret: str) -> str:
    """The customer whom the builder's site vouches for. No refusal quotes the token."""
    if not secret:
        raise _refused(f"{IDENTITY_SECRET} is not set")
    try:
        # `iat` is not checked: the signer's clock may be ahead of ours.
        key = jwt.Key.load(secret, "HS256")
        claims = jwt.decode(token, key, options={"require": ["sub", "exp"], "verify_iat": False})
        seconds_left = float(claims["exp"]) - time.time()
    except jwt.MissingRequiredClaimError as error:
        raise _refused(f"it has no {error.claim}") from None
    except (jwt.PyJWTError, ValueError, TypeError, OverflowError) as error:
        raise _refused(type(error).__name__) from None
    if seconds_left > LONGEST_HOURS * 3600 + _CLOCK_SKEW_SECONDS:
        raise _refused(f"its exp is more than {LONGEST_HOURS} hours away")
    user: str = claims["sub"]
    if not re.fullmatch(USER_PATTERN, user) or printable(user) != user:
        raise _refused("its sub is not 1 to 200 printable characters")
    return user


def _refused(reason: str) -> Denied:
    message = "your sign-in has expired or is not valid; sign in again"
    return Denied(401, message, f"X-Identity: {reason}", "invalid_identity")
