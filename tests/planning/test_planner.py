import asyncio
from dataclasses import replace
from datetime import date

import pytest

from arklex_search import BaseWorker, WorkerOptions
from arklex_search.core.planner import make_plan
from arklex_search.core.privacy import web_query
from arklex_search.core.types import Message, Plan, Source
from arklex_search.language.terms import terms
from arklex_search.testing import ScriptedModel
from arklex_search.text.tokens import count_tokens
from tests.bots import turn_of

WEB = {"name": "SearchWorker", "description": "Answer questions from a search engine"}
DOCS = {"name": "Docs", "id": "RAGWorker", "path": __file__}
TALK = {"name": "MessageWorker"}


class DocsOptions(WorkerOptions):
    language: str | None = None


class Docs(BaseWorker):
    description = "Our race tickets, refunds and parking"
    Options = DocsOptions
    language = property(lambda self: self.options.language)

    def execute(self, state):
        raise NotImplementedError


def chat(*texts):
    roles = ("user", "assistant")
    return [Message(role=roles[i % 2], content=text) for i, text in enumerate(texts)]


CHEETAHS = chat("Tell me about cheetahs", "Cheetahs are the fastest land animals [1].")
MORTGAGES = chat(
    *("What is a fixed-rate mortgage?", "A mortgage whose interest rate stays the same [1]."),
    *("How big a deposit do I need?", "Lenders want a mortgage deposit of 10% [1]."),
    *("Can I repay it early?", "Yes, and a mortgage fund helps you weather the fees [2]."),
)
BACKGROUND = "I bought a laptop for my daughter, who travels a lot and loses her cables. " * 12


class Planner:
    def __init__(self, *replies, workers=(WEB, TALK), llm=None, **config):
        self.llm = llm or (ScriptedModel(*replies) if replies else None)
        self.turn = turn_of(today=date(2027, 1, 1), llm=self.llm, workers=list(workers), **config)
        self.workers = list(self.turn.setup.workers.values())[: len(workers)]

    async def plan(self, message, history=()):
        self.turn = replace(self.turn, message=message, history=history)
        with self.turn.as_current():
            return await make_plan(self.turn, self.workers)

    async def query(self, message, history=()):
        return (await self.plan(message, history)).query

    @property
    def prompt(self):
        return "\n".join(message.content for message in self.llm.calls[-1])


@pytest.mark.parametrize(
    ("message", "history"),
    [
        ("Who won the Monaco Grand Prix?", []),
        ("Who won the race?", [Message(role="assistant", content="Welcome to Acme Racing!")]),
        ("Who won the race?", chat("Hello", "Hi! Ask me about motorsport.")),
        ("What's the weather in Oslo?", MORTGAGES),
        ("how do I bake sourdough bread?", MORTGAGES),
        ("What do cheetahs eat?", CHEETAHS),
        ("Can you tell me who won the Monaco Grand Prix?", []),
    ],
)
@pytest.mark.parametrize("replies", [(), ("unused",)])
async def test_a_self_contained_question_is_searched_as_it_is(message, history, replies):
    planner = Planner(*replies)
    assert await planner.plan(message, history) == Plan("SearchWorker", message)
    assert planner.turn.log.usage.model_calls == 0


@pytest.mark.parametrize(
    ("message", "history", "intent"),
    [
        ("thanks!", CHEETAHS, "small_talk"),
        ("make that shorter", CHEETAHS, "reword"),
        ("where did you get that?", CHEETAHS, "show_sources"),
        ("how much is it?", [], "clarify"),
        ("how much is it?", chat("Hi", "Hello! Ask me about motorsport."), "clarify"),
    ],
)
async def test_what_needs_no_lookup_needs_no_model(message, history, intent):
    planner = Planner("unused", workers=(WEB, DOCS, TALK))
    assert await planner.plan(message, history) == Plan("MessageWorker", "", intent)
    assert not planner.llm.calls


@pytest.mark.parametrize("message", ["Are you vegan?", "Tell me a joke", "You seem cheerful"])
async def test_a_model_decides_what_may_be_small_talk(message):
    assert (await Planner("MessageWorker").plan(message)).intent == "small_talk"
    assert await Planner("the query").plan(message) == Plan("SearchWorker", "the query")
    assert await Planner().plan(message) == Plan("SearchWorker", message)


@pytest.mark.parametrize(
    "message",
    [
        "How to change your password",
        "What happens if you are bitten?",
        "Are you allowed to swim?",
        "Who do you think won?",
        "What does your liver do?",
        "Is coffee bad for you?",
        "When do you prune roses?",
        "Are you supposed to wash rice?",
        "Do you have a pancake recipe?",
        "Have you heard of ozempic?",
        "What are your opening hours?",
    ],
)
async def test_a_you_that_means_anyone_or_the_business_is_searched(message):
    assert await Planner().plan(message) == Plan("SearchWorker", message)


