"""When two addresses are the same page, and when a host is this machine."""

import re
from ipaddress import ip_address
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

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
