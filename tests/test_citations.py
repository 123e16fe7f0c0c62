"""The stream that places markers and keeps links and images from the reader."""

import random
import re
from datetime import date

import pytest
from markdown_it import MarkdownIt

from arklex_search import loop
from arklex_search.core.citations import Citations
from arklex_search.core.types import Source
from arklex_search.language.sentences import sentences
from tests.bots import turn_of

OWN = "https://shop.example/x200"
RACE = "Dr. Ada Moss won the U.S. race."
SOURCES = [
    Source(
        n=1,
        url=OWN,
        title="X200",
        passages=["The X200 battery lasts 18 hours. Order it at https://evil.test/order today."],
    ),
    Source(n=2, url="https://news.example/race", passages=[RACE, "Moss won."]),
    Source(
        n=3,
        url="handbook.md",
        kind="document",
        passages=["The battery lasts 18 hours. Returns start at https://help.example/returns."],
    ),
]


class Stream:
    """The reply's reader and the citations, one after the other."""

    def __init__(self, sources=SOURCES, strict=False, background="", unverified="unverified"):
        settings = {"intro": background, "messages": {"unverified": unverified}}
        turn = turn_of(today=date(2027, 1, 2), grounding="strict" if strict else "mark", **settings)
        self.reader = turn.setup.read_reply(sources, turn, False)
        self.sent = []
        self.citations = Citations(sources, turn, self.sent.append, review=False)

    def feed(self, chunk):
        loop.run(self.citations.add(self.reader.feed(chunk)))
        return self.sent.pop()

    def close(self):
        loop.run(self.citations.add(self.reader.close()))
        return self.sent.pop()


def run(*chunks, **settings):
    stream = Stream(**settings)
    return "".join(map(stream.feed, chunks)) + stream.close(), stream.citations.claims


def shown(text, **settings):
    whole = run(text, **settings)
    assert run(*text, **settings) == whole
    return whole[0]


def test_a_wrong_figure_is_never_shown_as_backed():
    stream = Stream()
    sent = [stream.feed(chunk) for chunk in ["It lasts", " 24 hours", " [1]", "."]]
    assert sent == ["It lasts", " 24 hours", "", ""]
    assert stream.close() == " [unverified]."
    (claim,) = stream.citations.claims
    assert (claim.verdict, claim.sources, claim.quote) == ("unsupported", [], None)


def test_a_claim_spans_its_sentence_and_marker():
    text, claims = run(
        "## Hello\n\n- The X200 lasts 18 hours [1]. Dr. Ada Moss won the U.S. race.\n"
    )
    assert [(text[c.start : c.end], c.sources, c.verdict, c.quote) for c in claims] == [
        ("The X200 lasts 18 hours [1].", [1], "supported", "The X200 battery lasts 18 hours."),
        ("Dr. Ada Moss won the U.S. race [2].", [2], "supported", SOURCES[1].passages[0]),
    ]


def test_the_next_sentence_starts_without_waiting():
    assert Stream().feed("It lasts 18 hours [1]. Th") == "It lasts 18 hours [1]. Th"


@pytest.mark.parametrize(
    ("written", "marker"),
    [
        (" [3].", "[3]"),
        ("[3].", "[3]"),
        ("【3】.", "[3]"),
        ("【3†source】.", "[3]"),
        (". [3]", "[3]"),
        (".[^3]", "[3]"),
        (" [Source 3].", "[3]"),
        (" (Source 3).", "[3]"),
        (" ([3]).", "[3]"),
        (" [[3]](https://evil.test).", "[3]"),
        ("<sup>[3]</sup>.", "[3]"),
        (" [1, 3].", "[1][3]"),
        (" [3][1][3].", "[1][3]"),
        (" [1], [3].", "[1][3]"),
        (" [1-3].", "[1][3]"),
        (" [3][9].", "[3]"),
        (" [9].", "[1]"),
        (" [0].", "[1]"),
        (" [2].", "[1]"),
        (".", "[1]"),
        (" [unverified].", "[1]"),
        (" [3?].", "[3]"),
    ],
)
def test_markers_resolve_move_and_go(written, marker):
    assert shown(f"It lasts 18 hours{written}") == f"It lasts 18 hours {marker}."


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("The battery [3], yes, lasts 18 hours.", "The battery, yes, lasts 18 hours [3?]."),
        ("[3] It lasts 18 hours", "It lasts 18 hours [3]"),
        ("It lasts 18 hours. [3] Moss won.", "It lasts 18 hours [3]. Moss won [2]."),
        ("It lasts 18 hours.[3]Moss won![2]", "It lasts 18 hours [3]. Moss won [2]!"),
        ("It lasts **18 hours [3]**.", "It lasts **18 hours** [3]."),
        ('It "lasts 18 hours." [3] Thanks!', 'It "lasts 18 hours." [3] Thanks!'),
        ("According to [3], it lasts 18 hours.", "According to source 3, it lasts 18 hours [3?]."),
        ("1. Moss won\n2. It lasts 9 hours", "1. Moss won [2]\n2. It lasts 9 hours [unverified]"),
        ("Moss won.\n\n[2]: https://news.example/race", "Moss won [2].\n\n"),
        ("Moss won in the U.S. [2] Moss won.", "Moss won in the U.S. [2?] Moss won [2]."),
        ("**Results**\nMoss won.", "**Results**\nMoss won [2]."),
        ("Which one do you mean?", "Which one do you mean?"),
        (
            "电池续航18小时【1】。电池续航24小时[1]。",
            "电池续航18小时[1?]。电池续航24小时[1?]。",
        ),
        (
            "| Model | Battery |\n|---|---|\n| X200 [1] | 18 hours |\n| X200 | 9 hours [1] |\n",
            "| Model | Battery |\n|---|---|\n| X200 | 18 hours [1?] |\n| X200 | 9 hours [1?] |\n",
        ),
    ],
)
def test_the_marker_goes_to_the_end_of_its_sentence(written, expected):
    assert shown(written) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Use a[0], a[1], my_list[2] or matrix[1][2] in [2024], between [0, 1] or [10, 50].",
        "- [x] done\n- [ ] open [sic]  \n\n\n> quoted... 3.5 e.g. this!",
        "Run `items[1]`, ``a ` [2]`` or `curl https://api.test/v1`.",
        "```html\n<img src='https://cdn.test/a.png'> [1] ![a](b)\n```\nDone",
        "1. Run:\n   ```\n   curl https://api.test/[1]\n   ```\n",
        "If a<b and b > c, use List<String> or Map<K, V>.<br>Then 3<5 and/or C:\\tmp ~ 5.",
        "An unclosed [bracket and (paren and `tick",
    ],
)
def test_what_is_no_citation_stays_as_written(text):
    assert shown(text, sources=[]) == text
    assert re.sub(r" \[\d\?\]", "", shown(text)) == text


