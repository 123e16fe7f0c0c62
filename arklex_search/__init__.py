"""A web-search worker for multi-worker bots, with checked citations and honest failure."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from arklex_search.checking.certain import check_claim as check_claim
    from arklex_search.config.bot import BotConfig as BotConfig
    from arklex_search.config.options import ExistingPath as ExistingPath
    from arklex_search.config.options import RelativePath as RelativePath
    from arklex_search.config.options import WorkerOptions as WorkerOptions
    from arklex_search.conversations import Conversations as Conversations
    from arklex_search.core.bot import Bot as Bot
    from arklex_search.core.events import AnswerEvent as AnswerEvent
    from arklex_search.core.events import Event as Event
    from arklex_search.core.events import RoutedEvent as RoutedEvent
    from arklex_search.core.events import SearchingEvent as SearchingEvent
    from arklex_search.core.events import SourcesEvent as SourcesEvent
    from arklex_search.core.events import TextEvent as TextEvent
    from arklex_search.core.generator import ToolGenerator as ToolGenerator
    from arklex_search.core.protocols import Checker as Checker
    from arklex_search.core.protocols import Ranker as Ranker
    from arklex_search.core.protocols import Router as Router
    from arklex_search.core.state import MessageState as MessageState
    from arklex_search.core.turn import Turn as Turn
    from arklex_search.core.turn import current_turn as current_turn
    from arklex_search.core.types import Answer as Answer
    from arklex_search.core.types import Claim as Claim
    from arklex_search.core.types import Message as Message
    from arklex_search.core.types import Pending as Pending
    from arklex_search.core.types import Plan as Plan
    from arklex_search.core.types import Source as Source
    from arklex_search.core.types import Step as Step
    from arklex_search.core.types import Support as Support
    from arklex_search.core.worker import BaseWorker as BaseWorker
    from arklex_search.core.worker import chain as chain
    from arklex_search.core.worker import standalone_query as standalone_query
    from arklex_search.dialogue.action import Rejected as Rejected
    from arklex_search.errors import ArklexError as ArklexError
    from arklex_search.errors import ServiceError as ServiceError
    from arklex_search.errors import UsageError as UsageError
    from arklex_search.language.terms import terms as terms
    from arklex_search.language.terms import words as words
    from arklex_search.search.providers.base import Provider as Provider
    from arklex_search.search.providers.base import ProviderOptions as ProviderOptions
    from arklex_search.search.providers.base import Query as Query
    from arklex_search.search.providers.base import Request as Request
    from arklex_search.search.providers.base import register_provider as register_provider
    from arklex_search.workers import WORKER_REGISTRY as WORKER_REGISTRY
    from arklex_search.workers import ActionWorker as ActionWorker
    from arklex_search.workers import AgentWorker as AgentWorker
    from arklex_search.workers import HandoffWorker as HandoffWorker
    from arklex_search.workers import MessageWorker as MessageWorker
    from arklex_search.workers import RAGWorker as RAGWorker
    from arklex_search.workers import SearchEngine as SearchEngine
    from arklex_search.workers import SearchWorker as SearchWorker
    from arklex_search.workers import register_worker as register_worker

# Names load on first use, so that `--help` does not wait for LangGraph.
_EXPORTS = {
    "checking.certain": "check_claim",
    "config.bot": "BotConfig",
    "config.options": "ExistingPath RelativePath WorkerOptions",
    "conversations": "Conversations",
    "core.bot": "Bot",
    "core.events": "AnswerEvent Event RoutedEvent SearchingEvent SourcesEvent TextEvent",
    "core.generator": "ToolGenerator",
    "core.protocols": "Checker Ranker Router",
    "core.state": "MessageState",
    "core.turn": "Turn current_turn",
    "core.types": "Answer Claim Message Pending Plan Source Step Support",
    "core.worker": "BaseWorker chain standalone_query",
    "dialogue.action": "Rejected",
    "errors": "ArklexError ServiceError UsageError",
    "language.terms": "terms words",
    "search.providers.base": "Provider ProviderOptions Query Request register_provider",
    "workers": "ActionWorker AgentWorker HandoffWorker MessageWorker RAGWorker SearchEngine "
    "SearchWorker",
    "workers.registry": "WORKER_REGISTRY register_worker",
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
