"""The settings of a worker that searches the web."""

from typing import Annotated

from pydantic import AfterValidator, Field, NonNegativeFloat, PlainSerializer, PlainValidator

from arklex_search.config.options import OneOrMore, Options
from arklex_search.search.countries import country_code
from arklex_search.search.domains import domain_name
from arklex_search.search.providers.base import Depth, Provider, TimeRange, Topic
from arklex_search.search.providers.registry import ProviderConfig, build_provider
from arklex_search.search.providers.tavily import Tavily

Domain = Annotated[str, AfterValidator(domain_name)]
AnyProvider = Annotated[
    Provider,
    PlainSerializer(lambda provider: provider.name),
    PlainValidator(build_provider, json_schema_input_type=ProviderConfig),
]


class SearchOptions(Options):
    """Where and how to search."""

    providers: OneOrMore[AnyProvider] = Field(
        default_factory=lambda: list[Provider]([Tavily()]), min_length=1
    )
    """Search services, tried in order. By default, Tavily."""
    include_domains: OneOrMore[Domain] = Field(default_factory=list)
    """Use only these sites and their subdomains."""
    exclude_domains: OneOrMore[Domain] = Field(default_factory=list)
    """Never use these sites or their subdomains."""
    topic: Topic = "general"
    """The kind of results to ask for."""
    time_range: TimeRange | None = None
    """Ask only for pages from the last day, week, month or year."""
    country: Annotated[str, AfterValidator(country_code)] | None = None
    """Prefer results from this country: an ISO code or an English name."""
    depth: Depth = "advanced"
    """Tavily's search depth."""
    max_results: Annotated[int, Field(ge=1, le=20)] = 5
    """Results for each search."""
    read_pages: bool = True
    """Fetch the links that users give, and results whose snippets are too thin."""
    cache_seconds: NonNegativeFloat = 120
    """How long results are reused."""
