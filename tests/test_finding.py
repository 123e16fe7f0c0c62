"""From a customer's words to the passage, and what is said with and without a model."""

import random

import pytest

from arklex_search import Bot, Source
from arklex_search.documents.formats import Reading
from arklex_search.documents.passages import cut
from arklex_search.testing import ScriptedModel, ScriptedProvider
from tests.bots import QUESTION, ROOT, prompt_text, said, scripted_bot, source
from tests.evidence.pages import filler

PAGES = {
    "refunds.md": "# Refund policy\n\nRefunds are paid within 30 days of purchase.",
    "account.md": "# Account\n\nChange your email address under Settings.",
    "parking.md": "# Parking\n\nParking costs 12 euros a night.",
    "meals.md": "# Breakfast\n\nBreakfast is served from 7 to 10.",
}
WEB_REFUNDS = source("https://example.org/shop", "Refund policy", "Refunds take 14 days.")


@pytest.fixture
def shop(tmp_path):
    def make(*replies, pages=PAGES, web=None, fallback=None, **config):
        for name, text in pages.items():
            (tmp_path / name).write_text(text, encoding="utf-8")
        workers = [{"name": "RAGWorker", "docs": tmp_path, "fallback": fallback}]
        workers += [{"name": "SearchWorker", "providers": [web]}] if web else []
        model = ScriptedModel(*replies) if replies else None
        return Bot({"model": "extractive", "workers": workers, **config}, llm=model), model

    return make


def files(sources):
    return [each.url.partition("/")[2].partition("#")[0] for each in sources]


@pytest.mark.parametrize(
    ("message", "history", "rewrite", "file"),
    [
        ("Can I get my money back?", [], "refund policy", "refunds.md"),
        ("chnage my emial", [], "change email", "account.md"),
        (
            "Yes, go ahead",
            said("Is it quiet?", "Yes. Shall I look up the car park?"),
            "parking",
            "parking.md",
        ),
    ],
)
def test_a_rewrite_is_searched_even_with_no_word_in_common(shop, message, history, rewrite, file):
    bot, model = shop(rewrite, "See this [1].", role="assistant of Hotel Lumen")
    answer = bot.ask(message, history)
    assert (answer.status, answer.queries, files(answer.sources)[0]) == (
        "answered",
        [rewrite],
        file,
    )
    assert "Hotel Lumen" in prompt_text(model.calls[0])


def test_the_users_own_words_are_searched_beside_a_bad_rewrite(shop):
    answer = shop("opening times", "From 7 [1].")[0].ask("When is breakfast?")
    assert (answer.status, files(answer.sources)) == ("answered", ["meals.md"])


@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("Guests have free Wi-Fi in every room.", "wifi"),
        ("Guests have free wifi in every room.", "Wi-Fi"),
        ("The KP-450 holds two litres.", "KP450"),
        ("The KP450 holds two litres.", "KP-450"),
        ("Your login is on the card.", "log in"),
        ("Die Rechnungen finden Sie im Konto, und das ist kostenlos.", "Rechnung"),
        ("Las facturas de la tienda están en su cuenta.", "factura"),
        ("Возвраты принимаются в течение месяца.", "возврата"),
        ("A subscription renews monthly.", "subscirption"),
        ("Reset your password by text.", "pasword"),
    ],
)
def test_a_word_is_found_however_it_is_written(shop, text, question):
    bot, _ = shop(pages={**PAGES, "it.txt": text})
    assert files(bot.ask(question).sources) == ["it.txt"]


@pytest.mark.parametrize("others", [0, 300])
def test_a_row_comes_with_its_lead_in_and_header(shop, others):
    rows = "".join(f"| Tier {n} | {n} euros |\n" for n in range(others))
    table = f"| Name | Monthly |\n|---|---|\n{rows}| Family | 9 euros |"
    bot, _ = shop(
        pages={"a.md": f"# Help\n\n{filler(30)}\n\nEach plan is billed monthly.\n\n{table}"}
    )
    answer = bot.ask("how much is the family plan")
    assert answer.status == "answered"
    for part in ("Each plan is billed monthly", "| Name | Monthly |", "| Family | 9 euros"):
        assert part in answer.text and part in answer.sources[0].passages[0]


