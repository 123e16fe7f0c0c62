"""How answers are drawn, whatever they hold."""

from datetime import date

from playwright.sync_api import expect

from arklex_search import Answer, Source
from arklex_search.conversations import Owner
from arklex_search.conversations.records import StoredTurn
from tests.serving.bots import FACT, PAGE, make_bot
from tests.serving.browser.using import PHONE, accessibility_faults

MARKUP = "<img src=x onerror=alert(1)><script>alert(1)</script> [go](javascript:alert(1))"
CODE = "for i in range(3):\n    print(a [1], '```', **b**)\n\n\treturn"
PATH = " › ".join([*["Terms and conditions for the sale of tickets"] * 4, "Refunds for children"])
SOURCES = [PAGE.model_copy(update={"n": 1}), Source(n=2, url="a.md", title=PATH, kind="document")]
ANSWERS = {
    "arabic": "Python لغة سهلة، جرّب `for i in range(3):` يوم 2024-05-26 أو اتصل +1 555 0100 [1][2]."
    f"\n\n~~~python\n{CODE}\n~~~",
    "table": "| 座位 | 说明 | 折扣 | 价格 |\n|-|-|-|-|\n"
    "|主看台|包含三天的全部比赛和停车位以及午餐||450|\n"
    "| | `a|b\\|c` | 10% |",
    "marks": "It is free [sin verificar]. Children go free [2]. See [the map].",
    "refusal": "I couldn't find an answer to that in my sources.",
    "cut": "Leclerc won [1]. He",
    MARKUP: f"Yes [1]. {MARKUP} ![a]({PAGE.url}) {PAGE.url}_(x).\n"
    "**a `x** https://a.example` [b `] [c](https://a.example)`\n"
    "```\n    ```\n\u2028```\nhttps://a.example\n```",
}
LEFT_OF = """(element, [first, second]) => {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const boxes = {};
  while (walker.nextNode()) for (const text of [first, second]) {
    const [range, at] = [new Range(), walker.currentNode.data.indexOf(text)];
    if (at < 0 || boxes[text]) continue;
    range.setStart(walker.currentNode, at);
    range.setEnd(walker.currentNode, at + text.length);
    boxes[text] = range.getBoundingClientRect();
  }
  return boxes[first].left < boxes[second].left;
}"""
SELECTED = "element => (getSelection().selectAllChildren(element), getSelection().toString())"
# Whatever the text, each piece that is drawn is where its offset says, and no letter is lost.
PROPERTIES = """async () => {
  const { renderMarkdown } = await import("./static/markdown.js");
  const pieces = ["a", "bb ", "ع", "🏁", "\\n", "\\n\\n", "|", "|-|\\n", "`",
    "\\n``` \\n", "\\n~~~ \\n", "*", "**", "_", "\\\\",
    "[", "]", " [1]", "- ", "  ", "> ", "# ", "<i>", "+1 2 3"];
  let seed = 16;
  const random = (n) => (seed = (seed * 48271) % 2147483647) % n;
  const letters = (text) => text.replace(/[^abع]/g, "");
  const faults = [];
  for (let round = 0; round < 1000; round++) {
    const source = Array.from({ length: 20 }, () => pieces[random(pieces.length)]).join("");
    const words = (text, at) => (source.startsWith(text, at) || faults.push(source), text);
    const code = (text) => Object.assign(document.createElement("pre"), { textContent: text });
    const blocks = renderMarkdown(source, { words, code, cite: () => null, badge: () => null });
    const drawn = blocks.map((block) => block.textContent).join("");
    const hasMarkup = blocks.some((block) => block.querySelector("i"));
    if (hasMarkup || letters(drawn) !== letters(source)) faults.push(source);
  }
  return faults;
}"""


def test_every_kind_of_answer_is_readable_and_stays_text(host, page):
    settings = {"messages": {"unverified": {"es": "sin verificar"}}}
    client = host(make_bot(**settings, server={"page": {"color": "#ff0"}})[0])
    store = client.stored.store
    for n, (message, text) in enumerate(ANSWERS.items()):
        cited = {"arabic": [1, 2], "marks": [2], "cut": [1], MARKUP: [1]}.get(message, [])
        claim = {"start": 0, "end": 9, "sources": cited, "verdict": "supported", "quote": FACT}
        answer = Answer(id=str(n), text=text, sources=SOURCES, claims=[claim] * bool(cited))
        if message == MARKUP:
            answer.sources = [Source(n=1, url="javascript:alert(1)", title=MARKUP)]
            answer.claims[0].quote = MARKUP
        answer.status = {"refusal": "no_evidence", "cut": "model_failed"}.get(message, "answered")
        answer.timings = {"total": 1}
        turn = StoredTurn(message=message, answer=answer, today=date.today())
        store.append(store.tail("c", Owner(), 0), turn)
    page.goto(f"{client.base_url}/#c=c")
    expect(page.locator(".turn")).to_have_count(len(ANSWERS))
    arabic, table, marks, refusal, cut, markup = page.locator(".turn").all()

    line = arabic.locator(".answer p")
    for pair in (["لغة", "Python"], ["for", ":"], ["2024", "26"], ["+1", "0100"]):
        assert line.evaluate(LEFT_OF, pair), pair
    assert line.locator(".cite").all_inner_texts() == ["[1]", "[2]"]
    first, second = (each.bounding_box() for each in line.locator(".cite").all())
    assert second["x"] + second["width"] <= first["x"]
    assert arabic.locator("pre").evaluate(LEFT_OF, ["for", ":"])
    page.evaluate(
        "window.copied = []; navigator.clipboard.writeText = text => copied.push(text); 0"
    )
    for copy in arabic.locator(".copy").all():
        copy.click()
    assert page.evaluate("copied") == [CODE, ANSWERS["arabic"]]
    assert marks.locator(".answer p").evaluate(SELECTED).strip() == ANSWERS["marks"]

    expect(marks.locator(".unverified")).to_have_text(["[sin verificar]"])
    assert refusal.locator(".card").count() == refusal.locator(".uncited").count() == 2
    assert "incomplete" in cut.inner_text() and "backed" not in cut.inner_text()
    markup.locator(".cite").click()
    expect(page.locator(".quote blockquote")).to_have_text(MARKUP)
    expect(markup.locator(".answer")).to_contain_text("<script>alert(1)</script> go")
    assert page.locator(".turns :is(img, script), [href^='javascript']").count() == 0
    links = markup.locator(".answer a").evaluate_all("all => all.map(link => link.href)")
    assert links == [PAGE.url, f"{PAGE.url}_(x)"]
    assert accessibility_faults(page) == []

    page.set_viewport_size(PHONE)
    rows = [row.locator("th, td").all_inner_texts() for row in table.locator("tr").all()]
    assert [row[2:] for row in rows] == [["折扣", "价格"], ["", "450"], ["10%", ""]]
    assert rows[2][:2] == ["", "a|b|c"]
    assert table.locator("tr").nth(1).bounding_box()["height"] < 100  # three lines at most
    assert table.locator(".wide").evaluate("e => e.scrollWidth <= e.clientWidth")
    title = marks.locator(".card:not(.uncited) .title")
    assert title.inner_text() == PATH and title.evaluate(
        "e => e.scrollHeight <= e.clientHeight + 1"
    )
    assert page.locator(".scroller").evaluate("e => e.scrollWidth <= e.clientWidth")
    assert page.evaluate(PROPERTIES) == []
