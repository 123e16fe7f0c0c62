"""The builder's domain filters."""

import re
from dataclasses import dataclass

from arklex_search.text.urls import host_of


def domain_name(typed: str) -> str:
    """`example.org`, however it was typed: as a URL, with `www.` or `*.`, in capitals."""
    host = host_of("https://" + typed.strip().split("://", 1)[-1].lstrip("*."))
    # IDNA would turn stray punctuation into a name that matches nothing.
    if host is None or re.search(r"[\s,;“”„«»\u2018\u2019]", typed.strip()):
        raise ValueError(f"{typed!r} is not a domain; write one to an entry, like example.org")
    return host.removeprefix("www.")


def within(host: str, domains: tuple[str, ...]) -> bool:
    return any(host == domain or host.endswith(f".{domain}") for domain in domains)


@dataclass(frozen=True)
class Domains:
    """Where results may come from. A domain covers its subdomains."""

    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    def allow(self, url: str) -> bool:
        host = host_of(url)
        if host is None or within(host, self.exclude):
            return False
        return not self.include or within(host, self.include)

    def operators(self, limit: int) -> str:
        """The filters as `site:` operators, as far as they fit in `limit` characters."""
        wanted = " OR ".join(f"site:{domain}" for domain in self.include)
        both = " ".join([wanted, *(f"-site:{domain}" for domain in self.exclude)]).strip()
        return next(text for text in (both, wanted, "") if len(text) <= limit)
