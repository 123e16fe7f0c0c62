"""What code alone says of a sentence."""

import random

import pytest

from arklex_search import Source, check_claim

REFUNDS = "Refunds are given within 30 days of purchase."
RACE = "Ingrid Holm won the regatta. Brekke finished second."
ORDERS = ["order: BW-1003; status: unpaid; total: 12.50", "order: BW-1002; status: shipped"]


def verdict(sentence, *passages, kind="web"):
    source = Source(n=1, url="https://example.org", kind=kind, passages=list(passages))
    return check_claim(sentence, [source], cited=[1]).verdict


@pytest.mark.parametrize(
    ("sentence", "passage"),
    [
        ("Refunds are given within **30 days** of purchase.", REFUNDS),
        ("However, refunds are given within 30 days of the purchase.", REFUNDS),
        ("It has three ports.", "The hub has 3 ports."),
        ("The tower is 1,200 m high.", "The tower is 1200 m high, and it was built in 1990."),
        ("Der Turm ist 300 Meter hoch.", "Der Turm ist 300 Meter hoch. Er steht in Paris."),
    ],
)
def test_a_near_copy_is_confirmed(sentence, passage):
    assert verdict(sentence, passage) == "supported"


@pytest.mark.parametrize(
    ("sentence", "passage"),
    [
        ("Refunds are given within 30 days of delivery.", REFUNDS),
        ("I have refunded your purchase.", REFUNDS),
        ("Brekke was later disqualified.", RACE),
        ("Brekke finished second after his boat capsized.", RACE),
        ("Brekke won the regatta.", RACE),
        ("Holm beat Brekke.", "Brekke beat Holm."),
        ("Dogs are allowed.", "Dogs are not allowed."),
        ("Dogs are allowed.", "Are dogs allowed?"),
        ("Shipping is free.", "Shipping is free if you spend $50."),
        ("Items are final.", "Sale items are final."),
        ("It costs $5.", "It costs $5 million."),
        ("It costs $5 a month.", "It costs €5 a month."),
        ("The low was 5 degrees.", "The low was -5 degrees."),
        ("भारत की राजधानी मुंबई है।", "भारत की राजधानी दिल्ली है। मुंबई सबसे बड़ा शहर है।"),
    ],
)
def test_shared_words_confirm_nothing(sentence, passage):
    assert verdict(sentence, passage) != "supported"


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("Order BW-1002 has shipped.", "supported"),
        ("BW-1003 has shipped.", "unchecked"),
        ("You have 2 orders.", "unchecked"),
    ],
)
def test_a_row_backs_only_its_own_values(sentence, expected):
    assert verdict(sentence, *ORDERS, kind="database") == expected


def test_a_table_row_or_a_step_is_a_copy_without_its_link():
    page = "|App|For iOS. [Learn more](/apps-2).|\n\n3. [Export your data](#export)"
    assert verdict("|App|For iOS. Learn more.|", page) == "supported"
    assert verdict("Export your data", page) == "supported"


def test_another_figure_in_the_same_words_is_rejected():
    assert verdict("Refunds are given within 60 days of purchase.", REFUNDS) == "unsupported"


@pytest.mark.parametrize(
    ("sentence", "passage"),
    [
        ("25 people cost $900 a year.", "The plan costs $3 a user a month."),
        ("The town has 1,200 people.", "The town has 1,234 people."),
        ("The trail is 8 km long.", "The trail is 5 miles long."),
        ("Man bekommt sein Geld binnen 30 Tagen zurück.", REFUNDS),
        ("Der Turm misst 300 Meter.", "Die Höhe des Turms beträgt 300 Meter."),
        ("Good news!", REFUNDS),
    ],
)
def test_what_may_be_true_is_left_open(sentence, passage):
    assert verdict(sentence, passage) == "unchecked"


def test_a_marker_stays_on_a_source_that_may_well_say_it():
    sources = [
        Source(n=1, url="a", passages=["You can get refunds for 30 days after your purchase."]),
        Source(n=2, url="b", passages=[REFUNDS]),
    ]
    assert check_claim(REFUNDS, sources, cited=[1]).sources == [1]


def test_no_word_can_be_added_to_a_copy():
    rng, words = random.Random(3), f"{REFUNDS} {RACE}".replace(".", "").split()
    for _ in range(200):
        original = rng.sample(words, rng.randint(3, 9))
        changed = list(original)
        changed.insert(rng.randint(0, len(changed)), rng.choice(["not", "late", "7", "Oslo"]))
        assert verdict(" ".join(original), " ".join(original)) == "supported"
        assert verdict(" ".join(changed), " ".join(original)) != "supported", changed
