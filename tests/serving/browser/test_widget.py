"""The widget, on another origin with a strict policy and loud styles, behind nginx."""

import pytest
from playwright.sync_api import expect

from arklex_search.conversations import desk, handoffs
from tests.loopback import Reply
from tests.serving.bots import QUESTION, SIGNING_SECRET, Gate, eventually, make_bot, token
from tests.serving.browser.using import PHONE, accessibility_faults, ask, button, field, send
from tests.shop import SECRET, Shop, handoff_to

KEY = "site-key-0123456789"
LOUD = """html { font-size: 40px; letter-spacing: 9px }
* { color: red !important; text-transform: uppercase !important; --ink: red }
button, dialog, textarea, body > * { display: none !important }"""


class Site:
    """The builder's own pages. `identity` is the token that they carry."""

    def __init__(self, serve):
        self.bot = self.identity = ""
        self.url = serve(self.respond).url

    def respond(self, request):
        if request.path == "/loud.css":
            return Reply(LOUD, headers={"Content-Type": "text/css"})
        bot = self.bot.removesuffix("/bot")
        policy = f"default-src 'none'; style-src 'self'; script-src {bot}; connect-src {bot}; "
        policy += f"img-src 'self' {bot}; require-trusted-types-for 'script'"
        html = (
            '<!doctype html><html lang="en"><title>Shop</title>'
            '<link rel="stylesheet" href="/loud.css">'
            f'<script src="{self.bot}/widget.js" data-key="{KEY}" data-identity="{self.identity}">'
            "</script><h1>Shop</h1>"
        )
        return Reply(html, headers={"Content-Type": "text/html", "Content-Security-Policy": policy})


@pytest.fixture
def site(serve, monkeypatch):
    monkeypatch.setenv("ARKLEX_SEARCH_SITE_KEYS", KEY)
    monkeypatch.setenv("ARKLEX_SEARCH_IDENTITY_SECRET", SIGNING_SECRET)
    monkeypatch.setenv("ARKLEX_SEARCH_WEBHOOK_SECRET", SECRET)
    return Site(serve)


def sign_in(page, identity):
    page.evaluate("token => document.querySelector('script').dataset.identity = token", identity)


def test_a_guest_asks_moves_on_and_rates(site, host, nginx, browser, page, serve, tmp_path):
    (logo := tmp_path / "logo.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" width="70" height="28"/>'
    )
    look = {"title": "Shop help", "color": "#6d28d9", "logo": logo, "words": {"send": "Go"}}
    gate = Gate()
    client = host(
        make_bot(results=gate.results, server={"allowed_origins": site.url, "page": look})[0]
    )
    site.bot = nginx(client.base_url)
    page.goto(site.url)
    expect(launcher := button(page, "Open the chat")).to_have_css(
        "background-color", "rgb(109, 40, 217)"
    )
    launcher.click()
    expect(title := page.locator(".header h1")).to_have_text("Shop help")
    for name, value in {
        "color": "rgb(24, 33, 34)",
        "text-transform": "none",
        "font-size": "15.2px",
    }.items():
        expect(title).to_have_css(name, value)
    expect(page.locator(".header img")).to_have_js_property("naturalWidth", 70)
    field(page).fill(QUESTION)
    button(page, "Go").click()
    expect(page.locator(".busy")).to_have_text("Searching")  # so nginx holds nothing back
    gate.set()
    button(page, "Not helpful").click()
    page.get_by_label("Add a comment").fill("Too short")
    assert accessibility_faults(page) == []
    page.keyboard.press("Enter")
    expect(page.locator(".turn")).to_contain_text("Thank you")
    [turn] = client.stored.read(client.stored.list()[0].id).turns
    assert (turn.answer.status, turn.rating, turn.comment) == ("answered", "down", "Too short")

    field(page).fill("Half a thought")
    page.goto(f"{site.url}/another")
    expect(page.locator(".question")).to_have_text(QUESTION)
    expect(field(page)).to_have_value("Half a thought")
    expect(button(page, "Not helpful")).to_have_attribute("aria-pressed", "true")
    page.set_viewport_size(PHONE)
    expect(page.locator(".panel:modal")).to_be_visible()
    assert page.locator(".panel").bounding_box() == {"x": 0, "y": 0, **PHONE}
    field(page).press("Escape")
    expect(launcher).to_be_focused()
    expect(page.locator(".panel")).to_be_hidden()

    with browser.new_page() as other:
        with other.expect_console_message(lambda line: "allowed_origins" in line.text):
            other.goto(serve(site.respond).url)
        assert other.locator("arklex-search").count() == 0