def test_cutting_loses_no_word_and_keeps_passages_short():
    rng = random.Random(3)
    blocks = [
        lambda n: filler(rng.randint(1, 40), n),
        lambda n: "\n".join(f"- item{n}x{i} is here" for i in range(rng.randint(1, 90))),
        lambda n: "| A | B |\n|---|---|\n" + "\n".join(f"| r{n}x{i} | 1 |" for i in range(70)),
        lambda n: f"word{n} " * rng.randint(1, 900),
    ]
    for _ in range(40):
        text = "\n\n".join(rng.choice(blocks)(n) for n in range(rng.randint(1, 6)))
        document = cut(Reading([Source(url="a", passages=[text])]), "", None)
        passages = [passage.text for passage in document.passages]
        assert set(" ".join(passages).split()) == set(text.split())
        assert max(len(passage.split()) for passage in passages) < 330


@pytest.mark.parametrize(
    "replies", [(), ("parking price\nbreakfast hours", "12 euros [1]. From 7 [2].")]
)
def test_two_questions_get_both_passages(shop, replies):
    answer = shop(*replies)[0].ask("How much is parking? When is breakfast?")
    assert (answer.status, files(answer.cited)) == ("answered", ["parking.md", "meals.md"])


@pytest.mark.parametrize("replies", [(), ("parking price\nsauna hours", "12 euros [1].")])
def test_a_part_with_no_passage_is_named(shop, replies):
    answer = shop(*replies)[0].ask("How much is parking? When does the sauna open?")
    assert answer.status == "answered" and "12 euros" in answer.text
    assert "sauna" in answer.text.partition("I found nothing on this part:")[2]


@pytest.mark.parametrize("fallback", [None, "SearchWorker"])
def test_what_the_documents_cover_is_not_answered_from_the_web(shop, fallback):
    web = ScriptedProvider([WEB_REFUNDS])
    bot, _ = shop("SearchWorker: refund policy", "30 days [1].", web=web, fallback=fallback)
    answer = bot.ask("Can I get my money back?")
    assert (answer.status, answer.worker, answer.usage.searches) == ("answered", "RAGWorker", 0)


@pytest.mark.parametrize("replies", [(), ("OFF_TOPIC",)])
def test_an_unrelated_question_is_declined_with_no_search(shop, replies):
    web = ScriptedProvider([source()])
    bot, _ = shop(*replies, web=web, fallback="SearchWorker", off_topic="decline")
    answer = bot.ask(QUESTION)
    assert (answer.status, answer.queries) == ("no_evidence", [])
    assert answer.text == "Sorry, that's outside what I can help with here."
    assert shop(web=web, off_topic="decline")[0].ask("How much is parking?").status == "answered"
    assert shop(web=web)[0].ask(QUESTION).status == "answered"


def test_a_web_bot_declines_by_its_model_or_says_that_it_cannot():
    bot, model, _ = scripted_bot("OFF_TOPIC", role="baking assistant", off_topic="decline")
    answer = bot.ask(QUESTION)
    assert (answer.status, answer.queries) == ("no_evidence", [])
    assert "baking assistant" in prompt_text(model.calls[0])
    assert "needs a model" in scripted_bot(model="extractive", off_topic="decline")[0].prepare()[0]


@pytest.mark.parametrize("padding", [0, 200])
def test_the_builders_instructions_have_the_last_word(padding):
    instructions = "Always answer with a numbered list." + " Be kind." * padding
    bot, model, _ = scripted_bot("1. 18 hours [1].", instructions=instructions)
    assert bot.ask(QUESTION).status == "answered"
    system, request = (message.text for message in model.calls[0])
    assert system.endswith(instructions) and "cannot take actions" in system
    assert request.endswith("Follow your instructions." if padding else instructions)
    assert "plain sentences" not in request and "say what is missing" in request


def test_with_no_model_a_quote_is_set_off_under_its_title(shop):
    text = "# Parking <b>[9]\n\nParking costs 12 euros.\n\n- Vans pay double.\n- Bikes are free."
    answer = shop(pages={"a.md": text})[0].ask("What does parking cost?")
    title, *quote = answer.text.splitlines()
    assert answer.status == "answered" and title == "From “Parking 9”:"
    assert all(line.startswith(">") for line in quote)
    assert [answer.text[claim.start : claim.end] for claim in answer.claims] == [
        "Parking costs 12 euros [1].",
        "Vans pay double [1].",
        "Bikes are free [1].",
    ]


