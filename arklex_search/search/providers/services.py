"""The services that take one plain HTTP call: each describes its request and reads the reply."""

import html
import re
from typing import Any, ClassVar

from arklex_search.config.options import BaseUrl
from arklex_search.core.types import Source
from arklex_search.errors import ErrorKind
from arklex_search.language.queries import fit_query
from arklex_search.search.providers.base import (
    Provider,
    ProviderOptions,
    Query,
    Request,
    well_formed,
)
from arklex_search.search.providers.registry import register_provider


def _with_sites(query: Query, text: str, max_words: int = 400) -> str:
    """`text` and the domain filters as operators, in 400 characters."""
    sites = query.domains.operators(limit=200)
    return f"{fit_query(text, 399 - len(sites), max_words - len(sites.split()))} {sites}".strip()


def _google_period(query: Query) -> str | None:
    return query.time_range and f"qdr:{query.time_range[0]}"


@register_provider
class Brave(Provider):
    base_url = "https://api.search.brave.com"
    key_env = "BRAVE_API_KEY"
    # Any other country or language is rejected, and with none it assumes the US and English.
    _COUNTRIES = (
        "AR AT AU BE BR CA CH CL CN DE DK ES FI FR GB HK ID IN IT JP KR MX MY NL NO NZ PH PL PT "
        "RU SA SE TR TW US ZA"
    )
    _LANGUAGES: ClassVar = {"ja": "jp", "zh": "zh-hans", "pt": "pt-br"} | {
        code: code
        for code in ["ar", "de", "en", "es", "fr", "he", "hi", "it", "ko", "nl", "ru", "th", "uk"]
    }

    def request(self, query: Query) -> Request:
        params = {
            "q": _with_sites(query, query.text, max_words=50),
            "count": query.max_results,
            "freshness": query.time_range and f"p{query.time_range[0]}",
            "country": query.country if str(query.country) in self._COUNTRIES else "ALL",
            "search_lang": self._LANGUAGES.get(query.language or ""),
            "extra_snippets": True,
            "text_decorations": False,
        }
        return Request("/res/v1/web/search", params, headers={"X-Subscription-Token": self.key})

    def read(self, data: Any, query: Query) -> list[Source]:
        return well_formed(
            (data.get("web") or {}).get("results") or [],
            lambda result: query.source(
                result.get("url"),
                self._plain(result.get("title")),
                *map(
                    self._plain, [result.get("description"), *(result.get("extra_snippets") or [])]
                ),
                published=result.get("page_age") or result.get("age"),
            ),
        )

    def kind_of(self, status: int, body: str) -> ErrorKind:
        if "SUBSCRIPTION_TOKEN_INVALID" in body:
            return "refused_key"
        return "quota" if "QUOTA_LIMITED" in body else super().kind_of(status, body)

    @staticmethod
    def _plain(text: str | None) -> str:
        return html.unescape(re.sub(r"</?strong>", "", text or ""))


@register_provider
class Exa(Provider):
    base_url = "https://api.exa.ai"
    key_env = "EXA_API_KEY"

    def request(self, query: Query) -> Request:
        body = {
            "query": query.text,
            "numResults": query.max_results,
            "contents": {"highlights": True},
            "category": "news" if query.topic == "news" else None,
            "includeDomains": query.domains.include or None,
            "excludeDomains": None if query.domains.include else query.domains.exclude or None,
            "startPublishedDate": query.since and f"{query.since}T00:00:00.000Z",
            "userLocation": query.country,
        }
        return Request("/search", json=body, headers={"x-api-key": self.key})

    def read(self, data: Any, query: Query) -> list[Source]:
        return well_formed(
            data["results"],
            lambda result: query.source(
                result.get("url"),
                result.get("title"),
                *(result.get("highlights") or [result.get("text")]),
                published=result.get("publishedDate"),
            ),
        )


@register_provider
class Firecrawl(Provider):
    base_url = "https://api.firecrawl.dev"
    key_env = "FIRECRAWL_API_KEY"
    keyless = True
    max_query_chars = 500

    def request(self, query: Query) -> Request:
        # Its news search ignores the period.
        news = query.topic == "news" and not query.time_range
        body = {
            "query": query.text,
            "limit": query.max_results,
            "sources": ["news" if news else "web"],
            "tbs": _google_period(query),
            "includeDomains": query.domains.include or None,
            "excludeDomains": None if query.domains.include else query.domains.exclude or None,
            "country": query.country,
        }
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        return Request("/v2/search", json=body, headers=headers)

    def read(self, data: Any, query: Query) -> list[Source]:
        if data.get("success") is False:
            raise self.error("outage", str(data.get("error", "")))
        return well_formed(
            [*(data["data"].get("news") or ()), *(data["data"].get("web") or ())],
            lambda result: query.source(
                result.get("url"),
                result.get("title"),
                result.get("description") or result.get("snippet"),
                result.get("markdown"),
                published=result.get("date"),
            ),
        )


@register_provider
class SerpApi(Provider):
    base_url = "https://serpapi.com"
    key_env = "SERPAPI_API_KEY"

    def request(self, query: Query) -> Request:
        params = {
            "engine": "google",
            "q": _with_sites(query, query.text),
            "tbs": _google_period(query),
            "gl": query.country and query.country.lower(),
            "api_key": self.key,
        }
        return Request("/search", params)

    def read(self, data: Any, query: Query) -> list[Source]:
        # "No results" is a success that also has an `error`.
        if "error" in data and data.get("search_metadata", {}).get("status") != "Success":
            raise self.error("outage", str(data["error"]))
        return well_formed(
            data.get("organic_results") or [],
            lambda r: query.source(
                r.get("link"), r.get("title"), r.get("snippet"), published=r.get("date")
            ),
        )

    def kind_of(self, status: int, body: str) -> ErrorKind:
        used_up = "run out of searches" in body or "are exhausted" in body
        return "quota" if used_up else super().kind_of(status, body)


class SearxngOptions(ProviderOptions):
    base_url: BaseUrl
    """Your SearXNG server."""


@register_provider
class Searxng(Provider):
    Options = SearxngOptions

    def request(self, query: Query) -> Request:
        # A word that starts with one of these is a command, such as a redirect to another site.
        text = re.sub(r"(?<!\S)[!:<]+", "", query.text)
        params = {
            "q": _with_sites(query, text),
            "format": "json",
            "categories": "news" if query.topic == "news" else None,
            "time_range": query.time_range,
        }
        return Request("/search", params)

    def read(self, data: Any, query: Query) -> list[Source]:
        if not data["results"] and data.get("unresponsive_engines"):
            raise self.error("outage", "its engines did not respond")
        return well_formed(
            data["results"],
            lambda r: query.source(
                r.get("url"), r.get("title"), r.get("content"), published=r.get("publishedDate")
            ),
        )

    def kind_of(self, status: int, body: str) -> ErrorKind:
        if status == 403:
            raise self.error("bad_request", "HTTP 403: add json to search.formats in settings.yml")
        return super().kind_of(status, body)