async def test_a_worker_alone_takes_everything():
    assert await Planner(workers=[WEB]).plan("thanks!") == Plan("SearchWorker", "thanks!")
    assert (await Planner(workers=[TALK]).plan("Who won the race?")).worker == "MessageWorker"


@pytest.mark.parametrize(
    ("message", "history", "topic"),
    [
        ("how long do they live?", CHEETAHS, "cheetahs"),
        (
            "how long do they live?",
            CHEETAHS + chat("Thanks!", "Glad to be of service."),
            "cheetahs",
        ),
        ("In Namibia?", CHEETAHS, "cheetahs"),
        ("Any warranty on it?", chat("Is the X200 USB-C?", "The X200 has USB-C [1]."), "X200"),
        ("¿Y cuánto viven?", chat("Háblame de guepardos", "Los guepardos corren."), "guepardos"),
        ("它们能活多久？", chat("介绍一下猎豹", "猎豹是最快的动物。猎豹生活在非洲。"), "猎豹"),
    ],
)
async def test_without_a_model_a_follow_up_gains_its_topic(message, history, topic):
    query = await Planner().query(message, history)
    assert query.startswith(message) and topic.lower() in query.lower()
    assert "[" not in query and "service" not in query


async def test_a_refusal_is_not_a_topic():
    history = chat("What's the weather in Oslo?", turn_of().phrase("no_evidence"))
    assert await Planner().query("And tomorrow?", history) == "And tomorrow? Oslo weather"


async def test_an_old_topic_stays_behind():
    history = MORTGAGES + chat("What's the weather in Oslo?", "Oslo has snow [1].")
    query = await Planner().query("And tomorrow?", history)
    assert "Oslo" in query and not {"mortgag", "deposit"} & set(terms(query))


@pytest.mark.parametrize(
    "message", ["is it going to rain in oslo?", "I keep tropical fish, and what do they eat?"]
)
async def test_a_pronoun_that_points_at_nothing_earlier_brings_no_old_topic(message):
    assert await Planner().query(message, MORTGAGES) == message


@pytest.mark.parametrize("asked_back", ["Which product?", turn_of().phrase("clarify")])
async def test_the_reply_to_a_question_back_completes_the_first_message(asked_back):
    query = await Planner().query("the X200", chat("how much is it?", asked_back))
    assert "X200" in query and "how much" in query


@pytest.mark.parametrize("replies", [(), ("That's wrong",)])
async def test_a_dispute_searches_the_disputed_fact(replies):
    history = CHEETAHS + chat("How fast are they?", "They reach 120 km/h [1].")
    query = await Planner(*replies).query("that's wrong", history)
    assert {"fast", "cheetah", "120"} <= set(terms(query)) and "wrong" not in query


@pytest.mark.parametrize("replies", [(), ("SearchWorker: " + BACKGROUND,)])
async def test_a_long_message_keeps_its_question(replies):
    planner = Planner(*replies, workers=(WEB, DOCS, TALK))
    query = await planner.query(BACKGROUND + "so does the X200 charge over USB-C?")
    assert len(query) <= 400 and query.endswith("so does the X200 charge over USB-C?")


async def test_a_follow_up_makes_one_small_call_whatever_the_history():
    planner = Planner("cheetah lifespan")
    history = chat("Tell me about cheetahs " * 500, "Cheetahs run [1]. " * 5000) * 200
    assert await planner.query("how long do they live?", history) == "cheetah lifespan"
    assert len(planner.llm.calls) == 1
    assert count_tokens(planner.prompt) < 280
    assert "2027-01-01" in planner.prompt and "[1]" not in planner.prompt


async def test_a_failed_model_is_a_warning():
    planner = Planner(RuntimeError("down"))
    assert "cheetahs" in (await planner.query("how long do they live?", CHEETAHS)).lower()
    assert "Planned without the model" in planner.turn.log.warnings[0]


class Stalling(ScriptedModel):
    async def _astream(self, *args, **kwargs):
        async for chunk in super()._astream(*args, **kwargs):
            yield chunk
        await asyncio.Event().wait()


async def test_the_search_need_not_wait_for_what_follows_the_query():
    planner = Planner(llm=Stalling("cheetah lifespan\nThis query"))
    assert await planner.query("how long do they live?", CHEETAHS) == "cheetah lifespan"
    assert not planner.turn.log.warnings


async def test_a_slow_model_is_left_behind_but_may_still_answer():
    planner = Planner(llm=Stalling("cheetah li"), limits={"turn_seconds": 1})
    assert (await planner.query("how long do they live?", CHEETAHS)).startswith("how long")
    assert "too slow" in planner.turn.log.warnings[0] and planner.turn.models.planner


