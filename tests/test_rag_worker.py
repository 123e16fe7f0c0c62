"""RAGWorker over folders: what it finds, and how its index follows the files."""

import asyncio
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from arklex_search import Bot, RAGWorker, UsageError
from arklex_search.cli.main import main
from arklex_search.documents import collection, index, indexer
from arklex_search.documents.passages import read_and_cut
from arklex_search.errors import require_extra
from arklex_search.files import user_folder
from arklex_search.testing import ScriptedModel
from tests.pdfs import pdf

HANDBOOK = Path(__file__).parent.parent / "samples/handbook"


def bot_over(docs, llm=None, **options):
    worker = {"name": "RAGWorker", "docs": docs, **options}
    return Bot({"model": "extractive", "workers": [worker]}, llm=llm)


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
    names, real = [], indexer.Indexer._read

    def recording(self, file):
        names.append(file.path.name)
        return real(self, file)

    monkeypatch.setattr(indexer.Indexer, "_read", recording)
    return names


def test_a_policy_reaches_the_model_whole_and_is_cited_by_heading():
    model = ScriptedModel(
        "ticket returns", "You can return a ticket for a full refund within 30 days [1]."
    )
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


def a_day_passes(bot):
    bot.workers["RAGWorker"].collection._read_at -= 24 * 3600


def test_the_first_question_after_a_quiet_day_gets_the_files_as_they_are(docs):
    (bot := bot_over(docs)).prepare()
    (docs / "parking.md").write_text("Parking costs 15 euros.")
    (docs / "camping.txt").unlink()
    a_day_passes(bot)
    assert bot.ask("When does camping open?").status == "no_evidence"
    assert "15 euros" in bot.ask("What does parking cost?").text


def test_a_changed_file_that_is_slow_to_read_neither_answers_nor_holds_up_the_rest(
    docs, monkeypatch
):
    (bot := bot_over(docs)).prepare()
    (docs / "parking.md").write_text("Parking costs 15 euros.")
    monkeypatch.setattr(indexer.Indexer, "_read", lambda *_: asyncio.Event().wait())
    monkeypatch.setattr(collection, "_PATIENCE_SECONDS", 0)
    a_day_passes(bot)
    assert bot.ask("What does parking cost?").status == "no_evidence"
    assert bot.ask("When does camping open?").status == "answered"
    bot.close()


def test_a_folder_that_was_away_answers_as_soon_as_it_is_back(docs):
    (bot := bot_over(docs)).prepare()
    away = docs.rename(docs.with_name("away"))
    assert bot.ask("What does parking cost?").status == "search_failed"
    away.rename(docs)
    assert bot.ask("What does parking cost?").status == "answered"


def read_or_misbehave(file, *rest):
    if file.path.stem == "slow":
        time.sleep(60)
    return bytes(10**9 * (file.path.stem == "huge")) or read_and_cut(file, *rest)


@pytest.mark.parametrize(("name", "lacking"), [("slow", "time"), ("huge", "memory")])
def test_a_costly_file_costs_only_itself_and_only_once_a_day(
    docs, monkeypatch, reads, name, lacking
):
    bot_over(docs).prepare()
    (docs / f"{name}.txt").write_text("Anything.")
    monkeypatch.setattr(indexer, "read_and_cut", read_or_misbehave)
    monkeypatch.setattr(indexer, "_FILE_SECONDS", 0.5 if name == "slow" else 60)
    for _ in range(2):
        (notice,) = (bot := bot_over(docs)).prepare()
        assert notice.startswith(f"docs/{name}.txt: reading it takes too much {lacking}")
    assert reads.count(f"{name}.txt") == 1
    assert bot.ask("What does parking cost?").status == "answered"


def test_check_names_what_is_left_out_and_fails_without_an_index(docs, capsys):
    (docs / "logo.png").write_bytes(b"")
    (config := docs.parent / "bot.yaml").write_text("workers: [{name: RAGWorker, docs: docs}]")
    assert main(["check", "--config", str(config)]) == 0
    assert "logo.png" in capsys.readouterr().err
    (path,) = user_folder("cache").iterdir()
    path.unlink()
    path.mkdir()
    assert main(["check", "--config", str(config)]) == 2
    assert "cannot be written" in capsys.readouterr().err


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


def without_the_extra(*_):
    require_extra("documents", "not_installed", "Reading PDF")


def test_a_missing_extra_is_named_and_retried(docs, monkeypatch):
    (docs / "a.pdf").write_bytes(pdf("Lockers are free."))
    with monkeypatch.context() as patch:
        patch.setattr(indexer, "read_and_cut", without_the_extra)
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
    shutil.rmtree(user_folder("cache"))
    assert (await bot.aask("What does parking cost?")).status == "answered"


def test_bots_that_start_together_share_one_index(docs):
    def start(_):
        return asyncio.run(RAGWorker(docs=docs).ready(print))

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(start, range(6))) == [[]] * 6
    bot = bot_over(docs)
    bot.prepare()
    assert bot.workers["RAGWorker"].collection.index.corpus.size == 2


async def test_interrupted_indexing_keeps_its_work(docs, monkeypatch):
    def interrupt(label, done, total):
        if done == 1:
            raise asyncio.CancelledError

    def stalling(self, file, real=indexer.Indexer._read):
        return asyncio.Event().wait() if file.path.stem == "parking" else real(self, file)

    with monkeypatch.context() as patch, pytest.raises(asyncio.CancelledError):
        patch.setattr(indexer.Indexer, "_read", stalling)
        await bot_over(docs).aprepare(interrupt)
    steps = []
    await bot_over(docs).aprepare(lambda label, *step: steps.append(step))
    assert set(steps) == {(0, 1), (1, 1)}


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
