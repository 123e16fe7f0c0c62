"""Building the workers that a config lists."""

import inspect

from arklex_search.config.bot import BotConfig, WorkerConfig
from arklex_search.core.worker import BaseWorker
from arklex_search.errors import ArklexError, UsageError, unknown_name
from arklex_search.files import Place, locate, validate
from arklex_search.models.chain import Models
from arklex_search.search.options import SearchOptions
from arklex_search.workers.registry import find_worker


def build_team(config: BotConfig, models: Models) -> dict[str, BaseWorker]:
    """The workers by name. MessageWorker is always among them."""
    listed = list(config.workers)
    if all(entry.name != "MessageWorker" for entry in listed):
        listed.append(WorkerConfig(name="MessageWorker"))
    names = [entry.name for entry in listed]
    team: dict[str, BaseWorker] = {}
    for position, entry in enumerate(listed):
        place: Place = ["workers", position]
        if entry.name in team:
            raise UsageError(f"{locate(config.path, place)}: {entry.name} is listed twice")
        worker = team[entry.name] = _build(entry, config, place)
        worker.name, worker.config = entry.name, config
        vars(worker).setdefault("models", models)  # a worker that brought its own model keeps it
        fallback, others = worker.options.fallback, set(names) - {entry.name}
        if fallback and fallback not in others:
            problem = unknown_name("worker", fallback, others)
            raise UsageError(f"{locate(config.path, [*place, 'fallback'])}: {problem}")
    _share_web(list(team.values()))
    return team


def _build(entry: WorkerConfig, config: BotConfig, place: Place) -> BaseWorker:
    try:
        kind = find_worker(entry.name, entry.path)
    except UsageError as error:
        raise UsageError(f"{locate(config.path, place)}: {error}") from None
    options = validate(kind.Options, entry.model_extra, config.path, place)
    try:
        worker = kind(options) if inspect.signature(kind).parameters else kind()
        worker.options, worker.description = options, options.description or worker.description
        _ = worker.graph
    except Exception as error:
        cause = error if isinstance(error, ArklexError) else f"{type(error).__name__}: {error}"
        raise UsageError(f"{locate(config.path, place)}: {cause}") from error
    return worker


def _share_web(workers: list[BaseWorker]) -> None:
    """Workers with no search settings of their own search as the first that has some."""
    searchers = [worker for worker in workers if worker.web]
    own = [w for w in searchers if w.options.model_fields_set & SearchOptions.model_fields.keys()]
    agents = [worker for worker in workers if isinstance(worker.options, SearchOptions)]
    for worker in searchers + agents if searchers else ():
        if worker not in own:
            worker.web = (own or searchers)[0].web
