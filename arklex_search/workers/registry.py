"""Finding a worker class by name: registered in Python, in a file, or by an installed package."""

from pathlib import Path
from typing import TypeVar

from arklex_search import plugins
from arklex_search.core.worker import BaseWorker
from arklex_search.errors import UsageError, unknown_name

WORKER_REGISTRY = plugins.Registry[BaseWorker]("worker")

Worker = TypeVar("Worker", bound=BaseWorker)


def register_worker(worker: type[Worker]) -> type[Worker]:
    """Class decorator: make a worker available to configs under its class name."""
    if not (isinstance(worker, type) and issubclass(worker, BaseWorker)):
        raise UsageError(f"{worker!r} is not a subclass of BaseWorker")
    if not worker.description.strip():
        raise UsageError(f"{worker.__name__} needs a description: routing reads it")
    WORKER_REGISTRY[worker.__name__] = worker
    return worker


def find_worker(name: str, path: Path | None = None) -> type[BaseWorker]:
    if not path:
        return register_worker(WORKER_REGISTRY.find(name))
    # Looked up in the file itself, since two bots may each have a worker of this name.
    offered = {
        key: value
        for key, value in vars(plugins.load_file(path)).items()
        if isinstance(value, type) and issubclass(value, BaseWorker) and value.description
    }
    if name not in offered:
        problem = unknown_name("worker", name, offered) if offered else "it defines no worker"
        raise UsageError(f"{path.name}: {problem}")
    return offered[name]
