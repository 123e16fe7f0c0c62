"""Search providers. Importing the built-in ones registers them."""

from arklex_search.search.providers import pages, services, tavily  # noqa: F401
