"""The web as a worker sees it: private, cached, and failing over from provider to provider."""

import asyncio
import time
from collections.abc import Sequence
from importlib.util import find_spec

from arklex_search.core.privacy import may_read, web_query
from arklex_search.core.turn import Turn
from arklex_search.core.types import Source, Usage
from arklex_search.errors import ArklexError, ErrorKind, ServiceError, UsageError
from arklex_search.failover import Failover, summary
from arklex_search.files import Environment
from arklex_search.forking import per_process
from arklex_search.language.detection import language_of
from arklex_search.language.queries import fit_query
from arklex_search.language.terms import terms
from arklex_search.search.cache import Cache, Found
from arklex_search.search.domains import Domains
from arklex_search.search.options import SearchOptions
from arklex_search.search.providers.base import Provider, Query
from arklex_search.search.reader import TITLE_CHARS, read_page
from arklex_search.text.plain import one_line, printable
from arklex_search.text.urls import host_of

_SHARE_OF_TIME = 0.7  # the rest is for writing the answer
_TRIES: dict[ErrorKind, int] = {"outage": 3, "timeout": 3, "rate_limit": 3}
_HEDGE_SECONDS = 10
_MAX_PAGES = 3
_LINK_SECONDS = 10
_SNIPPET_SECONDS = 5


class Web:
    """Searches and reads for one worker. Used on the core loop only."""

    def __init__(self, options: SearchOptions, environment: Environment) -> None:
        self.options = options
        self.providers = options.providers
        for provider in self.providers:
            provider.environment = environment
        self._domains = Domains(tuple(options.include_domains), tuple(options.exclude_domains))
        self._cache = Cache()
        self._preparing = per_process(asyncio.Lock)
        self._prepared = False

    @classmethod
    def if_configured(cls, options: SearchOptions, environment: Environment) -> "Web | None":
        """None for a worker that sets no search option, and so searches as its bot does."""
        own = options.model_fields_set & SearchOptions.model_fields.keys()
        return cls(options, environment) if own else None

    @property
    def keyless(self) -> list[str]:
        return [each.name for each in self.providers if each.keyless and not each.key]

    def describe(self) -> str:
        """The providers in order, such as `tavily (keyless), brave`."""
        return ", ".join(p.name + " (keyless)" * (p.name in self.keyless) for p in self.providers)

    def problems(self) -> list[str]:
        """What is known to be wrong without calling anyone: missing keys."""
        return [problem for provider in self.providers if (problem := provider.problem())]

    async def prepare(self) -> None:
        """Load certificates and client libraries off the loop, ahead of the first search."""
        async with self._preparing():
            if not self._prepared:
                for provider in self.providers:
                    await provider.prepare()
                self._prepared = True

    async def close(self) -> None:
        for provider in self.providers:
            await provider.close()

    async def search(self, query: str, turn: Turn) -> list[Source]:
        """The results, best first: none if nothing matches. `ServiceError` if no provider can."""
        text = web_query(query, turn)
        if not any(map(str.isalnum, text)):
            return []
        text = fit_query(text, min(provider.max_query_chars for provider in self.providers))
        turn.searching(text)
        retry = any(m.role == "user" and m.content.strip() == turn.message for m in turn.history)
        with turn.stage("search"):
            await self.prepare()
            seconds = turn.seconds_left * _SHARE_OF_TIME
            try:
                async with asyncio.timeout(seconds):
                    found = await self._cache.get(
                        (text, turn.today), lambda: self._find(text, turn, seconds), retry
                    )
            except TimeoutError:
                errors = (each.error(each.breaker.cause or "timeout") for each in self.providers)
                raise summary([*self._refusals(), *errors]) from None
        refusals = (f"{error}." for error in self._refusals())
        for warning in filter(None, [*refusals, *found.warnings, found.notice]):
            turn.warn(warning)
        turn.log.found += found.sources
        return [s.model_copy(update={"passages": list(s.passages)}) for s in found.sources]

    async def read(self, urls: Sequence[str], turn: Turn) -> list[Source]:
        """The pages at the first few `urls`. One that cannot be read becomes a warning."""
        urls = [url for url in dict.fromkeys(urls) if may_read(url, turn)]
        if len(urls) > _MAX_PAGES:
            turn.warn(f"Only the first {_MAX_PAGES} links were read.")
        seconds = min(_LINK_SECONDS, turn.seconds_left * _SHARE_OF_TIME / 2)
        with turn.stage("read"):
            pages = await asyncio.gather(*(self._page(u, turn, seconds) for u in urls[:_MAX_PAGES]))
        for url, page in zip(urls, pages, strict=False):
            if not isinstance(page, Source):  # the rest of an address may be private
                turn.warn(f"Could not read the page at {host_of(url) or 'that link'}: {page}.")
        turn.log.found += (read := [page for page in pages if isinstance(page, Source)])
        return read

    async def _find(self, text: str, turn: Turn, seconds: float) -> Found:
        deadline, options = time.monotonic() + seconds, self.options
        query = Query(
            text,
            turn.today,
            self._domains,
            max_results=options.max_results,
            topic=options.topic,
            time_range=options.time_range,
            country=options.country,
            depth=options.depth,
            language=language_of(text) or turn.language,
        )
        failover = Failover(self.providers, seconds, _TRIES)
        provider, results = await failover.run(
            lambda provider: _call(provider, query, turn.log.usage),
            min(_HEDGE_SECONDS, seconds / 4),
        )
        passed_over = (error for error in failover.errors(provider) if error.kind != "refused_key")
        warnings = [f"{error}; used {provider.name} instead." for error in passed_over]
        sources = [_tidy(s) for s in results if self._domains.allow(s.url)][: options.max_results]
        if provider.on_web and options.read_pages and _too_thin(text, sources):
            seconds = min(_SNIPPET_SECONDS, (deadline - time.monotonic()) / 2)
            await asyncio.gather(*(self._fill_in(s, turn, seconds) for s in sources[:_MAX_PAGES]))
        lifetime = options.cache_seconds if provider.cacheable else 0
        return Found(sources, provider.notice, warnings + failover.delays, lifetime)

    def _refusals(self) -> list[ServiceError]:
        """A refused key is reported on every turn, until it works."""
        return [
            ServiceError("refused_key", each.name, each.problem() or str(each.error("refused_key")))
            for each in self.providers
            if each.breaker.failure == "refused_key"
        ]

    async def _fill_in(self, source: Source, turn: Turn, seconds: float) -> None:
        """Add the page's text to a result. If that fails, the snippet stands in."""
        if find_spec("trafilatura") is None:
            return
        page = await self._page(source.url, turn, seconds)
        if isinstance(page, Source):
            source.passages += page.passages
            source.published = source.published or page.published

    async def _page(self, url: str, turn: Turn, seconds: float) -> Source | ArklexError:
        if host_of(url) and not self._domains.allow(url):
            return ArklexError("it is outside the allowed sites")
        if own := next(filter(None, (provider.page(url) for provider in self.providers)), None):
            return _tidy(own)
        if not self.options.read_pages:
            return ArklexError("read_pages is off")
        limit = turn.config.limits.page_bytes
        return await read_page(url, max_bytes=limit, seconds=seconds, allow=self._domains.allow)


