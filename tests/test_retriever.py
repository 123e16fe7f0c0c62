"""RAGWorker over a builder's LangChain retriever."""

import os

import pytest
from langchain_core.documents import Document
from langchain_core.runnables import RunnableLambda
from langchain_core.vectorstores import InMemoryVectorStore

from arklex_search import Bot, UsageError
from arklex_search.plugins import load_file
from arklex_search.testing import ScriptedModel
from tests.bots import ROOT
from tests.test_embeddings import Own, vector

DOCUMENTS = [
    Document(
        "The refunds are paid in 30 days.",
        metadata={"source": "/srv/kb/help/refunds.md", "customer": "everyone"},
    ),
    Document(
        "Ann's parking bay is 4.",
        metadata={
            "url": "https://example.org/a",
            "title": "Bay",
            "date": "2026-03-01",
            "customer": "ann",
        },
    ),
    Document("Bob's parking bay is 9.", metadata={"customer": "bob"}),
]


def bot_with(retriever, *replies, **options):
    worker = {"name": "RAGWorker", "retriever": retriever, **options}
    llm = ScriptedModel(*replies) if replies else None
    return Bot({"model": "extractive", "workers": [worker]}, llm=llm)


def test_both_wordings_are_retrieved_and_cited_without_the_hosts_path():
    retriever = InMemoryVectorStore.from_documents(DOCUMENTS[:2], Own()).as_retriever(
        search_kwargs={"k": 1}
    )
    answer = bot_with(retriever, "refunds", "In 30 days [1].").ask("And for my car?")
    assert answer.status == "answered"
    assert [(s.url, s.title, str(s.published)) for s in answer.sources] == [
        ("help/refunds.md", "refunds.md", "None"),
        ("https://example.org/a", "Bay", "2026-03-01"),
    ]


def assert_each_sees_only_their_own(bot):
    for user, bay, other in [("ann", "4", "Bob"), ("bob", "9", "Ann")]:
        answer = bot.ask("Which parking bay?", user=user)
        assert answer.status == "answered" and f"bay is {bay}" in answer.text
        assert other not in str(answer.sources)
    assert "sign in" in bot.ask("Which parking bay?").text


def test_a_function_gets_the_trusted_user():
    def theirs(user):
        return RunnableLambda(lambda _: [d for d in DOCUMENTS if d.metadata["customer"] == user])

    assert_each_sees_only_their_own(bot_with(theirs))


def test_a_function_without_a_user_runs_once_and_a_failure_is_honest():
    made = []

    def broken():
        made.append(1)
        return RunnableLambda(lambda query: int(query))

    bot = bot_with(broken)
    for _ in range(2):
        answer = bot.ask("Which parking bay?")
        assert answer.status == "search_failed" and "parking" not in answer.error.message
    assert made == [1]


@pytest.mark.parametrize(
    ("retriever", "options", "problem"),
    [
        (None, {}, "either docs or a retriever"),
        (list, {"docs": "."}, "either docs or a retriever"),
        (list, {"embeddings": "none"}, "has its own"),
        (3, {}, "LangChain retriever"),
    ],
)
def test_bad_settings(retriever, options, problem):
    with pytest.raises(UsageError, match=problem):
        bot_with(retriever, **options)


@pytest.mark.skipif(
    not os.environ.get("TEST_PGVECTOR_URL"), reason="set it to a server with pgvector"
)
def test_the_example_on_real_pgvector(serve, monkeypatch):
    from langchain_postgres import Column, PGEngine

    server = serve(lambda r: {"data": [{"embedding": vector(text)} for text in r.json["input"]]})
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "test")
    monkeypatch.setenv("DOCUMENTS_URL", url := os.environ["TEST_PGVECTOR_URL"])
    PGEngine.from_connection_string(url).init_vectorstore_table(
        "passages", 4, metadata_columns=[Column("customer", "TEXT")], overwrite_existing=True
    )
    example = ROOT / "workers/pgvector_store.py"
    load_file(example).store().add_documents(DOCUMENTS)
    assert_each_sees_only_their_own(bot_with(f"{example}:for_customer"))
