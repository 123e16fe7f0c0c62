"""The web page: conversations, failures, keys and the keyboard."""

import re
from datetime import date, datetime
from types import SimpleNamespace
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

from arklex_search import Answer, ServiceError
from arklex_search.conversations import Owner
from arklex_search.conversations.records import StoredTurn
from tests.serving.bots import FACT, PAGE, QUESTION, REPLY, Gate, eventually, make_bot
from tests.serving.browser.using import ask, button, field, send

FOLLOW_UP = "and who was second there?"


def store_turns(client, count):
    store = client.stored.store
    for n in range(count):
        turn = StoredTurn(message=f"Chat {n}", answer=Answer(text="Hi."), today=date.today())
        store.append(store.tail(f"c{n}", Owner(), 0), turn)


def messages(client, conversation):
    turns = client.stored.read(conversation).turns
    assert {turn.answer.status for turn in turns} == {"answered"}
    return [turn.message for turn in turns]


def test_a_turn_goes_to_the_open_conversation_and_survives_leaving_it(host, page):
    (gate := Gate()).set()
    bot, provider = make_bot(results=gate.results)
    store_turns(client := host(bot), 3)
    page.goto(f"{client.base_url}/#c=c0")
    questions = page.locator(".question")
    expect(questions).to_have_text(["Chat 0"])

    slow = []
    page.route("**/conversations/c1", lambda route: slow.append(route), times=1)
    button(page, "Chat 1").click()
    send(page, QUESTION)
    expect(questions).to_have_text(["Chat 1", QUESTION])
    slow[0].abort()
    page.route("**/conversations/c0", lambda route: route.abort(), times=1)
    page.go_back()
    expect(questions).to_have_text(["Chat 0"])
    ask(page, "Who took pole in Monaco?")
    assert messages(client, "c0") == ["Chat 0", "Who took pole in Monaco?"]
    assert messages(client, "c1") == ["Chat 1", QUESTION]

    page.route("**/conversations/c2", lambda route: route.abort(), times=1)
    button(page, "Chat 2").click()
    expect(page.locator(".notices")).to_contain_text("cannot be reached")
    cut = 'data: {"type": "text", "text": "Charles"}\n\n'
    page.route("**/chat", lambda route: route.fulfill(body=cut), times=1)
    expect(ask(page, QUESTION)).to_contain_text("CharlesThis answer is incomplete")
    button(page, "Retry").click()
    expect(page.locator(".card")).to_be_visible()
    assert messages(client, "c2") == ["Chat 2", QUESTION]

    gate.clear()
    button(page, "New conversation").click()
    field(page).fill("Who won in Monaco?")
    button(page, "Send").dblclick()
    expect(page.locator(".busy")).to_have_text("Searching")
    begun = page.url.partition("#c=")[2]
    button(page, "Chat 1").click()
    gate.set()
    button(page, "Who won in Monaco?").click()
    expect(page.locator(".card")).to_be_visible()
    assert (messages(client, begun), len(provider.queries)) == (["Who won in Monaco?"], 4)

    gate.clear()
    send(page, FOLLOW_UP)
    expect(page.locator(".busy")).to_have_text("Searching")
    page.reload()
    expect(page.locator(".turn").last).to_contain_text(f"{FOLLOW_UP}Stopped.")
    button(page, "Retry").click()
    expect(page.locator(".busy")).to_have_text("Searching")
    with page.expect_response("**/conversations/*"):  # the page reads it anew after a turn
        gate.set()
    expect(page.locator(".card")).to_have_count(2)
    assert messages(client, begun) == ["Who won in Monaco?", FOLLOW_UP]

    client.delete(f"/conversations/{begun}")
    send(page, "Still there?")
    expect(page.locator(".notices")).to_contain_text("was deleted, or is not yours")
    expect(field(page)).to_have_value("Still there?")
    assert (questions.count(), len(client.stored.list())) == (0, 3)
    client.post("/chat", json={"message": "hi", "conversation_id": "anns", "user": "ann"})
    for name in (begun, "anns", "..", "constructor"):
        button(page, "Chat 1").click()
        expect(page.locator(".notices")).not_to_contain_text("not yours")
        page.evaluate("name => location.hash = `c=${name}`", name)
        expect(page.locator(".notices")).to_contain_text("was deleted, or is not yours")


