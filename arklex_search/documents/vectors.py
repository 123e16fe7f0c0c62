"""The vectors of an index: made once for each text, kept on disk, and searched in memory."""

import asyncio
import json
import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from arklex_search.core.worker import Progress
from arklex_search.documents.index import Index
from arklex_search.documents.passages import searchable

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings

_BATCH = 64
_PROBE, _PROBE_TEXT = -1, "Which model made these vectors?"
_LACKING = "SELECT DISTINCT digest FROM passages WHERE digest NOT IN (SELECT digest FROM vectors)"
_LISTED = "digest IN (SELECT value FROM json_each(?))"
_IN_USE = "FROM vectors WHERE digest IN (SELECT digest FROM passages)"


class Similarities:
    """How near one text is to each passage."""

    def __init__(self, digests: NDArray[Any], cosines: NDArray[Any]) -> None:
        self._digests, self._cosines = digests, cosines

    def nearest(self, most: int) -> list[int]:
        best = np.argpartition(-self._cosines, min(most, len(self._cosines) - 1))[:most]
        digests: list[int] = self._digests[best].tolist()
        return digests

    def of(self, digests: Sequence[int]) -> list[float | None]:
        """None for a passage whose vector is yet to be made."""
        rows = np.searchsorted(self._digests, digests).clip(max=len(self._digests) - 1)
        found = zip(
            digests, self._digests[rows].tolist(), self._cosines[rows].tolist(), strict=True
        )
        return [cosine if wanted == held else None for wanted, held, cosine in found]


class Vectors:
    def __init__(self, index: Index, model: "Embeddings") -> None:
        self._index, self._model = index, model
        self._table: tuple[NDArray[Any], NDArray[Any]] | None = None

    async def update(self, progress: Progress, prune: bool) -> None:
        """Embed the passages that have no vector. Each batch is saved, so it can be interrupted."""
        probe = _unit(await self._model.aembed_documents([_PROBE_TEXT]))[0]
        lacking = await asyncio.to_thread(self._lacking, probe, prune)
        if lacking and len(lacking) < self._index.corpus.size / 10:
            await asyncio.to_thread(self._load, len(probe))  # the rest are of use meanwhile
        while lacking:
            for done in range(0, len(lacking), _BATCH):
                progress("Embedding passages", done, len(lacking))
                await self._embed(lacking[done : done + _BATCH])
            progress("Embedding passages", len(lacking), len(lacking))
            lacking = await asyncio.to_thread(self._lacking, probe, False)
        await asyncio.to_thread(self._load, len(probe))

    async def compare(self, texts: Sequence[str]) -> list[Similarities]:
        """Nothing, until there are vectors."""
        if not self._table:
            return []
        digests, matrix = self._table
        asked = _unit(await asyncio.gather(*map(self._model.aembed_query, texts)))
        # Not `@`: the threads of BLAS would spin on after so small a job.
        return await asyncio.to_thread(
            lambda: [Similarities(digests, np.einsum("ij,j", matrix, each)) for each in asked]
        )

    async def _embed(self, digests: list[int]) -> None:
        def read() -> dict[int, str]:
            with self._index.connect() as db:
                query = f"SELECT digest, title, text FROM passages WHERE {_LISTED}"
                rows = db.execute(query, [json.dumps(digests)])
                return {digest: searchable(title, text) for digest, title, text in rows}

        def write(vectors: NDArray[Any]) -> None:
            with self._index.connect() as db, db:
                rows = zip(texts, map(np.ndarray.tobytes, vectors.astype(np.float16)), strict=True)
                db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)

        if texts := await asyncio.to_thread(read):
            await asyncio.to_thread(
                write, _unit(await self._model.aembed_documents([*texts.values()]))
            )

    def _lacking(self, probe: NDArray[Any], prune: bool) -> list[int]:
        with self._index.connect() as db:
            with db:
                if not _made_by(probe, db):
                    self._table = None
                    db.execute("DELETE FROM vectors")
                    db.execute(
                        "INSERT OR REPLACE INTO vectors VALUES (?, ?)", [_PROBE, probe.tobytes()]
                    )
                elif prune:
                    unused = "digest != ? AND digest NOT IN (SELECT digest FROM passages)"
                    db.execute(f"DELETE FROM vectors WHERE {unused}", [_PROBE])
            # Another `docs` list, as in a config that is being compared, may hold the same texts.
            path = self._index.path
            for other in (
                set(path.parent.glob("*.sqlite")) - {path}
                if db.execute(_LACKING).fetchone()
                else ()
            ):
                with (
                    suppress(sqlite3.Error),
                    closing(
                        sqlite3.connect(f"{other.absolute().as_uri()}?mode=ro", uri=True)
                    ) as theirs,
                    db,
                ):
                    if _made_by(probe, theirs):
                        wanted = json.dumps([digest for (digest,) in db.execute(_LACKING)])
                        found = theirs.execute(f"SELECT * FROM vectors WHERE {_LISTED}", [wanted])
                        db.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", found)
            return [digest for (digest,) in db.execute(_LACKING)]

    def _load(self, width: int) -> None:
        with self._index.connect() as db:
            db.execute("BEGIN")
            rows = db.execute(f"SELECT digest {_IN_USE} ORDER BY digest")
            digests = np.fromiter((digest for (digest,) in rows), np.int64)
            if self._table and np.array_equal(digests, self._table[0]):
                return
            rows = db.execute(f"SELECT vector {_IN_USE} ORDER BY digest")
            vectors = (np.frombuffer(vector, np.float16) for (vector,) in rows)
            matrix = np.fromiter(vectors, np.dtype((np.float32, width)), len(digests))
        self._table = (digests, matrix) if len(digests) else None


def _made_by(probe: NDArray[Any], db: sqlite3.Connection) -> bool:
    """A model can change behind its name, so it is known by its vector for one fixed text."""
    row = db.execute("SELECT vector FROM vectors WHERE digest = ?", [_PROBE]).fetchone()
    stored = np.frombuffer(row[0] if row else b"", np.float32)
    return stored.shape == probe.shape and bool(stored @ probe > 0.98)


def _unit(vectors: Sequence[Sequence[float]]) -> NDArray[np.float32]:
    array = np.nan_to_num(np.asarray(vectors, np.float32))
    unit: NDArray[np.float32] = array / np.linalg.norm(array, axis=1, keepdims=True).clip(1e-9)
    return unit
