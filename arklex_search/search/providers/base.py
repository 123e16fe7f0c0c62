"""What a search provider is. Sending a request and classifying its failure are written here."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeVar

from pydantic import PositiveFloat

from arklex_search import files, plugins
from arklex_search.config.options import BaseUrl, Options
from arklex_search.core.types import Source
from arklex_search.errors import HAPPENED, ErrorKind, ServiceError, kind_of_status, seconds_to_wait
from arklex_search.failover import CircuitBreaker
from arklex_search.language.dates import parse_date
from arklex_search.search.domains import Domains
from arklex_search.search.http import Clients
from arklex_search.text.plain import one_line

if TYPE_CHECKING:
    import httpx

Topic = Literal["general", "news", "finance"]
TimeRange = Literal["day", "week", "month", "year"]
Depth = Literal["advanced", "basic", "fast", "ultra-fast"]

_DAYS = {"day": 1, "week": 7, "month": 31, "year": 366}
_MALFORMED = (LookupError, TypeError, AttributeError, ValueError)


@dataclass(frozen=True)
class Query:
    """One search. `text` is already free of private details and within the provider's limit."""

    text: str
    today: date = field(default_factory=date.today)
    domains: Domains = field(default_factory=Domains)
    max_results: int = 5
    topic: Topic = "general"
    time_range: TimeRange | None = None
    country: str | None = None
    depth: Depth = "advanced"
    language: str | None = None

    @property
    def since(self) -> date | None:
        """The first day of `time_range`."""
        return self.today - timedelta(_DAYS[self.time_range]) if self.time_range else None

    def source(self, url: Any, title: Any, *passages: Any, published: Any = None) -> Source:
        """A result from a response's fields, any of which may be missing."""
        texts = [text.strip() for text in passages if isinstance(text, str) and text.strip()]
        return Source(
            url=str(url or ""),
            title=str(title or ""),
            published=parse_date(published, self.today) if isinstance(published, str) else None,
            passages=list(dict.fromkeys(texts)),
        )


@dataclass(frozen=True)
class Request:
    """A call to `base_url + path`: a POST if there is `json`, else a GET. None is left out."""

    path: str
    params: dict[str, Any] = field(default_factory=dict)
    json: dict[str, Any] | None = None
    headers: dict[str, str] = field(default_factory=dict)


class ProviderOptions(Options):
    """The keys that every provider takes."""

    base_url: BaseUrl | None = None
    """A server to use in place of the vendor's."""
    api_key_env: str | None = None
    """The variable that holds the key, if not the vendor's usual one."""
    timeout: PositiveFloat = 20
    """Seconds that one request may take."""