def test_failures_are_told_plainly_and_lose_no_text(host, profile, monkeypatch):
    monkeypatch.setenv("ARKLEX_SEARCH_SITE_KEYS", "0123456789abcdef")
    # The limit's clock stands still, so that a slow machine earns no further turn.
    monkeypatch.setattr("arklex_search.server.shared.time", SimpleNamespace(monotonic=float))
    replies = [REPLY, REPLY, [f"{REPLY} The race had 78 laps [1]. It", ConnectionError("cut")]]

    def second_fails(query):
        if len(provider.queries) == 2:
            raise ServiceError("bad_request", "tavily", "check TAVILY_API_KEY")
        return [PAGE]

    bot, provider = make_bot(
        lambda: replies.pop(0), second_fails, server={"requests_per_minute": 4}
    )
    client = host(bot)
    # One of these is always on another date than the server.
    zones = ("Pacific/Kiritimati", "Pacific/Pago_Pago")
    zone = next(z for z in zones if datetime.now(ZoneInfo(z)).date() != date.today())
    page = profile(timezone_id=zone).new_page()
    page.goto(f"{client.base_url}/#key=0123456789abcdef")
    ask(page, QUESTION)
    expect(ask(page, FOLLOW_UP)).to_contain_text("I can't look that up right now")
    assert not re.search("TAVILY|Worker|Details|API", page.locator("body").inner_text())
    button(page, "Retry").click()
    expect(page.locator(".card")).to_have_count(2)
    turns = client.stored.read(page.url.partition("#c=")[2]).turns
    assert [(t.message, t.answer.status) for t in turns] == [
        (QUESTION, "answered"),
        (FOLLOW_UP, "answered"),
    ]
    assert provider.queries[2] == provider.queries[1] and "Monaco" in provider.queries[2]
    assert turns[0].today == datetime.now(ZoneInfo(zone)).date()
    expect(page.locator(".question")).to_have_count(2)
    assert "look that up" not in page.locator("body").inner_text()

    expect(ask(page, "How long was Monaco?")).to_contain_text("This answer is incomplete")
    send(page, "One too many")
    expect(page.locator(".notices")).to_contain_text("try again in 15 seconds")
    page.reload()
    expect(field(page)).to_have_value("One too many")
    expect(page.locator(".turn").last).to_contain_text("This answer is incomplete")
    expect(page.locator(".earlier li")).to_have_count(1)
    field(page).evaluate("(field, pasted) => field.value = pasted", long := "word " * 4001)
    field(page).dispatch_event("input")
    field(page).press("Enter")
    expect(page.locator(".notices")).to_contain_text("shorten it to 20,000 characters")
    page.reload()
    expect(field(page)).to_have_value(long)


