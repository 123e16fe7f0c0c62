"""Who is calling, whom they may speak for, and how often."""

import re
import time
from dataclasses import dataclass
from hashlib import sha256

from cachetools import LRUCache
from starlette.exceptions import HTTPException
from starlette.requests import Request

from arklex_search.config.bot import BotConfig
from arklex_search.conversations import OverLimit, Owner
from arklex_search.errors import UsageError
from arklex_search.server.identity import IDENTITY_SECRET, MIN_SECRET_CHARS, signed_user
from arklex_search.server.refusals import Denied
from arklex_search.text.urls import is_loopback

API_KEYS, SITE_KEYS = "ARKLEX_SEARCH_API_KEYS", "ARKLEX_SEARCH_SITE_KEYS"
MIN_KEY_CHARS = 16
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
    def __init__(self, config: BotConfig) -> None:
        self._config = config.server
        self.keys = _read_keys(config, API_KEYS, True) | _read_keys(config, SITE_KEYS, False)
        self._buckets: LRUCache[tuple[Owner | str, bool], tuple[float, float]] = LRUCache(40_000)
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
        user = signed_user(token, self._secret) if token else ""
        return Caller(caller.key, False, _digest(visitor)[:32] if visitor else "", address, user)

    def admit(self, caller: Caller, user: str | None, turn: bool) -> Owner:
        """Take one request from a bucket that refills in a minute. Turns have one of their own."""
        owner, now = caller.owner(user), time.monotonic()
        rate = self._config.requests_per_minute or (12_000 if caller.trusted and not user else 120)
        rate = rate if turn else max(rate, READS_PER_MINUTE)
        # A guest can make up names at will.
        who = (owner if caller.trusted or caller.user else caller.address, turn)
        left, then = self._buckets.get(who, (rate, now))
        left = min(rate, left + (now - then) * rate / 60)
        if left < 1:
            raise OverLimit(f"more than {rate:,} requests a minute", (1 - left) * 60 / rate)
        self._buckets[who] = (left - 1, now)
        return owner


def _is_foreign(request: Request) -> bool:
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")


def _digest(secret: str) -> str:
    return sha256(secret.encode()).hexdigest()


def _read_keys(config: BotConfig, variable: str, trusted: bool) -> dict[str, Caller]:
    """Keys are `KEY` or `NAME:KEY`, between commas. A name outlives a change of key."""
    keys = {}
    for entry in config.environment.get(variable).replace(",", " ").split():
        found = re.fullmatch(rf"(?:([\w-]+):)?([!-9;-~]{{{MIN_KEY_CHARS},}})", entry)
        if not found:
            raise UsageError(
                f"{variable}: write KEY or NAME:KEY, between commas; a key is {MIN_KEY_CHARS} "
                "or more ASCII characters. `openssl rand -hex 24` makes one"
            )
        digest = _digest(found[2])
        keys[digest] = Caller(found[1] or digest[:12], trusted)
    return keys
