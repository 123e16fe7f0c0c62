import random
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest

from arklex_search.evidence.passages import passages
from arklex_search.language import terms as terms_module
from arklex_search.language.dates import is_about_now, parse_date
from arklex_search.language.detection import language_of
from arklex_search.language.sentences import sentence_spans, sentences
from arklex_search.language.terms import terms, words
from arklex_search.text.ranking import bm25
from arklex_search.text.tokens import clip, count_tokens
from arklex_search.text.urls import canonical_url

BITS = ["word", "Dr.", " ", " ", " ", "\n", "\n\n", ". ", "?", "3.5", "- ", "1. ", "```", "# ", "é"]
BITS += ["东京", "。", '"', "[2]", "\t", "\r\n", "😀", "x" * 90, "\u00a0", "'s", "1,000", "_"]


def noise(seed, bits=BITS):
    pick = random.Random(seed)
    return "".join(pick.choices(bits, k=pick.randrange(300)))


def squeezed(text):
    return "".join(text.split())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Pérez’s CAFÉ", ["perez", "cafe"]),
        ("The U.S. paid 1,000.50; don't", ["the", "us", "paid", "1000.50", "dont"]),
        ("东京地铁X200", ["东京", "京地", "地铁", "x200"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("１２ Straße", ["12", "strasse"]),
    ],
)
def test_words(text, expected):
    assert words(text) == expected


def test_the_quick_path_for_ascii_finds_the_same_words():
    for seed in range(100):
        text = noise(seed, [bit for bit in BITS if bit.isascii()])
        assert [*words(text), "e"] == words(text + " é")


def test_terms_drop_function_words_and_join_word_forms():
    assert terms("Who won the races?") == terms("winner racing") == ["win", "race"]


def test_the_stem_cache_is_bounded_and_safe_across_threads(monkeypatch):
    monkeypatch.setattr(terms_module, "_MOST_CACHED", 50)
    batches = [[f"{k}x{n}walk" for n in range(300)] for k in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(terms, ("ing ".join(b) + "ing" for b in batches))) == batches
    assert len(terms_module._stems) <= 50


@pytest.mark.parametrize(
    "expected",
    [
        ["Dr. Lee of the U.S. Navy paid 3.5 euros on Jan. 5.", "She left."],
        ["He moved to the U.S.", "The rest stayed."],
        ['"Why?" she asked.', "J. K. Rowling knew.[3]", "See No. 4."],
        ["1. Open example.org.", "Then wait."],
        ["票价是180日元。", "很便宜！"],
    ],
)
def test_sentences(expected):
    assert sentences(" ".join(expected)) == expected


def test_a_line_break_ends_a_sentence_and_chinese_needs_no_space():
    assert sentences("Fees\n你好。再见") == ["Fees", "你好。", "再见"]


def test_sentences_and_passages_lose_nothing_and_add_nothing():
    for seed in range(150):
        text = noise(seed)
        assert squeezed("".join(text[a:b] for a, b in sentence_spans(text))) == squeezed(text)
        parts = passages(text, size=10)
        assert squeezed("".join(parts)) == squeezed(text)
        assert all(part.strip() and part in text.replace("\r\n", "\n") for part in parts)


@pytest.mark.parametrize(
    "block",
    [
        "Fares:\n\n| Zone | Fare |\n|---|---|\n| One. | 180 |\n| Two. | 210 |",
        "You need:\n- A form. Sign it.\n  Use ink.\n\n- A photo.\n- The fee.",
        "Run this:\n```python\nx = a.b()\n\nprint(x)\n```",
    ],
)
def test_a_block_stays_whole_with_its_introduction(block):
    assert block in passages(f"Something else comes first. {block}\n\nAnd more follows.", size=3)


def test_each_part_of_a_long_table_has_the_header():
    header, rows = "| Zone | Fare |\n|---|---|\n", [f"| zone {n} | {n}0 |" for n in range(300)]
    parts = passages(header + "\n".join(rows))
    assert len(parts) > 1
    assert all(part.startswith(header) for part in parts)
    assert [row for part in parts for row in part.splitlines()[2:]] == rows


def test_chunks_that_a_search_service_joined_come_apart():
    assert passages("It costs [...] 14 days") == ["It costs", "14 days"]


def test_bm25_prefers_rare_terms_and_obeys_weights():
    documents = [["race", "rain"], ["race", "sun"], ["race", "sun"], []]
    rain, sun, _, empty = bm25(["rain", "sun"], documents)
    assert rain > sun > empty == 0
    rain, sun, *_ = bm25({"rain": 0.1, "sun": 1}, documents)
    assert sun > rain
    assert bm25(["rain"], []) == []


def test_clip_returns_a_start_that_fits():
    for seed in range(200):
        text, limit = noise(seed), seed % 60
        clipped = clip(text, limit)
        assert text.startswith(clipped)
        assert count_tokens(clipped) <= limit
        assert (clipped == text) == (count_tokens(text) <= limit)
    assert clip("alpha beta gamma delta", 3) == "alpha beta"
    assert count_tokens("东京" * 50) >= 100


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("Who won the race?", "en"),
        ("¿Cuánto cuesta el metro de Tokio?", "es"),
        ("Quel est le prix du billet ?", "fr"),
        ("Wie viel kostet das Ticket?", "de"),
        ("iPhone 17 多少钱？", "zh"),
        ("東京の地下鉄はいくらですか", "ja"),
        ("Сколько стоит билет?", "ru"),
        ("What is the meaning of 你好 in a letter?", "en"),
        ("Formula 1", None),
        ("", None),
    ],
)
def test_language(text, code):
    assert language_of(text) == code


@pytest.mark.parametrize(
    "text",
    [
        "2026-12-17T13:00:00.000Z",
        "Thu, 17 Dec 2026 13:00:00 GMT",
        "Dec. 17, 2026",
        "17th December 2026",
        "17/12/2026",
        "12/17/2026",
        "2026年12月17日",
        "2 weeks ago",
    ],
)
def test_dates(text):
    assert parse_date(text, date(2026, 12, 31)) == date(2026, 12, 17)


@pytest.mark.parametrize("text", ["", "2024", "03/04/2026", "2026-02-30", "9999 years ago", "soon"])
def test_an_unknown_date_stays_unknown(text):
    assert parse_date(text, date(2026, 12, 31)) is None


def test_questions_about_now():
    assert all(map(is_about_now, ["Latest rates", "Who won last night?", "今天的天气", "noticias"]))
    assert not any(map(is_about_now, ["Do you know why snow is white?", "Who won in 1998?"]))


def test_copies_of_a_page_share_a_key_and_other_pages_do_not():
    copies = ["https://a.org/p?x=1&y=2", "http://WWW.a.org/p/?y=2&utm_source=z&x=1#top"]
    others = ["https://a.org/p?x=2&y=2", "https://a.org/P", "https://a.org/p", "https://a.org/p#/b"]
    others += ["notes.md#one", "notes.md#two", "http://[broken"]
    assert len({canonical_url(url) for url in copies}) == 1
    assert len({canonical_url(url) for url in copies + others}) == len(others) + 1
