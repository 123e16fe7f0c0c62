"""Providers by name: built in, from a builder's file, or from an installed package."""

from typing import Any, TypeVar

from pydantic import ConfigDict, ValidationInfo

from arklex_search import plugins
from arklex_search.config.options import ExistingPath, Options
from arklex_search.errors import UsageError
from arklex_search.search.providers.base import Provider

PROVIDER_REGISTRY = plugins.Registry[Provider]("provider")

P = TypeVar("P", bound=type[Provider])


def register_provider(provider: P) -> P:
    """Let configs use a `Provider` subclass under its `name`."""
    PROVIDER_REGISTRY[provider.name.lower()] = provider
    return provider


class ProviderConfig(Options):
    """A search provider. Any further keys are that provider's own options."""

    model_config = ConfigDict(extra="allow")
    shorthand = "name"

    name: str
    """tavily, brave, exa, firecrawl, serpapi, searxng, pages, or a provider of your own."""
    path: ExistingPath | None = None
    """A Python file that defines the provider. For `pages`, the file to search."""


def build_provider(entry: Any, info: ValidationInfo) -> Provider:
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