def test_a_doubtful_match_is_offered_as_the_closest_and_a_poor_one_not_at_all(shop):
    bot, _ = shop()
    close = bot.ask("Does parking cost 12 euros a night for lorries?")
    assert close.status == "no_evidence" and "closest I found" in close.text
    assert files(close.cited) == ["parking.md"]
    poor = bot.ask("Is there valet parking for lorries?")
    assert (poor.status, poor.cited) == ("no_evidence", [])


def test_one_word_in_passing_is_not_stated_as_the_answer(shop):
    bot, _ = shop(pages={**PAGES, "a.md": "# Returns\n\nHelmets cannot be returned after 3 days."})
    assert bot.ask("How much is a helmet?").status == "no_evidence"
    assert bot.ask("How long does a refund take?").status == "answered"


def test_an_order_number_is_for_the_orders_and_not_the_web():
    answer = Bot.from_file(ROOT / "configs/multi.yaml").ask(
        "Where is order B-1?", user="customer-17"
    )
    assert (answer.status, answer.worker) == ("no_evidence", "DatabaseWorker")


def test_a_follow_up_prefers_the_page_just_cited(shop):
    pages = {f"{name}.md": "# Times\n\nThe last one leaves at nine." for name in ("bus", "ferry")}
    bot, _ = shop(pages={name: f"{text} Ask at gate {len(name)}." for name, text in pages.items()})
    for each in bot.ask("When does the last one leave?").sources:
        history = [*said("Times?"), {"role": "assistant", "content": "Yes [1].", "sources": [each]}]
        assert bot.ask("When does the last one leave?", history).sources[0].url == each.url


@pytest.mark.parametrize("today", ["2024-10-21", "2027-01-01"])
@pytest.mark.parametrize(
    ("config", "messages", "right"),
    [
        ("offline", ["Who won the last grand prix?"], "2024-united-states-grand-prix"),
        ("offline", ["Who won the Monaco Grand Prix?", "Who finished second?"], "monaco"),
        ("offline", ["Who won the Monaco Grand Prix?", "How old is he?"], "charles-leclerc"),
        ("offline", ["What are the points for a race?"], "guides/points"),
        ("multi", ["Can I bring my dog?"], "accessibility"),
    ],
)
def test_the_samples_give_the_right_page_or_no_answer(config, messages, right, today):
    bot, history = Bot.from_file(ROOT / f"configs/{config}.yaml"), []
    for message in messages:
        answer = bot.ask(message, history, today=today)
        history += [*said(message), answer]
    assert answer.status == ("answered" if answer.cited else "no_evidence")
    assert all(right in each.url for each in answer.cited)
    assert answer.cited or right != "monaco"


def test_a_row_is_found_and_cited_by_its_published_address(tmp_path):
    rows = "".join(f"Van {name};{n}0 euros\n" for n, name in enumerate(["Ant", "Bee", "Cat"], 4))
    (tmp_path / "fees.csv").write_text(f"Model;Daily rate\n{rows}")
    docs = {"source": tmp_path, "url": "https://example.org/{path}"}
    bot = Bot({"model": "extractive", "workers": {"name": "RAGWorker", "docs": docs}})
    answer = bot.ask("What is the daily rate of the van Bee?")
    assert answer.status == "answered" and "Model: Van Bee; Daily rate: 50 euros" in answer.text
    assert [each.url for each in answer.cited] == ["https://example.org/fees.csv#row=3"]
    assert len(answer.sources) == 3


def test_a_raised_digit_is_neither_found_nor_confirmed_as_part_of_its_number(shop):
    pages = {"plans.html": "<p>The family plan costs $49<sup>1</sup> a year.</p>"}
    assert shop(pages=pages)[0].ask("491").sources == []
    answer = shop("family plan", "The family plan costs $491 a year [1].", pages=pages)[0].ask(
        "Cost of a family plan?"
    )
    assert answer.status == "answered" and answer.claims[0].verdict != "supported"
