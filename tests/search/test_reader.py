"""The guard is tested on loopback servers and on the pure address check alone."""

import gzip
import socket
from datetime import date
from shutil import which

import pytest

from arklex_search.errors import ServiceError, UsageError
from arklex_search.search import reader
from arklex_search.search.extract import extract
from arklex_search.search.providers.scripted import ScriptedProvider
from arklex_search.search.reader import FetchError, fetch, is_public
from arklex_search.text.urls import host_of, links_in
from tests.loopback import Reply, tavily_reply
from tests.pdfs import pdf
from tests.search.conftest import turn_of

CAPS = {"max_bytes": 10_000, "seconds": 5}
HTML = {"Content-Type": "text/html; charset=utf-8"}
ARTICLE = (
    '<html><head><title>Tea</title><meta property="article:published_time" content="2026-12-17">'
    "</head><body><nav><a href='/'>Home</a></nav><article><h1>Tea</h1>"
    + "".join(f"<p>Green tea number {n} is brewed at 80 °C in a warm pot.</p>" for n in range(9))
    + "</article></body></html>"
)


def redirect(to):
    return Reply(status=302, headers={"Location": to})


@pytest.fixture
def loopback_is_public(monkeypatch):
    monkeypatch.setattr(reader, "is_public", lambda address: address == "127.0.0.1")


@pytest.fixture
def lookups(monkeypatch):
    """Makes `tea.shop` a name for loopback, and lists each time that it is looked up."""
    seen, real = [], socket.getaddrinfo

    def resolve(host, *args, **kwargs):
        if host in ("tea.shop", b"tea.shop"):
            seen.append(host)
            host = "127.0.0.1"
        return real(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    return seen


def test_which_addresses_are_public():
    private = (
        "127.0.0.1 10.0.0.1 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1 "
        "192.0.0.100 :: ::1 fe80::1 fd00::1 fec0::1 ff02::1 ::ffff:127.0.0.1 ::10.0.0.1 "
        "64:ff9b::a00:1 2002:a00:1::"
    )
    assert not list(filter(is_public, private.split()))
    assert all(map(is_public, ["93.184.215.14", "2606:2800::1", "64:ff9b::5db8:d70e"]))


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "tea.shop", "[::ffff:127.0.0.1]"])
async def test_a_private_address_is_never_connected_to(host, serve, lookups, monkeypatch):
    server = serve(lambda request: "secret")
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: [(2, 1, 6, "", ("127.0.0.1", 0))])
    with pytest.raises(FetchError, match="not a public address"):
        await fetch(f"http://{host}:{server.server_port}/", **CAPS)
    assert not server.requests


async def test_the_checked_address_is_the_one_connected_to(serve, lookups, loopback_is_public):
    server = serve(lambda request: "tea")
    page = await fetch(f"http://tea.shop:{server.server_port}/", **CAPS)
    assert (page.body, len(lookups)) == (b"tea", 1)
    assert server.requests[0].headers["Host"] == f"tea.shop:{server.server_port}"


async def test_a_trusted_origin_cannot_redirect_to_another_private_one(serve):
    other = serve(lambda request: "secret")
    moves = {"/in": "/page", "/out": other.url, "/loop": "/loop", "/file": "file:///notes.txt"}
    own = serve(lambda request: redirect(moves[request.path]) if request.path in moves else "tea")
    page = await fetch(f"{own.url}/in", trusted_origin=own.url, **CAPS)
    assert (page.url, page.body) == (f"{own.url}/page", b"tea")
    for path, reason in [("/out", "public"), ("/loop", "too often"), ("/file", "web address")]:
        with pytest.raises(FetchError, match=reason):
            await fetch(own.url + path, trusted_origin=own.url, **CAPS)
    assert not other.requests


@pytest.mark.parametrize("packed", [False, True])
async def test_the_size_cap_applies_after_decompression(packed, serve):
    def respond(request):
        body = b"a" * int(request.params["size"])
        return Reply(gzip.compress(body), headers={"Content-Encoding": "gzip"}) if packed else body

    url = serve(respond).url
    assert len((await fetch(f"{url}?size=10000", trusted_origin=url, **CAPS)).body) == 10_000
    with pytest.raises(FetchError, match="larger than"):
        await fetch(f"{url}?size=10001", trusted_origin=url, **CAPS)


async def test_links_are_read_and_failures_become_warnings(serve, web_of, loopback_is_public):
    replies = {"/tea": Reply(ARTICLE, headers=HTML), "/away": redirect("https://example.net/")}
    server = serve(lambda request: replies.get(request.path, Reply(status=404)))
    urls = [server.url + path for path in ("/tea", "/gone", "/away")]
    web, turn = (
        web_of(ScriptedProvider(), exclude_domains="example.net"),
        turn_of(message=" ".join(urls)),
    )
    (page,) = await web.read([*urls, f"{server.url}/tea?not=given"], turn)
    assert (page.title, page.published) == ("Tea", date(2026, 12, 17))
    assert "80 °C" in page.passages[0]
    assert "Home" not in page.passages[0]
    assert turn.log.warnings == [
        "Could not read the page at 127.0.0.1: HTTP 404.",
        "Could not read the page at 127.0.0.1: it leads outside the allowed sites.",
    ]