def test_a_key_works_or_the_dialog_explains(host, profile, monkeypatch):
    key, next_key, api_key = "0123456789+abc/def=", "next-0123456789abc", "api-0123456789abcdef"
    monkeypatch.setenv("ARKLEX_SEARCH_SITE_KEYS", f"shop:{key},shop:{next_key}")
    monkeypatch.setenv("ARKLEX_SEARCH_API_KEYS", api_key)
    client, context = host(make_bot()[0]), profile()
    page = context.new_page()
    page.goto(f"{client.base_url}/#key={key}…")
    expect(dialog := page.get_by_role("dialog")).to_contain_text("stray character")
    page.evaluate("key => location.hash = `key=${key}`", api_key)
    expect(page.get_by_text("API reference")).to_be_visible()
    assert api_key not in page.url + page.evaluate("JSON.stringify(localStorage)")
    page.evaluate("key => location.hash = `key=${key}`", key)
    expect(page.get_by_text("API reference")).to_be_hidden()
    expect(ask(page, QUESTION)).to_contain_text("Leclerc")

    (tab := context.new_page()).goto(page.url)
    expect(tab.locator(".question, .entry")).to_have_text([QUESTION] * 2)
    del client.callers.keys[
        next(k for k, caller in client.callers.keys.items() if not caller.trusted)
    ]
    send(tab, FOLLOW_UP)
    expect(dialog := tab.get_by_role("dialog")).to_contain_text("have been replaced")
    dialog.get_by_label("Key").fill(f" {next_key}\u200b")
    button(dialog, "Continue").click()
    expect(dialog).to_be_hidden()
    expect(field(tab)).to_be_focused()
    expect(field(tab)).to_have_value(FOLLOW_UP)
    tab.keyboard.press("Enter")
    expect(tab.locator(".card")).to_have_count(2)


def test_the_keyboard_alone_reaches_everything(host, page):
    (gate := Gate()).set()
    bot, provider = make_bot(f"{REPLY} He led them all [1].", gate.results)
    store_turns(client := host(bot), 150)
    page.goto(str(client.base_url))
    keys = page.keyboard

    def press(*names):
        for name in names:
            keys.press(name)

    expect(field(page)).to_be_focused()
    keys.insert_text(QUESTION)
    press("Tab", "Enter")
    expect(field(page)).to_be_focused()
    expect(page.locator("summary")).to_have_text("Details · 1 of 2 backed by a quote")
    page.locator(".cite").first.focus()
    expect(page.locator(".quote blockquote")).to_have_text(FACT)
    press("Tab")
    expect(page.locator(".quote a")).to_be_focused()
    press("Escape")
    expect(page.locator(".cite").first).to_be_focused()
    assert page.locator(".quote").count() == 0
    press("Tab")
    expect(page.locator(".quote .verdict")).to_have_text("Not checked against the source")

    gate.clear()
    send(page, FOLLOW_UP)
    eventually(lambda: len(provider.queries) == 2)
    field(page).dispatch_event("keydown", {"key": "Escape", "isComposing": True})
    press("Tab")
    expect(page.get_by_label("Stop", exact=True)).to_be_focused()
    press("Enter")
    expect(page.locator(".turn").last).to_contain_text("Stopped.")
    expect(field(page)).to_be_focused()
    gate.set()

    entries = page.locator(".entry")
    expect(entries).to_have_count(100)
    press("Tab", "Tab", "Tab", "Tab", "Tab")  # Send, New, the open entry, its Delete, the rest
    expect(page.get_by_text("Show older ones")).to_be_focused()
    press("Enter")
    expect(entries).to_have_count(151)
    press("End", "Enter")
    expect(page.locator(".question")).to_have_text("Chat 0")
    press("Tab", "Tab", "Tab", "Tab", "Enter")
    expect(entries).to_have_count(150)
    expect(entries.last).to_be_focused()
    expect(entries.last).to_have_text("Chat 1")
    assert page.locator(".question").count() == 0


def test_the_reference_is_enough_for_a_first_call(host, page):
    client = host(make_bot()[0])
    page.goto(f"{client.base_url}/docs")
    expect(page.get_by_role("heading", name="POST /feedback")).to_be_visible()
    example = page.locator("#example").inner_text()
    headers = dict(re.findall(r"-H '(.*?): (.*?)'", example))
    body = re.search(r"-d '(.*)'", example)[1]
    reply = client.post(example.split()[1], headers=headers, content=body)
    assert reply.json()["status"] == "answered" and {"Authorization", "X-Visitor"} < set(headers)
    text = page.locator("main").inner_text()
    assert all(word in text for word in ("X-Identity", "Retry-After", "routed", "searching"))
