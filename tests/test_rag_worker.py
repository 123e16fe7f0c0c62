"""RAGWorker over folders: what it finds, and how its index follows the files."""

import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from arklex_search import Bot, RAGWorker, UsageError
from arklex_search.config.bot import Limits
from arklex_search.documents import index, indexer
from arklex_search.documents.options import DocumentSource
from arklex_search.files import user_folder
from arklex_search.testing import ScriptedModel
from tests.pdfs import pdf

HANDBOOK = Path(__file__).parent.parent / "samples/handbook"


def bot_over(docs, llm=None):
    return Bot({"model": "extractive", "workers": [{"name": "RAGWorker", "docs": docs}]}, llm=llm)


def found(bot, question, history=()):
    events = bot.stream(question, history=history)
    return [s for event in events if event.type == "sources" for s in event.sources]


@pytest.fixture
def docs(tmp_path):
    (folder := tmp_path / "docs").mkdir()
    (folder / "parking.md").write_text("# Parking\n\nParking costs 12 euros.")
    (folder / "camping.txt").write_text("Camping opens on Thursday.")
    return folder


@pytest.fixture
def reads(monkeypatch):
    names, real = [], indexer.read_file

    def recording(path, *rest):
        names.append(path.name)
        return real(path, *rest)

    monkeypatch.setattr(indexer, "read_file", recording)
    return names


def test_a_policy_reaches_the_model_whole_and_is_cited_by_heading():
    model = ScriptedModel("You can return a ticket for a full refund within 30 days [1].")
    answer = RAGWorker(docs=HANDBOOK, llm=model).execute({"message": "Can I return a ticket?"})
    (source,) = answer["answer"].cited
    assert (source.kind, source.url) == ("document", "handbook/refunds.md#returning-a-ticket")
    assert source.title == "Refunds and changes › Returning a ticket"
    prompt = " ".join(message.text for message in model.calls[-1])
    assert all(part in prompt for part in ["scanned", "7 days", "strip", "Hospitality", "4 euros"])


def test_the_conversation_picks_between_like_sections_but_never_brings_its_own(docs):
    for name in ("shuttle", "ferry"):
        (docs / f"{name}.txt").write_text(f"The last {name} leaves at nine.")
    bot = bot_over(docs)
    for name in ("shuttle", "ferry"):
        history = [{"role": "user", "content": f"Is there a {name}?"}]
        assert found(bot, "When does the last one leave?", history)[0].url == f"docs/{name}.txt"
    assert not found(bot, "What is the weather forecast in Oslo?", history)


def test_a_model_translates_the_query_into_the_documents_language():
    model = ScriptedModel("assistance dogs allowed", "Sí, son bienvenidos [1].")
    bot = bot_over(HANDBOOK, llm=model)
    answer = bot.ask("¿Se permiten los perros de asistencia en el circuito?")
    assert bot.workers["RAGWorker"].language == "en"
    assert answer.sources[0].url == "handbook/accessibility.txt"


@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("退货期限是三十天。", "退货期限是多久？"),
        ("Le café ferme à midi.", "Quand ferme le cafe ?"),
        ("Firmware 2.4.1 fixes it.", 'NEAR("2.4.1" OR *) AND terms: -x'),
        (
            "Nothing to see in this line. " * 3000 + "Zeppelin rides cost 90 euros.",
            "Zeppelin rides?",
        ),
    ],
    ids=["unspaced", "accents", "search syntax", "long"],
)
def test_finds(docs, text, question):
    (docs / "it.txt").write_text(text, encoding="utf-8")
    best = found(bot_over(docs), question)[0]
    assert best.url == "docs/it.txt"
    assert text[-8:] in "".join(best.passages)


async def test_relevance_tells_its_questions_from_others():
    worker = RAGWorker(docs=HANDBOOK)
    assert await worker.relevance("Is accessible parking booked ahead?") > 0.8
    assert await worker.relevance("Who won the Monaco Grand Prix race?") < 0.2
    assert await worker.relevance("?") == 0


def test_only_changes_are_read_again(docs, reads):
    bot_over(docs).prepare()
    (docs / "parking.md").write_text("# Parking\n\nParking costs 15 euros.")
    (docs / "lockers.txt").write_text("Lockers are free.")
    assert "15 euros" in bot_over(docs).ask("What does parking cost?").text
    (docs / "camping.txt").unlink()
    assert not found(bot_over(docs), "When does camping open?")
    assert reads == ["camping.txt", "parking.md", "lockers.txt", "parking.md"]


