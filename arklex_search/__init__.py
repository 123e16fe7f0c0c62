"""A web-search worker for multi-worker bots, with checked citations and honest failure."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from arklex_search.checking.support import check_claim as check_claim
    from arklex_search.config.bot import BotConfig as BotConfig
    from arklex_search.config.options import ExistingPath as ExistingPath
    from arklex_search.config.options import RelativePath as RelativePath
    from arklex_search.conversations import Conversations as Conversations
    from arklex_search.core.bot import Bot as Bot
    from arklex_search.core.events import AnswerEvent as AnswerEvent
    from arklex_search.core.events import Event as Event
    from arklex_search.core.events import RoutedEvent as RoutedEvent
    from arklex_search.core.events import SearchingEvent as SearchingEvent
    from arklex_search.core.events import SourcesEvent as SourcesEvent
    from arklex_search.core.events import TextEvent as TextEvent
    from arklex_search.core.generator import ToolGenerator as ToolGenerator
    from arklex_search.core.turn import current_turn as current_turn
    from arklex_search.core.types import Answer as Answer
    from arklex_search.core.types import Claim as Claim
    from arklex_search.core.types import Message as Message
    from arklex_search.core.types import MessageState as MessageState
    from arklex_search.core.types import Plan as Plan
    from arklex_search.core.types import Source as Source
    from arklex_search.core.worker import BaseWorker as BaseWorker
    from arklex_search.core.worker import WorkerOptions as WorkerOptions
    from arklex_search.core.worker import chain as chain
    from arklex_search.core.worker import standalone_query as standalone_query
    from arklex_search.errors import ArklexError as ArklexError
    from arklex_search.errors import ServiceError as ServiceError
    from arklex_search.errors import UsageError as UsageError
    from arklex_search.language.terms import terms as terms
    from arklex_search.language.terms import words as words
    from arklex_search.search.providers import Provider as Provider
    from arklex_search.search.providers import ProviderOptions as ProviderOptions
    from arklex_search.search.providers import Query as Query
    from arklex_search.search.providers import Request as Request
    from arklex_search.search.providers import register_provider as register_provider
    from arklex_search.workers.agent import AgentWorker as AgentWorker
    from arklex_search.workers.message import MessageWorker as MessageWorker
    from arklex_search.workers.rag import RAGWorker as RAGWorker
    from arklex_search.workers.registry import WORKER_REGISTRY as WORKER_REGISTRY
    from arklex_search.workers.registry import register_worker as register_worker
    from arklex_search.workers.search import SearchEngine as SearchEngine
    from arklex_search.workers.search import SearchWorker as SearchWorker

# Names load on first use, so that `--help` does not wait for LangGraph.
_EXPORTS = {
    "core.generator": "ToolGenerator",
    "checking.support": "check_claim",
    "core.bot": "Bot",
    "config.bot": "BotConfig",
    "config.options": "ExistingPath RelativePath",
    "conversations": "Conversations",
    "errors": "ArklexError ServiceError UsageError",
    "core.events": "AnswerEvent Event RoutedEvent SearchingEvent SourcesEvent TextEvent",
    "search.providers": "Provider ProviderOptions Query Request register_provider",
    "core.types": "Answer Claim Message MessageState Plan Source",
    "language.terms": "terms words",
    "core.turn": "current_turn",
    "workers.agent": "AgentWorker",
    "core.worker": "BaseWorker WorkerOptions chain standalone_query",
    "workers.message": "MessageWorker",
    "workers.rag": "RAGWorker",
    "workers.registry": "WORKER_REGISTRY register_worker",
    "workers.search": "SearchEngine SearchWorker",
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names.split()}

if not TYPE_CHECKING:
    __all__ = sorted(_MODULES)

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
