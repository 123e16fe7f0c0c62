"""Reading Arklex's own JSON configs."""

import re
from pathlib import Path
from typing import Any

from arklex_search.config.options import WORKER_ID
from arklex_search.errors import UsageError
from arklex_search.files import locate

_DOCUMENT_KEYS = ("rag_docs", "docs")
_TASK_GRAPH_KEYS = ("task_docs", "tasks", "tools", "settings", "nluapi", "slotfillapi")
_BUILT_IN = ("SearchWorker", "MessageWorker", "RAGWorker", "AgentWorker")


def from_arklex(data: Any, path: Path | None) -> tuple[Any, list[str]]:
    """An Arklex config in our form, and a notice of what was skipped. Others pass unchanged."""
    if not isinstance(data, dict):
        return data, []
    if "nodes" in data and "edges" in data:
        raise UsageError(
            f"{locate(path, ())}: this is an Arklex task graph, which is not supported; "
            "use the bot config that it was generated from"
        )
    listed = data.get("workers")
    if not isinstance(listed, list) or not _is_arklex(data, listed, path):
        return data, []

    skipped = [key for key in _TASK_GRAPH_KEYS if data.get(key)]
    documents = next((data[key] for key in _DOCUMENT_KEYS if data.get(key)), None)
    workers: list[dict[str, Any]] = []
    for entry in listed:
        worker = dict(entry) if isinstance(entry, dict) else {"name": entry}
        if (name := str(worker.get("name"))) == "FaissRAGWorker":
            worker["name"] = name = "RAGWorker"
        if name in _BUILT_IN:
            worker.pop("path", None)
        if name == "RAGWorker" and documents:
            worker.setdefault("docs", _sources(documents))
        own_file = path and (path.parent / str(worker.get("path", ""))).is_file()
        if (name in _BUILT_IN or own_file) and (name != "RAGWorker" or "docs" in worker):
            workers.append(worker)
        else:
            skipped.append(name)

    kept = {key: data[key] for key in data if key not in _DOCUMENT_KEYS + _TASK_GRAPH_KEYS}
    notice = f"Arklex config: skipped {', '.join(skipped)}, which this bot cannot use."
    kept["workers"] = _with_ids(workers) or "MessageWorker"
    return kept, [notice] if skipped else []


def _is_arklex(data: dict[str, Any], workers: list[Any], path: Path | None) -> bool:
    if path and path.suffix.lower() != ".json":
        return False
    blocks = [worker for worker in workers if isinstance(worker, dict) and "id" in worker]
    foreign = any(
        not _is_id(block["id"])
        or block.get("name") == "FaissRAGWorker"
        or (path and "path" in block and not (path.parent / str(block["path"])).is_file())
        for block in blocks
    )
    return foreign or any(key in data for key in _DOCUMENT_KEYS + _TASK_GRAPH_KEYS)


def _is_id(value: Any) -> bool:
    return bool(re.match(WORKER_ID, str(value)) and not re.fullmatch(r"[\da-f-]{32,}", str(value)))


def _with_ids(workers: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Arklex's ids are mostly UUIDs, so one is kept only to tell two of a class apart."""
    kept: list[tuple[Any, dict[str, Any]]] = []
    for worker in workers:
        given = worker.pop("id", None)
        kept += [] if any(worker == other for _, other in kept) else [(given, worker)]
    names = [worker["name"] for _, worker in kept]
    for position, (given, worker) in enumerate(kept):
        if names.count(name := worker["name"]) > 1:
            worker["id"] = given if given and _is_id(given) else f"{name}_{position + 1}"
    return [worker for _, worker in kept]


def _sources(documents: Any) -> list[Any]:
    return [
        {key: entry[key] for key in ("source", "num") if key in entry}
        if isinstance(entry, dict)
        else entry
        for entry in (documents if isinstance(documents, list) else [documents])
    ]