def test_a_customer_signs_in_confirms_meets_a_person_and_leaves_nothing(
    site, host, nginx, profile, serve, monkeypatch, tmp_path
):
    monkeypatch.setattr(handoffs, "RETRY_SECONDS", (0,) * 1000)
    monkeypatch.setattr(desk, "POLL_SECONDS", 0.05)
    hook = serve(lambda request: Reply(status=503))
    shop = Shop(workers=[handoff_to(hook)])
    shop.bot.config.server.allowed_origins = [site.url]
    client = host(shop.bot)
    site.bot, site.identity = nginx(client.base_url), token("ann")
    page = (context := profile(locale="es-MX")).new_page()
    page.clock.install()
    page.goto(site.url)
    button(page, "Abrir el chat").click()
    expect(page.locator(".welcome h2")).to_contain_text("¡Hola!")
    for message in ("Cancel my order", "A-16"):
        with page.expect_response("**/conversations/*"):  # the page reads it anew after a turn
            ask(page, message)
    elsewhere = {"message": "A-17", "conversation_id": client.stored.list()[0].id}
    headers = {"Authorization": f"Bearer {KEY}", "X-Identity": site.identity}
    assert client.post("/chat", json=elsewhere, headers=headers).json()["status"] == "answered"
    button(page, "Yes").click()
    expect(page.locator(".answer").last).to_contain_text("A-17")
    assert not shop.ran  # that yes was to A-16
    button(page, "Yes").dblclick()
    expect(page.locator(".answer").last).to_have_text("Order A-17 is cancelled.")
    assert (shop.ran, page.locator(".choices button").count()) == ([("A-17", "ann")], 0)

    def shows(text):
        page.clock.fast_forward(5000)
        return text in page.locator(".chat").text_content()

    expect(ask(page, "I want a real person")).to_contain_text("keep trying")
    hook.respond = lambda request: {}
    eventually(lambda: shows("Una persona atiende"))
    ask(page, "My name is Ann")
    button(page, "Cerrar el chat").click()
    client.stored.reply(hook.requests[0].json["data"]["handoff_id"], "Hello, Ann.", "Kim")
    eventually(lambda: shows("Hello, Ann."))
    button(page, "Abrir el chat: hay una respuesta nueva").click()
    expect(page.locator(".person")).to_contain_text("Kim")

    sign_in(page, token("ann", seconds=-1))
    send(page, "Ann's draft")
    expect(page.locator(".notices")).to_contain_text("Tu sesión ha caducado")
    sign_in(page, token("ann"))
    expect(field(page)).to_have_value("Ann's draft")

    site.identity = ""
    (tab := context.new_page()).goto(site.url)
    expect(page.locator(".panel")).to_have_text(
        "Tu sesión ha caducado. Recarga la página o vuelve a iniciar sesión."
    )
    tab.close()
    sign_in(page, token("bob"))
    with page.expect_response("**/conversations?*") as listed:
        button(page, "Conversaciones").click()
    assert listed.value.status == 200
    expect(page.locator(".welcome")).to_be_visible()
    assert (page.locator(".turn, .entry").count(), field(page).input_value()) == (0, "")
    assert "ann" not in page.evaluate("JSON.stringify([localStorage, sessionStorage])").lower()
    sign_in(page, token("ann", secret="forged" * 8))
    expect(page.locator(".halted")).to_contain_text("Tu sesión ha caducado")
    assert not any(word in (tmp_path / "access.log").read_text() for word in (KEY, "eyJ"))
