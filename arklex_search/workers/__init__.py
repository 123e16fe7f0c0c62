"""The built-in workers, which register as they are imported."""

from arklex_search.workers.action import ActionWorker
from arklex_search.workers.agent import AgentWorker
from arklex_search.workers.handoff import HandoffWorker
from arklex_search.workers.message import MessageWorker
from arklex_search.workers.rag import RAGWorker
from arklex_search.workers.registry import WORKER_REGISTRY, find_worker, register_worker
from arklex_search.workers.search import SearchEngine, SearchWorker

__all__ = [
    "WORKER_REGISTRY",
    "ActionWorker",
    "AgentWorker",
    "HandoffWorker",
    "MessageWorker",
    "RAGWorker",
    "SearchEngine",
    "SearchWorker",
    "find_worker",
    "register_worker",
]
