"""The sentence checker."""

from datetime import date

import pytest

from arklex_search.checking.support import check_claim
from arklex_search.core.types import Source
from arklex_search.language.facts import FIGURES, read
from arklex_search.language.statements import stated_part

TODAY = date(2027, 1, 2)
LAPTOP = (
    "The X200 battery lasts 18 hours. A full charge takes 2 hours. It weighs 1,000 grams and "
    "costs $1,299. The case is not waterproof. Five colours are available. Sales increased in "
    "Europe, where 1,234,567 units were sold. Returns are accepted within 30 days of delivery."
)
RACE = (
    "Charles Leclerc won the United States Grand Prix on Sunday. Carlos Sainz finished second, "
    "ahead of Max Verstappen. Leclerc beat Sainz by 8.5 seconds. The circuit opened in 2012 and "
    "was resurfaced in 2022. The next race starts on October 27 at 2 pm."
)


def page(n, text, **details):
    return Source(n=n, url=f"https://site{n}.example/page", passages=[text], **details)


SOURCES = [page(1, LAPTOP, title="Nimbus X200"), page(2, RACE, published=date(2024, 10, 21))]


def check(sentence, sources=SOURCES, **settings):
    return check_claim(sentence, sources, today=TODAY, **settings)


@pytest.mark.parametrize(
    ("text", "figures"),
    [
        ("1,000 or 1000 or 1 000", ["1000"] * 3),
        ("five, twenty-five, two hundred, one hour", ["5", "25", "200", "1 hour"]),
        ("1.000,5 and 1,000.5 and 2,5", ["1000.5", "1000.5", "2.5"]),
        ("$2.5m, 2.5 million dollars, 3k", ["2500000 $", "2500000 $", "3000"]),
        ("１８時間、3万円、十八小时", ["18 hour", "30000 ¥", "18 hour"]),
        ("5% or 5 per cent or 5 percent", ["5 %"] * 3),
        ("-5 degrees, pages 3-5", ["-5 °", "3", "5"]),
        ("2:30 p.m., 14:30", ["14:30", "14:30"]),
        ("2024-10-20", ["2024", "month 10", "20 month 10"]),
        ("2024年10月20日", ["2024", "month 10", "20 month 10"]),
        ("20 de octubre", ["20 month 10", "month 10"]),
        ("10/20/2024", ["2024", "month 10", "20 month 10"]),
        ("you may march on the 2018-19 X200", ["2018", "2019"]),
    ],
)
def test_figures_are_read_with_their_units(text, figures):
    found = [f"{token.key} {token.unit}".strip() for token in read(text) if token.kind in FIGURES]
    assert found == figures


@pytest.mark.parametrize(
    ("sentence", "sources"),
    [
        ("It lasts 18 hours.", [1]),
        ("You get eighteen hours of battery life.", [1]),
        ("The Nimbus X200 weighs 1000 g.", [1]),
        ("There are 5 colours.", [1]),
        ("The price is 1299 dollars.", [1]),
        ("No, the case isn't waterproof.", [1]),
        ("About 1.2 million units were sold in Europe.", [1]),
        ("You can return it within 30 days.", [1]),
        ("30 days.", [1]),
        ("Charles Leclerc.", [2]),
        ("The US Grand Prix was won by Charles Leclerc.", [2]),
        ("Leclerc won the United States Grand Prix on October 20, 2024.", [2]),
        ("Sainz came 2nd.", [2]),
        ("**Battery life:** 18 hours", [1]),
        ("The next race starts at 14:00 on 27 October.", [2]),
        ("The X200 lasts 18 hours, and the circuit opened in 2012.", [1, 2]),
    ],
)
def test_a_faithful_sentence_is_supported_with_a_verbatim_quote(sentence, sources):
    support = check(sentence)
    assert (support.verdict, support.sources) == ("supported", sources)
    assert support.quote in LAPTOP or support.quote in RACE