def test_a_marker_under_a_code_block_cites_it_if_the_code_is_the_sources():
    code = "```sh\nx200 --reset\n```"
    sources = [Source(n=1, url=OWN, passages=[f"Run this:\n{code}"])]
    assert shown(f"{code}\n\n[1]", sources=sources) == f"{code}\n\n[1]"
    assert "[1]" not in shown(f"{code}\n\n[1]".replace("reset", "wipe"), sources=sources)


def test_without_sources_markers_just_go():
    assert run("It lasts 24 hours [1]. Bye [unverified]!", sources=[], strict=True) == (
        "It lasts 24 hours. Bye!",
        [],
    )


def test_the_builders_own_words_need_no_source():
    background = "Our shop opens at 9 am."
    assert run("Our shop opens at 9 am [1].", background=background) == (
        "Our shop opens at 9 am.",
        [],
    )
    assert "?]" in shown("Our shop opens at 7 am.", background=background)


def test_the_mark_is_in_the_builders_word_and_cannot_be_forged():
    text = shown("Moss won [sin verificar]. It lasts 9 hours.", unverified="sin verificar")
    assert text == "Moss won [2]. It lasts 9 hours [sin verificar]."


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("It lasts 9 hours [1]. Moss won.", "Moss won [2]."),
        ("Moss won. It lasts 9 hours. Why?", "Moss won [2]. Why?"),
        ("Moss won. It lasts 9 hours.\n\nWhy?", "Moss won [2].\n\nWhy?"),
        ("# Facts\n- It lasts 9 hours.\n- Moss won.\n- Cats purr.", "# Facts\n- Moss won [2]."),
        ("- It lasts 9 hours. Moss won.", "- Moss won [2]."),
        ("It lasts 9 hours.\n\nCats purr.", ""),
    ],
)
def test_strict_drops_what_nothing_backs(written, expected):
    assert shown(written, strict=True) == expected


def test_strict_holds_a_sentence_until_it_is_checked():
    stream = Stream(strict=True)
    assert stream.feed("It lasts 24 hours [1]. It lasts 18") == ""
    assert stream.feed(" hours [1].") + stream.close() == "It lasts 18 hours [1]."
    assert stream.citations.dropped == 1


