"""Web addresses: their hosts, links in a message, and when two are the same page."""

import re
from ipaddress import ip_address
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

_HOST = re.compile(r"[a-z0-9_-]+(?:\.[a-z0-9_-]+)*|[0-9a-f:.]+")
_LINK = re.compile(r"(?:https?://|(?<![\w@./-])www\.)[^\s<>\"`\]，。！？、）」]+", re.IGNORECASE)
_TRACKING = re.compile(
    r"utm_\w+|mc_[ce]id|_ga|_gl|_hs\w+|(?:fb|g|d|ms|y|tt|tw)clid|msclkid|[gw]braid|igshid|srsltid"
    r"|ref_src|cmpid|ocid|smid|mkt_tok",
    re.IGNORECASE,
)


def canonical_url(url: str) -> str:
    """A key that is equal for copies of a page. It is for comparing, not for fetching.

    Only web addresses are reduced: in `refunds.md#returns` the fragment names a section.
    """
    try:
        parts = urlsplit(url.strip())
    except ValueError:
        return url
    if parts.scheme not in ("http", "https"):
        return url
    host = re.sub(r"^(?:www|m)\.|:(?:80|443)$", "", parts.netloc.lower())
    parameters = parse_qsl(parts.query, keep_blank_values=True, errors="backslashreplace")
    kept = sorted(pair for pair in parameters if not _TRACKING.fullmatch(pair[0]))
    query = f"?{urlencode(kept, errors='replace')}" if kept else ""
    route = f"#{parts.fragment}" if parts.fragment.startswith(("/", "!")) else ""
    return host + unquote(parts.path, errors="backslashreplace").rstrip("/") + query + route


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def host_of(url: str) -> str | None:
    """The lower-case ASCII host of an http(s) URL. None for anything else."""
    try:
        parts = urlsplit(url)
        host = (parts.hostname or "").rstrip(".").encode("idna").decode()
    except ValueError:
        return None
    # Browsers and libraries disagree on where the host is in `https://a.com\@b.com`.
    plain = url.isprintable() and not {"@", "\\"} & set(parts.netloc)
    return host if plain and parts.scheme in ("http", "https") and _HOST.fullmatch(host) else None


def links_in(text: str) -> list[str]:
    """The web addresses in a message, each once, without the punctuation around them."""
    links = []
    for found in _LINK.findall(text):
        link = found.rstrip(".,;:!?'*)")
        if link.count("(") > link.count(")") and found[len(link) :].startswith(")"):
            link += ")"
        links.append(f"https://{link}" if link.lower().startswith("www.") else link)
    return [link for link in dict.fromkeys(links) if host_of(link)]