@pytest.mark.parametrize(
    ("reply", "message", "plan"),
    [
        ("RAGWorker: entry fee", "What is the entry fee?", Plan("RAGWorker", "entry fee")),
        ("RAGWorker", "Any discounts?", Plan("RAGWorker", "Any discounts?")),
        ("ticket refunds", "Can I refund a ticket?", Plan("RAGWorker", "ticket refunds")),
        ("MessageWorker", "You seem cheerful", Plan("MessageWorker", "", "small_talk")),
        ("MessageWorker: Paris", "What is Lyon?", Plan("SearchWorker", "What is Lyon?")),
    ],
)
async def test_one_call_chooses_among_several_workers(reply, message, plan):
    planner = Planner(reply, workers=(WEB, DOCS, TALK))
    assert await planner.plan(message) == plan
    assert len(planner.llm.calls) == 1 and Docs.description in planner.prompt


@pytest.mark.parametrize(
    ("message", "fallback", "worker"),
    [
        ("Can I get refunds on tickets?", None, "RAGWorker"),
        ("Where is my order?", None, "RAGWorker"),
        ("Who won the race?", None, "SearchWorker"),
        ("Who won the race?", "SearchWorker", "RAGWorker"),
        ("What is the capital of Peru?", "SearchWorker", "SearchWorker"),
        ("How do I change the oil filter in my car?", None, "SearchWorker"),
    ],
)
async def test_without_a_model_the_best_match_answers(message, fallback, worker):
    planner = Planner(workers=(WEB, DOCS | {"fallback": fallback}, TALK))
    assert (await planner.plan(message)).worker == worker


async def test_a_follow_up_to_an_answer_from_documents_stays_local():
    history = chat("Is there parking?", "The Zephyr garage has parking.")
    assert (
        await Planner(workers=(WEB, DOCS)).plan("How big is it?", history)
    ).worker == "SearchWorker"
    history[1].sources = [Source(url="visit.md", kind="document")]
    assert (
        await Planner(workers=(WEB, DOCS)).plan("How big is it?", history)
    ).worker == "RAGWorker"


async def test_the_query_is_written_in_the_language_of_the_documents():
    planner = Planner("refund policy", workers=(DOCS | {"language": "en"}, TALK))
    assert await planner.query("What is the refund policy?") == "What is the refund policy?"
    assert await planner.query("¿Cuál es la política de reembolso?") == "refund policy"
    assert len(planner.llm.calls) == 1 and "in English" in planner.prompt


PRIVATE = "I'm pat@example.com, card 4111 1111 1111 1111, booking ZK-77123. Is Hermes on strike?"


@pytest.mark.parametrize(
    ("workers", "replies"),
    [
        ((WEB, TALK), ()),
        ((WEB, TALK), (lambda messages: " ".join(messages[-1].content.split()),)),
        ((WEB, DOCS, TALK), ()),
        ((WEB, DOCS, TALK), ("SearchWorker: Hermes strike end pat example ZK 77123 41111111",)),
    ],
)
async def test_history_smuggles_no_private_detail_into_a_web_query(workers, replies):
    planner = Planner(*replies, workers=workers, private_patterns=[r"ZK-\d+"])
    query = await planner.query("When will it end?", chat(PRIVATE, f"You said: {PRIVATE}"))
    query = web_query(query, planner.turn)
    assert "Hermes" in query
    assert not any(part in query for part in ("pat", "example", "1111", "ZK", "77123"))


async def test_a_card_number_is_removed_before_a_long_message_is_cut():
    query = await Planner().query(f"{PRIVATE} {BACKGROUND} Is the courier on strike?")
    assert "courier" in query and "1111" not in query


@pytest.mark.parametrize("replies", [(), ("RAGWorker: Zephyr parking price",)])
@pytest.mark.parametrize("kind", ["document", "database", None])
async def test_a_handover_takes_no_word_from_documents_or_rows(replies, kind):
    sources = [Source(url="rows", kind=kind)] if kind else []
    history = chat("Which parking is mine?")
    history.append(Message(role="assistant", content="Zephyr. Zephyr parking.", sources=sources))
    planner = Planner(*replies, workers=(WEB, DOCS, TALK))
    query = await planner.query("How much is it on my bill?", history)
    assert "Zephyr" in query
    query = web_query(query, planner.turn)
    assert "parking" in query and "Zephyr" not in query


async def test_a_handover_reuses_a_query_made_from_nothing_private():
    planner = Planner("RAGWorker: cheetah lifespan", workers=(WEB, DOCS, TALK))
    answer = CHEETAHS[1].model_copy(update={"sources": [Source(url="https://example.org")]})
    query = await planner.query("how long do they live?", [CHEETAHS[0], answer])
    assert web_query(query, planner.turn) == "cheetah lifespan"
