"""From a config to the parts of a bot: its workers, models and searches, and the built-in rest."""

from typing import TYPE_CHECKING

from arklex_search.checking.certain import CopyChecker
from arklex_search.checking.review import ModelReviewer
from arklex_search.config.bot import BotConfig, WorkerConfig
from arklex_search.core.protocols import WebSearch
from arklex_search.core.turn import Setup
from arklex_search.core.worker import BaseWorker
from arklex_search.dialogue.flow import Flow
from arklex_search.errors import ArklexError, UsageError, unknown_name
from arklex_search.evidence.quoted_answer import quote_sources
from arklex_search.evidence.selection import KeywordRanker
from arklex_search.files import Place, locate, validate
from arklex_search.language import rules
from arklex_search.models.chain import Models
from arklex_search.search.options import SearchOptions
from arklex_search.search.web import Web
from arklex_search.streaming.reply import Reply
from arklex_search.workers import HandoffWorker, MessageWorker, find_worker

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel


def assemble(config: BotConfig, llm: "BaseChatModel | None", alone: BaseWorker | None) -> Setup:
    """The setup of the config's bot, or of the worker `alone`."""
    models = alone.models if alone else Models.from_config(config, llm)
    workers = {alone.name: alone} if alone else _workers(config, models)
    webs: list[WebSearch] = [worker.web for worker in workers.values() if worker.web]
    if not webs and any(worker.uses_web for worker in workers.values()):
        webs = [Web(SearchOptions(), config.environment)]
    if config.off_topic == "decline" and not models.planner and webs:
        config.notices.append(
            "`off_topic: decline` needs a model to judge a question. Without one, only what no "
            "local worker speaks to is declined, and a bot with none declines nothing"
        )
    ranker, checker = config.ranker or KeywordRanker(), config.checker or CopyChecker()
    return Setup(
        config,
        models,
        workers,
        webs,
        Flow(workers, next((n for n, w in workers.items() if isinstance(w, HandoffWorker)), None)),
        config.router,
        ranker,
        checker,
        ModelReviewer(),
        rules,
        quote_sources,
        Reply,
    )


def _workers(config: BotConfig, models: Models) -> dict[str, BaseWorker]:
    """The workers by id. One that only talks is always among them."""
    workers: dict[str, BaseWorker] = {}
    for position, entry in enumerate(config.workers):
        place: Place = ["workers", position]
        worker = _build(entry, config, models, place)
        if worker.name in (*workers, "plan", "compose"):
            problem = (
                f"{worker.name} is listed twice" if worker.name in workers else "the id is taken"
            )
            raise UsageError(f"{locate(config.path, place)}: {problem}; give it an id of its own")
        workers[worker.name] = worker
    if all(worker.looks_up for worker in workers.values()):
        workers.setdefault(
            "MessageWorker", MessageWorker.create(MessageWorker.Options(), config, models)
        )
    for position, worker in enumerate(workers.values()):
        fallback, others = worker.options.fallback, set(workers) - {worker.name}
        if fallback and fallback not in others:
            where = locate(config.path, ["workers", position, "fallback"])
            raise UsageError(f"{where}: {unknown_name('worker', fallback, others)}")
    return workers


def _build(entry: WorkerConfig, config: BotConfig, models: Models, place: Place) -> BaseWorker:
    try:
        kind = find_worker(entry.name, entry.path)
    except UsageError as error:
        raise UsageError(f"{locate(config.path, place)}: {error}") from None
    alias = {"id": entry.name} if entry.name != kind.__name__ else {}
    options = validate(kind.Options, alias | (entry.model_extra or {}), config.path, place)
    try:
        worker = kind.create(options, config, models)
        _ = worker.graph
    except Exception as error:
        cause = error if isinstance(error, ArklexError) else f"{type(error).__name__}: {error}"
        raise UsageError(f"{locate(config.path, place)}: {cause}") from error
    return worker


def summary(setup: Setup) -> str:
    """A bot's services in one line."""
    model = " then ".join(model.name for model in setup.models.chain) or "extractive (no model)"
    search = "; ".join(web.describe() for web in setup.webs) or "none"
    return f"Search: {search}. Model: {model}."


def stand_ins(setup: Setup) -> list[str]:
    """What a bot runs on for want of a key, without its config saying so."""
    found = [f"keyless {name}" for web in setup.webs for name in web.keyless]
    return found + ["no model (extractive)"] * (not setup.models.chain and not setup.config.model)