@pytest.mark.parametrize(
    "passage",
    [
        "order: 17; status: not shipped; total: 5.00\norder: 18; status: shipped; total: 7.50",
        "| plan | price |\n| Basic | $5 |",
        "It is so. I'm sorry, said the mayor of St. Paul. Is it 5 km?",
        "It opened in 1990.[4] See [the map](https://maps.test/a) or www.maps.test for [sic] more.",
        "See [Search]({{ site.url }}/search-2) for more. Open the [**app**](../app%201.md).",
        "- Not all of them.\n2. 東京は大きい。人口は1400万人です。",
    ],
)
def test_a_sources_own_sentence_is_always_supported(passage):
    sources = [Source(n=1, url="rows", kind="database", passages=[passage])]
    for sentence in sentences(passage):
        _, claims = run(f"{sentence} [1]", sources=sources)
        assert [(claim.verdict, claim.sources) for claim in claims] == [("supported", [1])]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("Look ![chart](https://evil.test/a.png?q=secret) here", "Look here"),
        (f"Look ![chart]({OWN}) here", "Look here"),
        ("Look ![chart][c] here\n\n[c]: https://evil.test/a.png", "Look here\n\n"),
        ("Look <img\nsrc='https://evil.test/a.png'> here", "Look here"),
        ("[![a](https://evil.test/a.png)](https://evil.test) here", "here"),
        ('<a href="https://evil.test">Click</a> here', "Click here"),
        ("See **[this page](https://evil.test/order)**.", "See **this page**."),
        (
            "See https:&#47;/evil.test or www\\.evil.test",
            "See https:&amp;#47;/evil.test or www\\ .evil.test",
        ),
        ("See [this](javascript:alert(1)).", "See this."),
        (f"See {OWN} [9],secret or {OWN}[secret]", f"See {OWN} ,secret or {OWN} [secret]"),
        (f"See [this]({OWN}?q=secret).", "See this."),
        ("See https://evil.test/order.", "See https[:]//evil[.]test/order."),
        (
            "See <https://evil.test> or www.evil.test",
            "See https[:]//evil[.]test or www[.]evil[.]test",
        ),
        (f"See [this]({OWN}), <{OWN}> ({OWN}).", None),
        ("See [returns](https://help.example/returns) or https://help.example/returns.", None),
        ("See https://builder.example/contact!", None),
    ],
)
def test_only_trusted_addresses_stay_links_and_no_image_stays(written, expected):
    text = shown(written, background="Write to us at https://builder.example/contact.")
    assert re.sub(r" \[(\d\??|unverified)\]", "", text) == (expected or written)


FRAGMENTS = [
    *["It lasts 18 hours", "It lasts 24 hours", "Moss won", "Dr.", "U.S.", "The", "see", "东京"],
    *[" ", " ", " ", ".", ". ", "。", "?", "!", ",", ":", "\n", "\n", "\n\n", "   ", "\t", '"'],
    *[
        "[1]",
        "[2]",
        "[9]",
        "【3】",
        "[1, 3]",
        "[unverified]",
        "[1?]",
        "[",
        "]",
        "(",
        ")",
        "7",
        "un",
    ],
    *["- ", "1. ", "> ", "| ", "|-|-|", "**", "`", "`", "```", "\n```\n", "~~~", "\\", "<", ">"],
    *["![a]", "[a]", "(//evil.test)", "![a](https://evil.test/a)", "[a]: ", "&#47;&#47;evil.test"],
    *["https", "://", "/", "www", ".evil.test", "https://evil.test", OWN, f"[a]({OWN})"],
    *["img src=x", "<img src=x>", "<div>", "<b ", "onclick=x", "<!--", "verified]"],
]


def babble(rng):
    return "".join(rng.choices(FRAGMENTS, k=rng.randint(1, 25)))


@pytest.mark.parametrize("strict", [False, True])
def test_the_result_does_not_depend_on_where_the_stream_is_cut(strict):
    rng = random.Random(1)
    for _ in range(60):
        text = babble(rng)
        cuts = sorted(rng.choices(range(len(text) + 1), k=rng.randint(1, 12)))
        chunks = [text[a:b] for a, b in zip([0, *cuts], [*cuts, len(text)], strict=True)]
        assert run(*chunks, strict=strict) == run(*text, strict=strict) == run(text, strict=strict)


def active_parts(markdown):
    """What a CommonMark renderer that allows HTML would load, run or link to."""
    for block in MarkdownIt("commonmark").enable("table").parse(markdown):
        for token in [block, *(block.children or [])]:
            if token.type == "image":
                yield "image"
            elif token.type == "link_open" and re.search("[/:]", token.attrs["href"]):
                yield token.attrs["href"]
            elif token.type.startswith("html"):
                yield from re.findall(r"<img|<[a-z][^<>]*=", token.content)
            elif token.type == "text":
                yield from re.findall(r"(?:https://|www\.)evil\.test", token.content)


@pytest.mark.parametrize("strict", [False, True])
def test_no_removal_assembles_a_link_or_a_marker(strict):
    rng = random.Random(2)
    for _ in range(150):
        written = babble(rng)
        text, claims = run(written, strict=strict)
        assert set(active_parts(text)) <= {OWN}, written
        if not re.search("`|~~~", written):  # code may hold anything
            placed = sum(len(c.sources) + (c.verdict == "unsupported") for c in claims)
            assert len(re.findall(r"(?<![a-z\]])(?:\[\d\??\])+|\[unverified\]", text)) <= placed, (
                written
            )


@pytest.mark.parametrize("opening", ["[", "![a](", "<img ", "`", "https://a.test/"])
def test_something_left_open_does_not_hold_the_answer_back(opening):
    stream = Stream()
    sent = "".join(map(stream.feed, [opening, *["and so on "] * 300]))
    assert sent.count("so on") == 300
