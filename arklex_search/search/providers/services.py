"""The services that take one plain HTTP call: each describes its request and reads the reply."""

import html
import re
from typing import Any, ClassVar

from arklex_search.config.options import BaseUrl
from arklex_search.core.types import Source
from arklex_search.errors import ErrorKind
from arklex_search.language.queries import fit_query
from arklex_search.search.providers.base import (
    ProviderOptions,
    Query,
    Request,
    SearchApi,
    register_provider,
)


def _with_sites(query: Query, text: str, max_words: int = 400) -> str:
    """`text` and the domain filters as operators, in 400 characters."""
    sites = query.domains.operators(limit=200)
    return f"{fit_query(text, 399 - len(sites), max_words - len(sites.split()))} {sites}".strip()


def _google_period(query: Query) -> str | None:
    return query.time_range and f"qdr:{query.time_range[0]}"


def _site_lists(query: Query) -> dict[str, Any]:
    """For a service that takes only one of the two lists at a time."""
    include, exclude = query.domains.include, query.domains.exclude
    return {"includeDomains": include} if include else {"excludeDomains": exclude or None}


@register_provider
class Brave(SearchApi):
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

    def results(self, data: Any) -> Any:
        # A search that found nothing has no `web`, and neither has a gateway's error.
        web = data.get("web") if data.get("type") == "search" else data["web"]
        return (web or {}).get("results") or []

    def source(self, hit: Any, query: Query) -> Source:
        marked = [hit.get("title"), hit.get("description"), *(hit.get("extra_snippets") or [])]
        title, *texts = (html.unescape(re.sub(r"</?strong>", "", text or "")) for text in marked)
        day = hit.get("page_age") or hit.get("age")
        return query.source(hit.get("url"), title, *texts, published=day)

    def kind_of(self, status: int, body: str) -> ErrorKind:
        if "SUBSCRIPTION_TOKEN_INVALID" in body:
            return "refused_key"
        return "quota" if "QUOTA_LIMITED" in body else super().kind_of(status, body)


@register_provider
class Exa(SearchApi):
    base_url = "https://api.exa.ai"
    key_env = "EXA_API_KEY"

    def request(self, query: Query) -> Request:
        body = {
            "query": query.text,
            "numResults": query.max_results,
            "contents": {"highlights": True},
            "category": "news" if query.topic == "news" else None,
            **_site_lists(query),
            "startPublishedDate": query.since and f"{query.since}T00:00:00.000Z",
            "userLocation": query.country,
        }
        return Request("/search", json=body, headers={"x-api-key": self.key})

    def source(self, hit: Any, query: Query) -> Source:
        texts, day = hit.get("highlights") or [hit.get("text")], hit.get("publishedDate")
        return query.source(hit.get("url"), hit.get("title"), *texts, published=day)


@register_provider
class Firecrawl(SearchApi):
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
            **_site_lists(query),
            "country": query.country,
        }
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        return Request("/v2/search", json=body, headers=headers)

    def results(self, data: Any) -> Any:
        if data.get("success") is False:
            raise self.error("outage", str(data.get("error", "")))
        return [*(data["data"].get("news") or ()), *(data["data"].get("web") or ())]

    def source(self, hit: Any, query: Query) -> Source:
        texts = hit.get("description") or hit.get("snippet"), hit.get("markdown")
        return query.source(hit.get("url"), hit.get("title"), *texts, published=hit.get("date"))


@register_provider
class SerpApi(SearchApi):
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

    def results(self, data: Any) -> Any:
        # "No results" is a success that also has an `error`.
        hits = data.get("organic_results") or []
        if not hits and data.get("search_metadata", {}).get("status") != "Success":
            raise self.error("outage", str(data.get("error", "")))
        return hits

    def source(self, hit: Any, query: Query) -> Source:
        day = hit.get("date")
        return query.source(hit.get("link"), hit.get("title"), hit.get("snippet"), published=day)

    def kind_of(self, status: int, body: str) -> ErrorKind:
        used_up = "run out of searches" in body or "are exhausted" in body
        return "quota" if used_up else super().kind_of(status, body)


class SearxngOptions(ProviderOptions):
    base_url: BaseUrl
    """Your SearXNG server."""


@register_provider
class Searxng(SearchApi):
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

    def results(self, data: Any) -> Any:
        if not data["results"] and data.get("unresponsive_engines"):
            raise self.error("outage", "its engines did not respond")
        return data["results"]

    def source(self, hit: Any, query: Query) -> Source:
        day = hit.get("publishedDate")
        return query.source(hit.get("url"), hit.get("title"), hit.get("content"), published=day)

    def kind_of(self, status: int, body: str) -> ErrorKind:
        if status == 403:
            raise self.error("bad_request", "HTTP 403: add json to search.formats in settings.yml")
        return super().kind_of(status, body)
