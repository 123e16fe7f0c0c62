import random

import pytest

from arklex_search.evidence.selection import select_evidence
from arklex_search.language.boilerplate import clean
from arklex_search.text.tokens import count_tokens
from tests.evidence.pages import POLICY, TODAY, filler, page


def select(query, sources, max_tokens=2000, message=None):
    message = message or query
    return select_evidence(query, sources, message=message, today=TODAY, max_tokens=max_tokens)


def shown(evidence):
    return "\n".join(text for source in evidence for text in source.passages)


def cost(evidence):
    return sum(count_tokens(text) for s in evidence for text in (s.title, *s.passages))


def titles(evidence):
    return [source.title for source in evidence]


def test_the_fresh_page_leads_a_question_about_now_and_dates_are_kept():
    sources = [
        page("Central bank decision", "The central bank decision was to hold at 5%.", 800),
        page("About the central bank", "Each central bank decision is published online."),
        page("Rates cut", "The central bank cut its rate to 3%, a decision long expected.", 16),
        page("Bank holiday traffic", "Roads were busy.", 0),
    ]
    evidence = select("latest central bank decision", sources)
    assert evidence[0].title == "Rates cut"
    assert [source.n for source in evidence] == list(range(1, len(evidence) + 1))
    dates = {source.title: source.published for source in evidence}
    assert all(dates[source.title] == source.published for source in sources[:3])


def test_freshness_is_a_preference_and_not_a_filter():
    official = page("Passport fees", "The passport renewal fee is $130.")
    old = page("Travel blog", "The passport renewal fee is $110.", 2000)
    news = page("Airport queues", "Queues at passport control grew.", 1)
    evidence = select("current passport renewal fee", [news, old, official])
    assert titles(evidence)[:2] == ["Passport fees", "Travel blog"]


def test_copies_of_a_page_become_one_source_with_the_text_of_both():
    first = page("Tides", "High tide is at noon.", url="https://a.org/t")
    copy = page("Tides", "Low tide is at six.", 3, url="https://a.org/t?utm_source=x")
    evidence = select("tide times", [first, page("Moon", "The moon pulls the tide."), copy])
    assert [source.url for source in evidence].count(first.url) == 1 == len(evidence) - 1
    assert evidence[0].passages == first.passages + copy.passages
    assert evidence[0].published == copy.published
    assert first.passages == ["High tide is at noon."]


def test_a_reprint_goes_but_a_report_that_differs_in_one_figure_stays():
    report = "The harbour bridge toll rises to {} euros in March, the city council said on Monday."
    sources = [page(title, report.format(n)) for title, n in [("A", 4), ("B", 4), ("C", 5)]]
    assert titles(select("bridge toll", sources)) == ["A", "C"]


def test_an_answer_at_the_end_of_a_huge_page_is_found():
    answer = "The lighthouse was built in 1874."
    text = f"{filler(200) * 140} {answer} {filler(5)}"
    assert len(text) > 2_000_000
    evidence = select("When was the lighthouse built?", [page("Coast", text)])
    assert answer in shown(evidence)
    assert cost(evidence) < 900


def test_the_budget_follows_the_question():
    sources = [page(f"Kettle {n}", filler(20, n, "kettle")) for n in range(5)]
    fact = select("Who makes the kettle?", sources)
    assert len(fact) > 1
    assert cost(fact) < 520 < 700 < cost(select("How do I descale a kettle?", sources))
    one_relevant = [page("Kettles", "Brix makes the kettle.")]
    one_relevant += [page(f"Field {n}", filler(20, n)) for n in range(4)]
    assert cost(select("Who makes the kettle?", one_relevant)) < 150


