"""Fetching a page from an address that nobody vouches for, within size and time caps."""

import asyncio
import ipaddress
import socket
import zlib
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from urllib.request import getproxies, proxy_bypass

import httpx

from arklex_search.core.types import Source
from arklex_search.errors import ArklexError, ErrorKind, ServiceError, UsageError
from arklex_search.isolation import isolated
from arklex_search.search.domains import within
from arklex_search.search.extract import extract
from arklex_search.search.http import tls_context, unlogged
from arklex_search.text.plain import printable
from arklex_search.text.urls import host_of

USER_AGENT = "arklex-search"
TITLE_CHARS = 300

_MAX_REDIRECTS = 5
_RESERVED = (
    *("example.com", "example.net", "example.org", "example", "test", "invalid"),
    *("localhost", "local", "internal", "home.arpa", "onion"),
)
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_GLOBAL_IPV6 = ipaddress.ip_network("2000::/3")
# Some Python versions call the first global. The second is Azure's host service.
_NOT_PUBLIC = (ipaddress.ip_network("192.0.0.0/24"), ipaddress.ip_network("168.63.129.16/32"))


class FetchError(ServiceError):
    """A page could not be had. `status` is the HTTP status, if it came to one."""

    def __init__(self, reason: str, kind: ErrorKind = "bad_request", status: int = 0) -> None:
        super().__init__(kind, "page reader", reason)
        self.status = status


@dataclass(frozen=True)
class Fetched:
    """`url` is the address after redirects; `content_type` is like `text/html`."""

    url: str
    content_type: str
    body: bytes
    charset: str | None = None


def is_public(address: str) -> bool:
    """Whether an IP address belongs to the open internet."""
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        inner = ip.ipv4_mapped or ip.sixtofour
        if ip in _NAT64:
            inner = ipaddress.IPv4Address(ip.packed[-4:])
        return is_public(str(inner)) if inner else ip.is_global and ip in _GLOBAL_IPV6
    return ip.is_global and not ip.is_multicast and not any(ip in net for net in _NOT_PUBLIC)


async def fetch(
    url: str,
    *,
    max_bytes: int,
    seconds: float,
    trusted_origin: str | None = None,
    allow: Callable[[str], bool] = lambda url: True,
) -> Fetched:
    """GET a public page, or raise `FetchError`.

    Only `trusted_origin` (any URL on it) may be private. `allow` is asked at every redirect too.
    """
    try:
        async with asyncio.timeout(seconds):
            target, own = httpx.URL(url), httpx.URL(trusted_origin or "")
            origin = (own.scheme, own.netloc) if own.host else None
            for _ in range(_MAX_REDIRECTS + 1):
                if not allow(str(target)):
                    raise FetchError("it leads outside the allowed sites")
                trusted = (target.scheme, target.netloc) == origin
                async with _get(target, trusted) as response:
                    if not response.has_redirect_location:
                        return await _download(str(target), response, max_bytes)
                    target = target.join(response.headers["Location"])
    except TimeoutError:
        raise FetchError("it did not answer in time", "timeout") from None
    except (httpx.InvalidURL, ValueError):
        raise FetchError("it is not a web address") from None
    except (httpx.HTTPError, OSError, zlib.error) as error:
        raise FetchError(f"the connection failed ({type(error).__name__})", "outage") from None
    raise FetchError("it redirects too often")


async def _public_addresses(url: httpx.URL) -> list[str]:
    if (host := host_of(str(url))) is None:
        raise FetchError("it is not a web address")
    if not within(host, _RESERVED):
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
        addresses = [str(address[0]) for *_, address in found]
        if all(map(is_public, addresses)):
            return addresses
    raise FetchError("it is not a public address")


@asynccontextmanager
async def _get(url: httpx.URL, trusted: bool) -> AsyncIterator[httpx.Response]:
    """Connect to the address that was checked, so that a second look-up cannot swap it."""
    hosts = [url.host] if trusted else await _public_addresses(url)
    proxies = {} if proxy_bypass(url.netloc.decode()) else getproxies()
    if proxy := proxies.get(url.scheme) or proxies.get("all"):
        proxy = proxy if "://" in proxy else f"http://{proxy}"
        # A tunnel goes by name. A swapped address would then fail the certificate check.
        hosts = [url.host] if url.scheme == "https" else hosts
    headers = {"Host": url.netloc.decode(), "User-Agent": USER_AGENT, "Accept-Encoding": "gzip"}
    extensions = {} if proxy else {"sni_hostname": url.raw_host.decode()}
    tls = await asyncio.to_thread(tls_context)
    async with httpx.AsyncClient(verify=tls, proxy=proxy, trust_env=False, timeout=None) as client:
        for host in hosts:
            request = client.build_request(
                "GET", url.copy_with(host=host), headers=headers, extensions=extensions
            )
            try:
                with unlogged():
                    response = await client.send(request, stream=True)
                break
            except httpx.ConnectError:
                if host == hosts[-1]:
                    raise
        async with aclosing(response):
            yield response


async def _download(url: str, response: httpx.Response, max_bytes: int) -> Fetched:
    if not response.is_success:
        kind: ErrorKind = "outage" if response.is_server_error else "bad_request"
        raise FetchError(f"HTTP {response.status_code}", kind, response.status_code)
    # Inflated here, because httpx would inflate a whole chunk before its size could be checked.
    packed = response.headers.get("Content-Encoding", "identity").lower() != "identity"
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
    body = bytearray()
    async for chunk in response.aiter_raw():
        body += inflater.decompress(chunk, max_bytes + 1 - len(body)) if packed else chunk
        if max(len(body), response.num_bytes_downloaded) > max_bytes:
            raise FetchError(f"it is larger than the limit of {max_bytes:,} bytes")
    content_type = response.headers.get("Content-Type", "").split(";")[0].strip().lower()
    return Fetched(url, content_type, bytes(body), response.charset_encoding)


async def read_page(
    url: str, *, max_bytes: int, seconds: float, allow: Callable[[str], bool]
) -> Source | ArklexError:
    """The text of a public page, or what stood in the way."""
    try:
        async with asyncio.timeout(seconds):
            page = await fetch(url, max_bytes=max_bytes, seconds=seconds, allow=allow)
            return await isolated(partial(_as_source, page), len(page.body))
    except TimeoutError:
        return FetchError("it did not answer in time", "timeout")
    except ArklexError as error:
        return error
    except Exception as error:  # the parsers are not ours, and no page may end a turn
        return FetchError(f"it could not be parsed ({type(error).__name__})", "bug")


def _as_source(page: Fetched) -> Source:
    found, _ = extract(page.body, page.content_type, page.charset)
    blocks = (block for block in found.blocks if not block.anchor.startswith("page="))
    text = "\n\n".join(f"{'#' * block.level} {block.text}".lstrip() for block in blocks)
    if not (text := printable(text).strip()):
        raise UsageError("it has no text")
    title = found.title[:TITLE_CHARS]
    return Source(url=page.url, title=title, published=found.published, passages=[text])