async def _call(provider: Provider, query: Query, usage: Usage) -> list[Source]:
    try:
        if problem := provider.problem():
            raise ServiceError("refused_key", provider.name, problem)
        usage.searches += 1
        async with asyncio.timeout(provider.options.timeout):
            sources = await provider.search(query)
    except TimeoutError:
        failure = provider.error("timeout")
    except ServiceError as error:
        failure = error
    except UsageError as error:
        failure = ServiceError("bad_request", provider.name, str(error))
    except Exception as error:  # a builder's provider must not take the others down
        failure = provider.error("bug", f"{type(error).__name__}: {error}")
    else:
        provider.breaker.reset()
        return sources
    provider.breaker.trip(failure)
    raise failure


def _tidy(source: Source) -> Source:
    plain = {
        "url": source.url.strip().replace(" ", "%20"),
        "title": one_line(source.title[:TITLE_CHARS]),
        "passages": [printable(passage) for passage in source.passages],
    }
    return source.model_copy(update=plain)


def _too_thin(query: str, sources: list[Source]) -> bool:
    """Whether the snippets are next to nothing, or short and mostly beside the question."""
    snippets = [passage for source in sources for passage in source.passages]
    if (length := sum(map(len, snippets))) > 1500:
        return False
    asked = set(terms(query))
    return length < 400 or len(asked & set(terms(" ".join(snippets)))) < len(asked) / 2