def test_the_cap_holds_and_passages_stay_verbatim_and_in_order():
    for seed in range(60):
        pick = random.Random(seed)
        texts = [
            filler(30, seed),
            "东京地铁票价" * 300,
            "x" * 4000,
            "1 2 3 " * 400,
            POLICY,
            "😀a" * 900,
        ]
        kinds = ["web", "document", "database"]
        sources = [
            page(pick.choice(texts), pick.choice(texts), kind=pick.choice(kinds), url=f"u{n}")
            for n in range(pick.randint(1, 8))
        ]
        limit = pick.choice([100, 150, 400, 2000])
        query = pick.choice(["meadow", "Can I return shoes?", "地铁\nshoes", "?"])
        evidence = select(query, sources, limit)
        assert evidence
        assert cost(evidence) <= limit
        for source in evidence:
            (rest,) = next(s.passages for s in sources if s.url == source.url)
            for passage in source.passages:
                assert passage.strip()
                rest = rest[rest.index(passage) + len(passage) :]


def test_a_thousand_sources_fit_too():
    sources = [page(f"Field {n}", filler(1, n)) for n in range(1000)]
    evidence = select("lighthouse", [*sources, page("Coast", "A lighthouse stands here.")], 300)
    assert evidence[0].title == "Coast"
    assert cost(evidence) <= 300


def test_empty_sources_give_no_evidence():
    assert select("tides", []) == select("tides", [page("Tides", " "), page("Sea", [])]) == []


@pytest.mark.parametrize("query", ["¿Cuánto cuesta el billete?", "东京地铁多少钱？"])
def test_with_no_word_in_common_provider_order_decides(query):
    sources = [page(f"Page {n}", f"Lead {n}. {filler(20, n)}") for n in range(4)]
    evidence = select(query, sources)
    assert titles(evidence) == titles(sources)
    assert all(source.passages[0].startswith("Lead") for source in evidence)


def test_chinese_is_ranked_without_spaces():
    text = "".join(f"第{n}天公园里开满了花，游客很多。" for n in range(200))
    evidence = select(
        "东京地铁票价是多少？", [page("旅行", f"{text}东京地铁票价为180日元。{text}")]
    )
    assert "东京地铁票价为180日元。" in shown(evidence)


@pytest.mark.parametrize("kind", ["web", "document"])
def test_a_policy_comes_back_whole(kind):
    rivals = [page(f"Shop {n}", filler(20, n, "shoes"), kind=kind) for n in range(4)]
    evidence = select("Can I return shoes?", [page("Returns", POLICY, kind=kind), *rivals])
    assert evidence[0].passages == [POLICY]


def test_sections_are_taken_whole_in_the_retrievers_order_while_there_is_room():
    sections = [
        page("Guide", filler(20, n, "kettle" if n > 2 else "pot"), None, "document", f"g.md#{n}")
        for n in range(8)
    ]
    evidence = select("kettle", sections)
    assert [source.url for source in evidence[:5]] == [source.url for source in sections[:5]]
    assert evidence[0].passages == sections[0].passages
    assert evidence[1].passages == sections[1].passages
    assert cost(evidence) <= 2000


def test_rows_are_never_taken_for_repeats_or_notices():
    rows = ["item: all cookies [2]; status: shipped"] * 3 + [f"item: {n}" for n in range(40)]
    assert select("Where is it?", [page("Orders", rows, kind="database")])[0].passages == rows


def test_footnotes_link_targets_and_notices_leave_web_text():
    text = (
        "We use cookies on this site. The [tower](https://a.org/t_(x)) is 330 m tall.[3][4] "
        "[![logo](l.png)](/home)It opened[5] in 1889 [6]."
    )
    (source,) = select("tower height", [page("Tower", text)])
    assert source.passages == ["The tower is 330 m tall. It opened in 1889."]


@pytest.mark.parametrize(
    "text",
    [
        "Read sys.argv[1] or `row[2]`, then set sizes = [1, 2] and parts[3] = x.",
        "```\nprint(items[1], f[2](x))\n```",
        "Browsers accept cookies by default.",
    ],
)
def test_cleaning_leaves_code_and_the_subject_of_the_question(text):
    assert clean(text, "python cookies") == text