async def test_thin_snippets_are_filled_in_or_stand_in(
    serve, web_of, loopback_is_public, monkeypatch
):
    extract(ARTICLE.encode(), "", None)  # loads what the short cap leaves no time for
    monkeypatch.setattr("arklex_search.search.web._SNIPPET_SECONDS", 1)
    site = serve(lambda request: Reply(ARTICLE, headers=HTML, delay=60 * (request.path == "/b")))
    results = tavily_reply((f"{site.url}/a", "A", "On tea."), (f"{site.url}/b", "B", "More tea."))
    web = web_of({"name": "tavily", "base_url": serve(lambda request: results).url})
    read, stalled = await web.search("how hot is green tea brewed", turn_of())
    assert "80 °C" in read.passages[1]
    assert stalled.passages == ["More tea."]


async def test_ordinary_snippets_cause_no_fetch(serve, web_of, loopback_is_public):
    site = serve(lambda request: Reply(ARTICLE, headers=HTML))
    results = tavily_reply(*((f"{site.url}/{n}", "A", "Brew green tea. " * 9) for n in range(5)))
    web = web_of({"name": "tavily", "base_url": serve(lambda request: results).url})
    assert len(await web.search("how hot is green tea brewed", turn_of())) == 5
    assert not site.requests


async def test_proxy_variables_are_honoured(serve, web_of, monkeypatch):
    proxy, direct = serve(lambda request: Reply(status=502)), serve(lambda request: tavily_reply())
    monkeypatch.setenv("HTTPS_PROXY", proxy.url)
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    secure = direct.url.replace("http:", "https:")
    with pytest.raises(FetchError):
        await fetch(secure, trusted_origin=secure, **CAPS)
    with pytest.raises(ServiceError):
        await web_of({"name": "tavily", "base_url": secure}).search("tea", turn_of())
    assert [request.method for request in proxy.requests] == ["CONNECT"] * 4

    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    await fetch(direct.url, trusted_origin=direct.url, **CAPS)
    await web_of({"name": "tavily", "base_url": direct.url}).search("tea", turn_of())
    assert (len(proxy.requests), len(direct.requests)) == (4, 2)


@pytest.mark.skipif(not which("openssl"), reason="needs openssl to make a certificate")
@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
async def test_a_ca_bundle_is_honoured(
    variable, serve, web_of, lookups, loopback_is_public, monkeypatch, tmp_path
):
    server = serve(lambda request: tavily_reply())
    cert = server.use_tls(tmp_path, "DNS:tea.shop")
    url = f"https://tea.shop:{server.server_port}"
    with pytest.raises(FetchError):
        await fetch(url, **CAPS)
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv(variable, str(cert))
    await fetch(url, **CAPS)
    await web_of({"name": "tavily", "base_url": url}).search("tea", turn_of())
    assert len(server.requests) == 2


def test_a_date_in_the_text_is_not_the_pages_date():
    page, _ = extract(b"<p>The rule of 2020-03-04 still holds.</p>", "text/html", None)
    assert (page.blocks[0].text, page.published) == ("The rule of 2020-03-04 still holds.", None)


async def test_a_fetched_page_is_read_as_a_file_is(serve, web_of, loopback_is_public):
    more = (
        "<p>Set max_wal_size to 2*n for $49<sup>1</sup>, or for <del>240</del> 190 euros a year,"
        " as <a href='/terms'>the terms of sale</a> say.</p><p hidden>Staff may give it away.</p>"
    )
    html = ARTICLE.replace("</article>", f"{more}</article>")
    server = serve(lambda request: Reply(html, headers=HTML))
    (source,) = await web_of(ScriptedProvider()).read([server.url], turn_of(message=server.url))
    assert source.passages[0].endswith(
        "\n\nSet max_wal_size to 2*n for $49¹, or for 190 euros a year, as the terms of sale say."
    )


async def test_a_pages_title_is_cut_as_a_results_is(serve, web_of, loopback_is_public):
    html = ARTICLE.replace("<title>Tea", "<title>" + "Tea " * 9999)
    server = serve(lambda request: Reply(html, headers=HTML))
    (source,) = await web_of(ScriptedProvider()).read([server.url], turn_of(message=server.url))
    assert len(source.title) <= 300


async def test_a_linked_pdf_is_read(serve, web_of, loopback_is_public):
    server = serve(lambda request: pdf("Brew at 80 degrees."))
    (source,) = await web_of(ScriptedProvider()).read([server.url], turn_of(message=server.url))
    assert source.passages == ["Brew at 80 degrees."]
    with pytest.raises(UsageError, match="not a readable PDF"):
        extract(pdf("Cut.")[:50], "", None)


def test_links_are_found_without_the_punctuation_around_them():
    text = (
        "See (https://example.org/a), [b](https://example.org/Tea_(drink)). "
        "Or www.example.org/c? Not pat@www.example.org or https://example.org/a!"
    )
    assert links_in(text) == [
        "https://example.org/a",
        "https://example.org/Tea_(drink)",
        "https://www.example.org/c",
    ]


@pytest.mark.parametrize("url", ["https://a.test\\@example.org/", "https://", "ftp://example.org"])
def test_an_unclear_address_has_no_host(url):
    assert host_of(url) is None
