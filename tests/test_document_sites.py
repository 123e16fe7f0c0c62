"""RAGWorker over a site on loopback."""

import asyncio
import gzip

import pytest

from arklex_search import Bot
from arklex_search.documents import indexer
from arklex_search.documents.options import DocumentSource
from arklex_search.documents.sites import crawl
from tests.loopback import Reply
from tests.pdfs import pdf


def page(text, *links):
    menu = "".join(f'<a href="{link}">link</a>' for link in links)
    html = (
        f"<html><title>Help</title><body><nav>{menu}</nav><article><p>{text}</p></article></body>"
    )
    return Reply(html, headers={"Content-Type": "text/html"})


@pytest.fixture
def site(serve):
    pages = {}
    server = serve(lambda request: pages.get(request.path, Reply(status=404)))
    server.pages = pages
    return server


def bot_over(source, num=10):
    worker = {"name": "RAGWorker", "docs": {"source": source, "num": num}}
    return Bot({"model": "extractive", "workers": [worker]})


def paths(server):
    return [request.path for request in server.requests]


def test_a_crawl_stays_on_the_site_and_within_robots_txt(site, serve):
    other = serve(lambda request: page("Elsewhere."))
    links = ["/private/a", "/a?print=1", "/moved", "/away", other.url, "/logo.png", "http://["]
    site.pages |= {
        "/robots.txt": Reply("User-agent: *\nDisallow: /private\nDisallow: /*?print"),
        "/": page("Welcome.", *links, "mailto:a@example.org", "/a#top", "/a", "/b.pdf"),
        "/moved": Reply(status=302, headers={"Location": "/private/b"}),
        "/away": Reply(status=302, headers={"Location": other.url}),
        "/a": page("Parking costs 12 euros.", "/"),
        "/b.pdf": Reply(pdf("Camping opens on Thursday.")),
    }
    bot = bot_over(site.url)
    assert bot.ask("What does parking cost?").cited[0].url == f"{site.url}/a"
    assert bot.ask("When does camping open?").cited[0].url == f"{site.url}/b.pdf#page=1"
    assert paths(site) == ["/robots.txt", "/", "/moved", "/away", "/a", "/b.pdf"]
    assert not other.requests


def test_num_caps_the_pages_and_those_below_the_start_come_first(site):
    site.pages |= {"/help/": page("Help.", "/shop", "a", "b"), "/help/a": page("Parking.")}
    assert bot_over(f"{site.url}/help/", num=2).prepare() == []
    assert paths(site) == ["/robots.txt", "/help/", "/help/a"]


@pytest.mark.parametrize("robots", [Reply("User-agent: *\nDisallow: /"), Reply(status=503)])
def test_a_forbidden_site_is_named_and_not_read(site, robots):
    site.pages |= {"/robots.txt": robots, "/": page("Parking costs 12 euros.")}
    bot = bot_over(site.url)
    assert site.url in bot.prepare()[0]
    assert bot.ask("What does parking cost?").status == "search_failed"
    assert paths(site) == ["/robots.txt"]


def test_pages_last_a_day_and_outlive_an_outage(site, monkeypatch):
    site.pages |= {"/": page("Parking costs 12 euros.", "/a"), "/a": page("Lockers are free.")}
    bot_over(site.url).prepare()
    bot_over(site.url).prepare()
    assert len(site.requests) == 3

    monkeypatch.setattr(indexer, "_SITE_SECONDS", 0)
    site.pages["/"] = Reply(status=503)
    bot = bot_over(site.url)
    assert bot.prepare() == [f"{site.url}: HTTP 503; its earlier pages are kept"]
    assert "12 euros" in bot.ask("What does parking cost?").text

    site.pages |= {"/": page("Parking costs 15 euros.", "/a"), "/a": Reply(status=503)}
    bot = bot_over(site.url)
    assert "15 euros" in bot.ask("What does parking cost?").text
    assert bot.ask("Are lockers free?").status == "answered"

    del site.pages["/a"]
    assert bot_over(site.url).ask("Are lockers free?").status == "no_evidence"


def read_site(source, **options):
    found = asyncio.run(crawl(DocumentSource(source=source, num=10, **options), 10**6, print))
    assert not found.notices
    return {url: sections[0] for url, sections in found.pages.items()}


def sitemap(kind, *urls):
    item = "url" if kind == "urlset" else "sitemap"
    items = "".join(f"<{item}><loc>\n {url} </loc></{item}>" for url in urls)
    return f'<?xml version="1.0"?><{kind} xmlns="urn:sitemap">{items}</{kind}>'.encode()


def test_links_start_from_the_base_and_headings_keep_their_anchors(site):
    html = (
        "<base href='/v2/'><article><h2 id='fees'>Fees</h2>"
        "<p>Parking costs 12 euros a day, and <a href='a'>lockers</a> cost less.</p></article>"
    )
    site.pages |= {"/": Reply(html, headers={"Content-Type": "text/html"}), "/v2/a": page("Free.")}
    first, second = read_site(f"{site.url}/").values()
    assert (first.url, second.url) == (f"{site.url}/#fees", f"{site.url}/v2/a")
    assert f"[lockers]({site.url}/v2/a)" in first.passages[0]


def test_a_sitemap_as_the_source_says_what_is_read(site, serve):
    other = serve(lambda request: page("Elsewhere."))
    listed = [f"{site.url}/a?x=1&amp;y=2", f"{site.url}/drafts/b", other.url]
    site.pages |= {
        "/map.xml": Reply(sitemap("sitemapindex", f"{site.url}/1.xml.gz")),
        "/1.xml.gz": Reply(gzip.compress(sitemap("urlset", *listed))),
        "/a": page("Parking costs 12 euros.", "/unlisted"),
    }
    assert list(read_site(f"{site.url}/map.xml", exclude="drafts")) == [f"{site.url}/a?x=1&y=2"]
    assert not other.requests


def test_a_sitemap_in_robots_txt_adds_the_pages_that_nothing_links_to(site):
    site.pages |= {
        "/robots.txt": Reply(f"Sitemap: {site.url}/map.xml"),
        "/map.xml": Reply(sitemap("urlset", f"{site.url}/", f"{site.url}/alone")),
        "/": page("Welcome."),
        "/alone": page("Parking costs 12 euros."),
    }
    assert list(read_site(f"{site.url}/")) == [f"{site.url}/", f"{site.url}/alone"]


def test_a_help_page_keeps_its_short_answers_and_tables(site):
    html = (
        "<html><body><nav><a href='/'>Home</a></nav><main><h1>Help</h1>"
        + "".join(
            f"<p>Gate {n} of the festival opens at nine in the morning.</p>" for n in "ABCDEFG"
        )
        + "<details><summary>Dogs?</summary>No.</details><div class='price'>$49<sup>1</sup></div>"
        "<table><tr><th>Van<th>Rate<tr><td>S<td rowspan=2>40<tr><td>M</table></main></body></html>"
    )
    site.pages["/"] = Reply(html, headers={"Content-Type": "text/html"})
    (section,) = read_site(f"{site.url}/").values()
    assert section.passages[0].endswith(
        "Dogs?\n\nNo.\n\n$49¹\n\n| Van | Rate |\n|---|---|\n| S | 40 |\n| M | 40 |"
    )