@pytest.mark.parametrize("cited", [[], [1], [2], [1, 2]])
@pytest.mark.parametrize(
    "sentence",
    [
        "It lasts 24 hours.",
        "It lasts 18 days.",
        "The battery lasts 2 hours.",
        "A full charge takes 18 hours.",
        "It costs €1,299.",
        "Six colours are available.",
        "14 days.",
        "The case is waterproof.",
        "Returns are not accepted within 30 days of delivery.",
        "Sales fell in Europe.",
        "Leclerc lost the United States Grand Prix.",
        "Five colours are unavailable.",
        "Returns are accepted within 30 business weeks.",
        "The X200 is made of titanium.",
        "The Y300 battery lasts 18 hours.",
        "Lando Norris.",
        "Norris won the United States Grand Prix.",
        "Max Verstappen won the United States Grand Prix.",
        "Charles Sainz won the United States Grand Prix.",
        "Sainz beat Leclerc by 8.5 seconds.",
        "The circuit opened in 2022.",
        "The circuit opened in 2027.",
        "Leclerc won the United States Grand Prix on October 13.",
        "Leclerc won the United States Grand Prix on Friday.",
        "The next race starts on November 27.",
        "Cheetahs hunt gazelles by daylight.",
    ],
)
def test_a_changed_fact_is_unsupported(sentence, cited):
    support = check(sentence, cited=cited)
    assert (support.verdict, support.sources, support.quote) == ("unsupported", [], None)


@pytest.mark.parametrize(
    "sentence",
    ["The X200 battery lasts 18 hours and is removable.", "The X200 battery is removable."],
)
def test_an_added_part_is_not_supported(sentence):
    assert check(sentence, cited=[1]).verdict != "supported"


def test_the_number_in_a_name_is_no_rival_to_a_date():
    text = "After Austin, the next race is the Mexico City Grand Prix on 27 October."
    page = Source(n=1, url="https://example.org", title="Formula 1 calendar", passages=[text])
    said = "The next Formula 1 race will be the Mexico City Grand Prix on October 27th."
    assert check_claim(said, [page]).verdict == "supported"
    assert check_claim(said.replace("Formula 1", "Formula 2"), [page]).verdict != "supported"


def test_the_question_backs_nothing():
    assert check("It lasts 24 hours.", question="Does it last 24 hours?").verdict == "unsupported"
    assert check("Norris won the race.", question="Did Norris win?").verdict == "unsupported"
    assert check("The X200 is rugged.", question="Is the X200 rugged?").verdict == "unsupported"


def test_the_questions_name_for_the_topic_is_neither_backed_nor_called_invented():
    question = "What is the latest result of Formula 1?"
    for topic in ("Formula 1", "F1"):
        sentence = f"Charles Leclerc won the latest {topic} race, the United States Grand Prix."
        assert check(sentence, question=question).verdict == "unchecked"


def test_the_score_falls_with_each_fault():
    sentences = [
        "The X200 battery lasts 18 hours.",
        "The X200 battery keeps going for 18 hours.",
        "The X200 battery keeps going for 24 hours.",
        "Cheetahs hunt gazelles.",
    ]
    scores = [check(sentence).score for sentence in sentences]
    assert 1 >= scores[0] > scores[1] > scores[2] > scores[3] >= 0


def test_a_figure_of_another_product_is_not_borrowed():
    sources = [page(1, "The X200 lasts 18 hours."), page(2, "The Y300 lasts 24 hours.")]
    for cited in ([1], [2], [1, 2]):
        assert check("The X200 lasts 24 hours.", sources, cited=cited).verdict == "unsupported"
    both = check("The X200 lasts 18 hours, while the Y300 lasts 24 hours.", sources, cited=[1])
    assert (both.verdict, both.sources) == ("supported", [1, 2])
    crossed = check("The X200 lasts 24 hours, while the Y300 lasts 18 hours.", sources)
    assert crossed.verdict == "unsupported"


def test_sources_that_disagree_are_cited_with_their_dates():
    sources = [
        page(1, "The passport renewal fee is $130.", published=date(2024, 3, 5)),
        page(2, "Renewing a passport costs $165.", published=date(2026, 12, 17)),
    ]
    sentence = (
        "The sources disagree: a page from March 2024 says the fee is $130, "
        "while one from December 17, 2026 says $165."
    )
    support = check(sentence, sources, cited=[1, 2])
    assert (support.verdict, support.sources) == ("supported", [1, 2])
    for cited in ([], [1], [2]):
        today = check("As of January 2, 2027, the renewal fee is $165.", sources, cited=cited)
        assert (today.verdict, today.sources) == ("supported", [2])


