"""Tavily, through its own client."""

import asyncio
from importlib import import_module
from typing import TYPE_CHECKING, Any

from arklex_search.core.types import Source
from arklex_search.errors import ErrorKind
from arklex_search.search.countries import country_names
from arklex_search.search.providers.base import Query, SearchApi, register_provider
from arklex_search.text.plain import JOINT

if TYPE_CHECKING:
    import httpx

# Any other country fails the search.
_COUNTRIES = (
    "AD AE AF AL AM AO AR AT AU AZ BA BB BD BE BF BG BH BI BJ BN BO BR BS BT BW BY BZ CA CF CG "
    "CH CL CM CN CO CR CU CV CY CZ DE DJ DK DO DZ EC EE EG ER ES ET FI FJ FR GA GB GE GH GM GN "
    "GQ GR GT HN HR HT HU ID IE IL IN IQ IR IS IT JM JO JP KE KG KH KM KP KR KW KZ LB LI LK LR "
    "LS LT LU LV LY MA MC MD ME MG MK ML MM MN MR MT MU MV MW MX MY MZ NA NE NG NI NL NO NP NZ "
    "OM PA PE PG PH PK PL PT PY QA RO RS RU RW SA SD SE SG SI SK SN SO SS SV SY TD TG TH TJ TM "
    "TN TR TT TW TZ UA UG US UY UZ VE VN YE ZA ZM ZW "
)


@register_provider
class Tavily(SearchApi):
    base_url = "https://api.tavily.com"
    key_env = "TAVILY_API_KEY"
    keyless = True

    async def prepare(self) -> None:
        await super().prepare()
        await asyncio.to_thread(import_module, "tavily")

    async def send(self, client: "httpx.AsyncClient", query: Query) -> Any:
        """On our HTTP client, whose errors keep the status and Retry-After that Tavily's drop."""
        from tavily import AsyncTavilyClient
        from tavily.errors import TimeoutError as TavilyTimeout

        # Given a client, the library neither replaces an old key nor asks for keyless access.
        client.headers = {} if self.key else {"X-Tavily-Access-Mode": "keyless"}
        tavily = AsyncTavilyClient(self.key, api_base_url=self.base_url, client=client)
        takes_country = query.topic == "general" and query.depth in ("basic", "advanced")
        takes_country &= str(query.country) in _COUNTRIES
        try:
            return await tavily.search(
                query.text,
                search_depth=query.depth,
                topic=query.topic,
                time_range=query.time_range,
                max_results=query.max_results,
                include_domains=query.domains.include[:300] or None,
                exclude_domains=query.domains.exclude[:150] or None,
                country=country_names()[query.country] if query.country and takes_country else None,
                include_published_date=True,
                timeout=self.options.timeout,
            )
        except TavilyTimeout:
            raise self.error("timeout") from None
        except AttributeError:
            raise self.error("outage", "its reply is not a JSON object") from None

    def results(self, data: Any) -> Any:
        # The client adds an empty list to any reply, such as a gateway's error under status 200.
        if not data["results"] and "query" not in data:
            raise KeyError("results")
        return data["results"]

    def source(self, hit: Any, query: Query) -> Source:
        texts = (hit.get("content") or hit.get("raw_content") or "").split(JOINT)
        day = hit.get("published_date")
        return query.source(hit.get("url"), hit.get("title"), *texts, published=day)

    def kind_of(self, status: int, body: str) -> ErrorKind:
        return "quota" if "cap_reached" in body else super().kind_of(status, body)