class Provider:
    """A search service. Define `request` and `read` for one that speaks JSON, or else `search`."""

    Options: ClassVar[type[ProviderOptions]] = ProviderOptions
    name: ClassVar[str] = ""
    base_url = ""
    key_env: str | None = None
    """The variable that holds the key."""
    keyless: ClassVar[bool] = False
    """Whether the service also answers without a key."""
    max_query_chars: ClassVar[int] = 400
    on_web: ClassVar[bool] = True
    """Whether the results are pages that the reader could fetch."""
    cacheable: ClassVar[bool] = True
    notice: str | None = None
    """A warning for every turn that this provider answers."""

    def __init_subclass__(cls) -> None:
        cls.name = cls.__dict__.get("name") or cls.__name__.lower().removesuffix("provider")

    def __init__(self, options: ProviderOptions | None = None, /, **settings: Any) -> None:
        self.options: Any = options or files.validate(self.Options, settings, None)
        own_url, named = self.base_url, self.options.api_key_env
        self.base_url, self.key_env = self.options.base_url or own_url, named or self.key_env
        self._has_key = named or not own_url or files.may_have_key(self.base_url, own_url)
        self.environment = files.Environment()
        self.breaker = CircuitBreaker()
        self._clients = Clients()

    @property
    def key(self) -> str:
        return self.environment.get(self.key_env) if self.key_env and self._has_key else ""

    def problem(self) -> str | None:
        """Why this provider cannot be called, if that is known beforehand."""
        key, required = self.key, self.options.api_key_env or (self.key_env and not self.keyless)
        if required and not key:
            return f"{self.name} needs a key: {self._key_hint('set')}"
        if not (key.isascii() and key.isprintable()):
            return f"{self.key_env} holds characters that no key has; copy it again"
        return None

    def request(self, query: Query) -> Request:
        raise NotImplementedError("a provider defines request() and read(), or search()")

    def read(self, data: Any, query: Query) -> list[Source]:
        raise NotImplementedError("a provider defines request() and read(), or search()")

    def kind_of(self, status: int, body: str) -> ErrorKind:
        """What an HTTP error means. Override it for a service with its own conventions."""
        return kind_of_status(status)

    async def prepare(self) -> None:
        """Do the slow part of starting up, before the first turn."""
        if self.base_url:
            await self._clients.prepare()

    async def search(self, request: Query) -> list[Source]:
        """The results, best first: none if nothing matches. A failure is a `ServiceError`."""
        import httpx

        try:
            async with self._clients.borrow() as client:
                data = await self.send(client, request)
        except httpx.HTTPStatusError as error:
            raise self._status_error(error.response) from None
        except httpx.HTTPError as error:
            raise self.error("outage", str(error) or type(error).__name__) from None
        except (ValueError, RecursionError):
            raise self.error("outage", "its reply is not JSON") from None
        try:
            return self.read(data, request)
        except _MALFORMED as error:
            raise self.error("outage", f"its reply has an unexpected form: {error!r}") from None

    async def send(self, client: "httpx.AsyncClient", query: Query) -> Any:
        request = self.request(query)
        response = await client.request(
            "GET" if request.json is None else "POST",
            self.base_url + request.path,
            params=_given(request.params) or None,
            json=request.json and _given(request.json),
            headers={"Accept": "application/json", **request.headers},
        )
        return response.json()

    def page(self, url: str) -> Source | None:
        """The page at `url`, if the provider holds its own copy."""
        return None

    async def close(self) -> None:
        await self._clients.close()

    def error(self, kind: ErrorKind, detail: str = "", wait: float | None = None) -> ServiceError:
        """A failure of this provider, worded for the builder and free of the key."""
        message = f"{self.name} {HAPPENED[kind]}"
        if detail:
            detail = detail.replace(self.key, "***") if self.key else detail
            message += f" ({one_line(detail)[:200]})"
        if self.key_env and kind == "refused_key":
            message += f"; {self._key_hint('check')}"
        elif self.key_env and not self.key and kind in ("quota", "rate_limit"):
            message += f"; {self._key_hint('set')} for a higher limit"
        return ServiceError(kind, self.name, message, wait)

    def _key_hint(self, verb: str) -> str:
        if self._has_key:
            return f"{verb} {self.key_env}"
        return "name its variable in api_key_env, since base_url is not the vendor's"

    def _status_error(self, response: "httpx.Response") -> ServiceError:
        kind = self.kind_of(response.status_code, response.text)
        # Other bodies add nothing, and some tell the reader to pay or sign up.
        said = f": {response.text}" if kind == "bad_request" and response.text else ""
        wait = seconds_to_wait(response.headers.get("Retry-After", ""))
        return self.error(kind, f"HTTP {response.status_code}{said}", wait)


class SearchApi(Provider):
    """A service that replies with a list of results, of which a malformed one costs only itself."""

    def results(self, data: Any) -> Any:
        return data["results"]

    def source(self, hit: Any, query: Query) -> Source:
        raise NotImplementedError

    def read(self, data: Any, query: Query) -> list[Source]:
        sources = []
        for hit in (hits := self.results(data)):
            with suppress(*_MALFORMED):
                sources.append(self.source(hit, query))
        if hits and not sources:
            raise ValueError("no result can be read")
        return sources


PROVIDER_REGISTRY = plugins.Registry[Provider]("provider")
P = TypeVar("P", bound=type[Provider])


def register_provider(provider: P) -> P:
    """Let configs use a `Provider` subclass under its `name`."""
    PROVIDER_REGISTRY[provider.name.lower()] = provider
    return provider


def _given(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
