"""The web page, in Chromium."""

import asyncio
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from arklex_search import Source
from tests.serving.bots import FACT, PAGE, QUESTION, REPLY, eventually, make_bot

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
QUIET += ["--disable-quic", "--disable-gpu", "--no-first-run"]
MARKUP = "<img src=x onerror=alert(1)><script>alert(1)</script> [go](javascript:alert(1))"

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def page(browser):
    """A page that must raise no error, open no alert and ask nothing of other hosts."""
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    page.on("dialog", lambda box: box.accept() if box.type == "confirm" else faults.append(box))
    page.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or faults.append(r.url))
    yield page
    page.close()
    assert not faults


def ask(page, message):
    expect(page.get_by_label("Send")).to_be_visible()
    page.get_by_label("Message").fill(message)
    page.keyboard.press("Enter")


def test_unlock_ask_follow_up_cite_reload_stop_retry_and_delete(host, page, monkeypatch):
    monkeypatch.setenv("ARKLEX_SEARCH_SITE_KEYS", "0123456789abcdef")
    reply = f"🏁🏁🏁 {REPLY}\n\n- The race **had 99** laps [1].\n- He led them all [1]."

    def third_hangs(query):
        return asyncio.sleep(60) if len(provider.queries) == 3 else [PAGE]

    bot, provider = make_bot(reply, third_hangs)
    page.goto(str(host(bot).base_url))
    page.get_by_label("Key", exact=True).fill("0123456789abcdef")
    page.keyboard.press("Enter")
    expect(page.locator("#greeting")).to_have_text(bot.greeting)
    ask(page, QUESTION)
    expect(page.locator(".card")).to_contain_text("example.orgMay 26, 2024Monaco report")
    ask(page, "and who was second there?")
    expect(page.locator("details")).to_have_count(2)

    page.reload()
    first = page.locator(".turn").first
    expect(page.locator(".question")).to_have_text([QUESTION, "and who was second there?"])
    first.locator(".cite.unchecked").hover()
    expect(page.locator("#quote .verdict")).to_have_text("Not checked against the source")
    first.locator(".cite").first.hover()
    expect(page.locator("#quote blockquote")).to_have_text(FACT)
    page.keyboard.press("Escape")
    expect(page.locator("#quote")).to_be_hidden()
    assert "".join(first.locator("li .doubted").all_text_contents()).startswith(
        "The race had 99 laps"
    )
    assert first.locator("p .doubted").count() == 0
    expect(first.locator(".unverified")).to_be_visible()
    first.locator("summary").click()
    expect(first.locator("dl")).to_contain_text("SearchWorker")

    ask(page, "Who took pole at the Monaco Grand Prix?")
    expect(page.locator(".busy")).to_contain_text("Searching for")
    eventually(lambda: len(provider.queries) == 3)
    page.get_by_label("Stop").click()
    page.locator(".abandoned").get_by_text("Retry").click()
    expect(page.locator("details")).to_have_count(3)
    expect(page.locator(".turn")).to_have_count(3)
    page.get_by_label(f"Delete: {QUESTION}").click()
    expect(page.locator(".turn, #earlier li")).to_have_count(0)


def test_markup_stays_text_and_the_reference_is_drawn(host, page):
    source = Source(url=PAGE.url, title=MARKUP, passages=[f"{PAGE.passages[0]} {MARKUP}"])
    page.goto(str(host(make_bot(f"{REPLY} {MARKUP}", [source])[0]).base_url))
    expect(page.locator("#greeting")).not_to_be_empty()
    ask(page, f"{QUESTION} {MARKUP}")
    expect(page.locator("details")).to_be_visible()
    expect(page.locator(".card")).to_contain_text("<img src=x")

    # The server drops most of this before the page sees it, so hand it over directly too.
    claim = {"start": 0, "end": 9, "sources": [1], "verdict": "supported", "quote": MARKUP}
    answer = {"text": f"Yes [1]. {MARKUP} ![a]({PAGE.url})", "claims": [claim]}
    answer["sources"] = [{"n": 1, "url": "javascript:alert(1)", "title": MARKUP}]
    stored = page.request.get(page.url.replace("#c=", "conversations/")).json()
    stored["turns"][0]["answer"] |= answer
    page.route("**/conversations/*", lambda route: route.fulfill(json=stored))
    page.reload()
    page.locator(".cite").click()
    expect(page.locator("#quote blockquote")).to_have_text(MARKUP)
    expect(page.locator(".answer")).to_contain_text("<script>alert(1)</script> go")
    active = ":is(#turns, #quote, #earlier) :is(img, script), [href^='javascript']"
    assert page.locator(active).count() == 0

    page.get_by_text("API reference").click()
    expect(page.get_by_role("heading", name="POST /v1/chat/completions")).to_be_visible()