def test_a_cited_source_that_adds_nothing_is_left_out():
    assert check("It lasts 18 hours.", cited=[1, 2]).sources == [1]
    agreeing = [*SOURCES, page(3, "Its battery lasts 18 hours in our test.")]
    assert check("It lasts 18 hours.", agreeing, cited=[1, 2, 3]).sources == [1, 3]


@pytest.mark.parametrize(
    ("question", "right", "wrong"),
    [
        (
            "¿Cuánto cuesta el metro de Tokio?",
            "El billete del metro de Tokio cuesta 180 yenes, y el pase 1.500 yenes.",
            "El billete del metro de Tokio cuesta 250 yenes.",
        ),
        ("¿Cuánto cuesta el metro de Tokio?", "Cuesta 1.500 yenes.", "Cuesta 180 euros."),
        ("东京地铁票多少钱？", "东京地铁票价为１８０日元。", "东京地铁票价为两百日元。"),
        ("Was kostet die Metro?", "Eine Fahrkarte kostet ab März 180 Yen.", "Ab Juni 180 Yen."),
    ],
)
def test_a_translation_has_its_figures_checked_and_no_more(question, right, wrong):
    fares = "From March a ticket on the Tokyo Metro costs 180 yen. The pass is 1,500 yen."
    sources = [page(1, fares), page(2, RACE)]
    for cited in ([1], [2], []):
        support = check(right, sources, cited=cited, question=question)
        assert (support.verdict, support.sources, support.quote) == ("unchecked", [1], None)
        assert check(wrong, sources, cited=cited, question=question).verdict == "unsupported"


def test_a_source_in_another_language_does_not_excuse_an_invention():
    sources = [*SOURCES, page(3, "El metro de la ciudad es uno de los más grandes del mundo.")]
    assert check("Cheetahs hunt in the daylight.", sources, cited=[1]).verdict == "unsupported"


def test_chinese_is_checked_against_chinese():
    sources = [page(1, "东京地铁的起步票价是180日元。末班车在午夜发车。儿童不需要买票。")]
    assert check("东京地铁起步票价为180日元。", sources).verdict == "supported"
    assert check("东京地铁起步票价为200日元。", sources).verdict == "unsupported"
    assert check("儿童需要买票。", sources).verdict == "unsupported"
    assert check("熊猫喜欢吃竹子。", sources).verdict == "unsupported"


def test_a_quote_is_short_even_from_an_endless_sentence():
    text = "filler words go on, " * 300 + "the X200 battery lasts 18 hours, " + "and on " * 300
    support = check("The X200 battery lasts 18 hours.", [page(1, text)])
    assert "lasts 18 hours" in support.quote
    assert support.quote in text
    assert len(support.quote) <= 400


@pytest.mark.parametrize(
    "sentence",
    [
        "Which model do you mean?",
        "Hello!",
        "Yes.",
        "Great question!",
        "Let me know if you need anything else.",
        "If you have more questions, feel free to ask.",
        "I hope this helps!",
        "## Battery life",
        "Here are the main points:",
        "The sources don't say when it ships.",
        "Unfortunately, the provided sources do not mention the price.",
        "The price is not mentioned in the sources.",
        "I'm sorry, but I couldn't find that.",
        "The sources disagree.",
        "Lo siento, no encontré esa información.",
        "抱歉，资料中没有提到价格。",
    ],
)
def test_talk_states_nothing(sentence):
    assert stated_part(sentence) == ""


def test_the_statement_is_picked_out_of_the_talk():
    assert stated_part("The sources don't say why, but it costs $5.") == "it costs $5."
    assert stated_part("It costs $5, but I couldn't find the weight.") == "It costs $5"
    assert stated_part("It lasts 18 hours, not 24.") == "It lasts 18 hours"
    assert stated_part("It lasts 24 hours in these modes:") == "It lasts 24 hours in these modes:"
