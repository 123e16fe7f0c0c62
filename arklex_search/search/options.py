"""The settings of a worker that searches the web."""

from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PlainSerializer,
    PlainValidator,
    ValidationInfo,
)

from arklex_search import plugins
from arklex_search.config.options import ExistingPath, OneOrMore, Options
from arklex_search.errors import UsageError
from arklex_search.search.countries import country_code
from arklex_search.search.domains import domain_name
from arklex_search.search.providers.base import PROVIDER_REGISTRY, Depth, Provider, TimeRange, Topic
from arklex_search.search.providers.tavily import Tavily


class ProviderConfig(Options):
    """A search provider. Any further keys are that provider's own options."""

    model_config = ConfigDict(extra="allow")
    shorthand = "name"

    name: str
    """tavily, brave, exa, firecrawl, serpapi, searxng, pages, or a provider of your own."""
    path: ExistingPath | None = None
    """A Python file that defines the provider. For `pages`, the file to search."""


def _provider(entry: Any, info: ValidationInfo) -> Provider:
    """The provider that an entry of `providers` stands for."""
    if isinstance(entry, Provider):
        return entry
    config = ProviderConfig.model_validate(entry, context=info.context)
    settings = dict(config.model_extra or {})
    try:
        if config.path and config.path.suffix.lower() == ".py":
            plugins.load_file(config.path)
        elif config.path:
            settings["path"] = config.path
        name = config.name.strip()
        provider = PROVIDER_REGISTRY.get(name.lower()) or PROVIDER_REGISTRY.find(name)
        return provider(provider.Options.model_validate(settings, context=info.context))
    except UsageError as error:  # pydantic adds the place only to a ValueError
        raise ValueError(str(error)) from None


Domain = Annotated[str, AfterValidator(domain_name)]
AnyProvider = Annotated[
    Provider,
    PlainSerializer(lambda provider: provider.name),
    PlainValidator(_provider, json_schema_input_type=ProviderConfig),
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
