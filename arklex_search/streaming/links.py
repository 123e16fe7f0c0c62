"""Which addresses may reach the reader as links."""

import re
from collections.abc import Sequence
from functools import cached_property

from arklex_search.core.types import Source

# What front ends take for the rest of a bare address, and what they leave off its end.
ADDRESS_CHARACTER = r"[^\s\0<>\[\]`|\\，。、；！？（）【】]"
_ADDRESS = re.compile(rf"(?:\b[a-z]{{2,8}}://|\bwww\.|\bmailto:|\btel:){ADDRESS_CHARACTER}+", re.I)
_TRAILING = ".,:;!?'\"”’*_~"


def trimmed(address: str) -> str:
    """A bare address without the punctuation of the sentence around it."""
    address = address.rstrip(_TRAILING)
    if address.endswith(")") and address.count(")") > address.count("("):
        address = address[:-1].rstrip(_TRAILING)
    return address


def inert(address: str) -> str:
    """An address, or its end, that can still be read but that nothing turns into a link."""
    return re.sub(r"[.:](?=[\w/])", r"[\g<0>]", address.replace("!", "%21"))


def without_links(text: str) -> str:
    return _ADDRESS.sub(lambda found: inert(found[0]), text)


class TrustedLinks:
    """The sources' own addresses and those the builder wrote. A web page can add none."""

    def __init__(self, sources: Sequence[Source], background: str) -> None:
        self._sources = sources
        self._background = background

    def __contains__(self, address: str) -> bool:
        return address.removesuffix("/") in self._addresses

    @cached_property
    def _addresses(self) -> set[str]:
        own = [text for s in self._sources if s.kind != "web" for text in s.passages]
        written = map(trimmed, _ADDRESS.findall("\n".join([self._background, *own])))
        return {url.removesuffix("/") for url in (*written, *(s.url for s in self._sources))}
