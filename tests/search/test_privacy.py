import random

import pytest

from arklex_search.language.queries import fit_query
from arklex_search.language.redaction import redact
from arklex_search.search.providers.scripted import ScriptedProvider
from tests.search.conftest import turn_of


@pytest.mark.parametrize(
    "private",
    [
        *("pat@example.com", "pat.o'neil+shop@mail.example.co.uk", "zoë@exämple.de"),
        *("4111 1111 1111 1111", "4111-1111-1111-1112", "4111111111111111", "3782 822463 10005"),
        *("4111\u00a01111\u00a01111\u00a01111", "4111 1111\n1111 1111", "4111\u200b111111111111"),
        *("+44 20 7946 0958", "+1 (415) 555-0132", "(415) 555-0132", "415.555.0132"),
        *("020 7946 0958", "07700900123", "06 12 34 56 78", "06.12.34.56.78", "138 0013 8000"),
        *("078-05-1120", "DE89 3704 0044 0532 0130 00", "GB29NWBK60161331926819"),
        *("sk-proj-" + "a1B2" * 6, "ghp_" + "x9" * 18, "AKIA" + "A1" * 8, "aB3x" * 8),
        *("eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.abc_def", "Bearer abc123def456ghi"),
    ],
)
def test_private_details_go(private):
    assert redact(f"mine is {private} so is it late?") == "mine is so is it late?"


@pytest.mark.parametrize(
    ("text", "private"),
    [
        ("my password is hunter2, why no login", "hunter2"),
        ("user pat password hunter2 fails", "hunter2"),
        ("password: swordfish", "swordfish"),
        ('{"api_key": "abc def"} fails', "abc"),
        ("DB_PASSWORD=letmein fails", "letmein"),
        ("my PIN is 4821", "4821"),
        ("postgres://pat:letmein@db/shop refuses", "letmein"),
        ("https://example.org/a?sig=abcdef is broken", "abcdef"),
        ("call me on 4155550132 about it", "4155550132"),
        ("my phone number is 612 345 678", "345"),
        ("phone:4155550132", "4155550132"),
        ("card 4111 1111 1111 1111 12/27", "1111"),
        ("我的手机是13800138000，快递呢", "13800138000"),
        ("我的卡4111111111111111可以吗", "4111"),
        ("PGPASSWORD=hunter2 psql fails", "hunter2"),
        ("DB_PASS=letmein or STRIPE_KEY=letmein fails", "letmein"),
        ("accessToken: a1b2c3 is refused", "a1b2c3"),
        ("clientSecret='open sesame' is refused", "sesame"),
        ("my password for Netflix is hunter2", "hunter2"),
        ("the password to my work laptop: hunter2", "hunter2"),
        ("my PIN for the red card is 4821", "4821"),
        ("Basic cGF0Omh1bnRlcjI= gives 401", "cGF0"),
        ("-H 'Authorization: Token 9944b09199c6' gives 401", "9944"),
        ("Cookie: sid=letmein; theme=dark gives 401", "letmein"),
        ("curl -u pat:letmein https://example.org fails", "letmein"),
        ("curl -sSu 'pat:let mein' fails", "mein"),
        ("curl --user=pat:letmein fails", "letmein"),
        ("mysql --password letmein fails", "letmein"),
        ("card 4111\u20111111\u20111111\u20111111 declined", "1111"),
        ("is 415\u2013555\u20130132 yours", "0132"),
        ("４１１１ １１１１ １１１１ １１１１ declined", "１"),
        ("４１１１ １１１１ １１１１ １１１１ declined", "1"),
        ("０９０ー１２３４ー５６７８に連絡", "5678"),
        ("٠٢٠ ٧٩٤٦ ٠٩٥٨ is late", "7946"),
    ],
)
def test_details_in_context_go(text, private):
    assert private not in redact(text)


@pytest.mark.parametrize(
    "text",
    [
        "does the X200 or WH-1000XM5 charge over USB-C?",
        "error 0x80070005 in KB5034441, CVE-2024-30080, ORA-00942, code 0800700051",
        "part 123-456-7890, 90915-YZZD2, 11427953129 and 04152-31090",
        "ISBN 978-0-306-40615-7, ISBN 0306406152, 9780306406157",
        "winners in 2021 2022 2023 2024 and 1939-1945",
        "on 2026-12-17 13:00, 01.02.2026 10.30, 01/02/2026 8:00 or 05-06-2026 09:15",
        "$1,299.99, €1 299 000, 0.000012345678 or 299792458 m/s",
        "version 10.0.19045.3803 at 192.168.100.1000",
        "my password is not accepted and the token is expired",
        "basic training, Basic Auth or sort -u file at https://example.org",
        "the war of 1939–1945 in ＰＳ５ games, and a password for my router is needed",
        "npm install react@18.2.0 and sk-learn",
        "phone released 2023-09-22, graphics card RTX 4090, phone error 80070005",
        "default password TL-WR841N, reset password iPhone, which pin is GPIO17",
        "call of duty 2019-2024",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b",
    ],
)
def test_what_a_search_needs_stays(text):
    assert redact(text) == text


async def test_neither_the_service_nor_the_turn_sees_them(web_of):
    provider, turn = ScriptedProvider(), turn_of(private_patterns=[r"BK-\d+"])
    message = "I'm pat@example.com, card 4111 1111 1111 1111, BK-77, is the courier on strike?"
    await web_of(provider).search(message, turn)
    assert provider.queries == turn.log.queries == ["I'm , card , , is the courier on strike?"]


async def test_a_query_with_nothing_left_is_not_searched(web_of):
    provider = ScriptedProvider()
    assert await web_of(provider).search("pat@example.com?", turn_of()) == []
    assert not provider.queries


def test_an_address_goes_whatever_surrounds_it():
    chance = random.Random(2)
    pieces = ["a", "7", " ", "-", ".", "@", "(", "+", "\n", "token", "é", "中", ":", "/"]
    for _ in range(500):
        before, after = ("".join(chance.choices(pieces, k=12)) for _ in range(2))
        assert "pat@" not in redact(f"{before} pat@example.com {after}")


def test_a_long_query_keeps_its_question_and_the_names_before_it():
    filler = " ".join(f"It was a {'very' * n} long day." for n in range(1, 20))
    fitted = fit_query(f"I bought the X200. {filler} Does it charge over USB-C? Thanks.", 80)
    assert "X200" in fitted
    assert fitted.endswith("Does it charge over USB-C?")


def test_any_query_fits():
    chance = random.Random(3)
    pieces = ["tea ", "X200 ", "the ", ". ", "? ", "\n", "中文" * 20, "。", "x" * 70]
    for _ in range(300):
        text, limit = "".join(chance.choices(pieces, k=30)), chance.randint(5, 400)
        fitted = fit_query(text, limit, max_words=10)
        assert 0 < len(fitted) <= limit
        assert len(fitted.split()) <= 10