async def test_a_running_bot_picks_up_changes(docs):
    bot = bot_over(docs)
    await bot.aprepare()
    (docs / "parking.md").write_text("Parking costs 15 euros.")
    bot.workers["RAGWorker"]._refresh_at = 0
    async with asyncio.timeout(10):
        while "15 euros" not in (await bot.aask("What does parking cost?")).text:  # noqa: ASYNC110
            await asyncio.sleep(0.01)


def test_unreadable_files_are_named_on_every_start_and_the_rest_load(docs):
    (docs / "scan.PDF").write_bytes(pdf(""))
    (docs / "cut.pdf").write_bytes(b"%PDF-1.7 cut")
    (docs / "old.docx").write_bytes(b"\xd0\xcf\x11\xe0")
    (docs / "binary.txt").write_bytes(bytes(range(256)))
    for _ in range(2):
        notices = dict(notice.split(": ", 1) for notice in bot_over(docs).prepare())
        assert set(notices) == {"docs/scan.PDF", "docs/cut.pdf", "docs/old.docx", "docs/binary.txt"}
        assert "no text" in notices["docs/scan.PDF"]
    assert "12 euros" in bot_over(docs).ask("What does parking cost?").text


def test_a_missing_extra_is_named_and_retried(docs, monkeypatch):
    (docs / "a.pdf").write_bytes(pdf("Lockers are free."))
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "pypdf", None)
        assert "[documents]" in bot_over(docs).prepare()[0]
    assert found(bot_over(docs), "Are lockers free?")[0].url == "docs/a.pdf#page=1"


def test_nothing_loaded_is_a_failure_and_nothing_found_is_not(docs, tmp_path):
    (tmp_path / "empty").mkdir()
    assert bot_over(tmp_path / "empty").ask("Are lockers free?").status == "search_failed"
    assert bot_over(docs).ask("Are lockers free?").status == "no_evidence"


@pytest.mark.parametrize("damage", ["header", "pages", "format"])
def test_an_unusable_index_is_rebuilt(docs, monkeypatch, reads, damage):
    bot_over(docs).prepare()
    (path,) = user_folder("cache").iterdir()
    if damage == "format":
        monkeypatch.setattr(index, "FORMAT", index.FORMAT + 1)
    else:
        path.write_bytes(path.read_bytes()[: 0 if damage == "header" else 8192] + b"x" * 40_000)
    assert "12 euros" in bot_over(docs).ask("What does parking cost?").text
    assert len(reads) == 4
    assert len(list(user_folder("cache").iterdir())) == 1


async def test_an_index_deleted_under_a_running_bot_comes_back(docs):
    bot = bot_over(docs)
    await bot.aprepare()
    next(user_folder("cache").iterdir()).unlink()
    assert (await bot.aask("What does parking cost?")).status == "answered"


def test_bots_that_start_together_share_one_index(docs):
    def start(_):
        return asyncio.run(indexer.Indexer([DocumentSource(source=docs)], Limits()).update(print))

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(start, range(6))) == [[]] * 6
    bot = bot_over(docs)
    bot.prepare()
    assert bot.workers["RAGWorker"]._indexer.index.corpus.size == 2


async def test_interrupted_indexing_keeps_its_work(docs, monkeypatch, reads):
    monkeypatch.setattr(indexer, "_BATCH_SECONDS", 0)

    def interrupt(label, done, total):
        if done == 1:
            raise asyncio.CancelledError

    with pytest.raises(asyncio.CancelledError):
        await bot_over(docs).aprepare(interrupt)
    steps = []
    await bot_over(docs).aprepare(lambda label, *step: steps.append(step))
    assert (steps, reads) == ([(0, 1), (1, 1)], ["camping.txt", "parking.md"])


@pytest.mark.parametrize(
    ("docs", "problem"),
    [
        ("no/such/folder", r"docs\[0\].source: .*folder does not exist"),
        ([], "at least 1"),
        ("", "must name"),
        ("ftp://example.org", "http://"),
        ({"source": ".", "nun": 3}, "did you mean 'num'"),
    ],
)
def test_bad_docs_are_config_errors(docs, problem):
    with pytest.raises(UsageError, match=problem):
        bot_over(docs)
