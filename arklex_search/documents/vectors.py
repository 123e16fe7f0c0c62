"""The vectors of an index: made once for each text, kept on disk, and searched in memory."""

import asyncio
import json
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from langchain_core.embeddings import Embeddings
from numpy.typing import NDArray

from arklex_search.core.worker import Progress
from arklex_search.documents.index import AMONG_DIGESTS, Index
from arklex_search.documents.passages import searchable
from arklex_search.documents.retrieval import Wording

_BATCH = 64
_PROBE, _PROBE_TEXT = -1, "Which model made these vectors?"
_SAVE = "INSERT OR REPLACE INTO vectors VALUES (?, ?)"
_IN_USE = "digest IN (SELECT digest FROM passages)"
_LACKING = "SELECT digest FROM passages EXCEPT SELECT digest FROM vectors"


class Similarities(NamedTuple):
    """How near one text is to each passage. The digests are sorted."""

    digests: NDArray[Any]
    cosines: NDArray[Any]

    def nearest(self, most: int) -> list[int]:
        best = np.argpartition(-self.cosines, min(most, len(self.cosines) - 1))[:most]
        return list(map(int, self.digests[best]))

    def of(self, digests: Sequence[int]) -> list[float | None]:
        """None for a passage whose vector is yet to be made."""
        rows = np.searchsorted(self.digests, digests).clip(max=len(self.digests) - 1)
        known = dict(zip(self.digests[rows].tolist(), self.cosines[rows].tolist(), strict=True))
        return list(map(known.get, digests))


class Vectors:
    def __init__(self, index: Index, model: Embeddings) -> None:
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
            lacking = await asyncio.to_thread(self._lacking, probe, prune=False)
        await asyncio.to_thread(self._load, len(probe))

    async def compare(self, wordings: Sequence[Wording]) -> list[Wording]:
        """The wordings with their similarities. Nothing, until there are vectors."""
        if not self._table:
            return []
        digests, matrix = self._table
        asked = _unit(await asyncio.gather(*(self._model.aembed_query(w.text) for w in wordings)))
        # One pass over the matrix, and not `@`: the threads of BLAS would spin on after it.
        cosines = await asyncio.to_thread(np.vecdot, matrix[:, None], asked)
        pairs = zip(wordings, cosines.T, strict=True)
        return [w._replace(similarities=Similarities(digests, column)) for w, column in pairs]

    async def _embed(self, digests: list[int]) -> None:
        if texts := await asyncio.to_thread(self._texts, digests):
            vectors = _unit(await self._model.aembed_documents([*texts.values()]))
            await asyncio.to_thread(self._save, [*texts], vectors.astype(np.float16))

    def _texts(self, digests: list[int]) -> dict[int, str]:
        with self._index.connect() as db:
            query = f"SELECT digest, title, text FROM passages WHERE {AMONG_DIGESTS}"
            rows = db.execute(query, [json.dumps(digests)])
            return {digest: searchable(title, text) for digest, title, text in rows}

    def _save(self, digests: list[int], vectors: NDArray[Any]) -> None:
        with self._index.connect() as db, db:
            rows = zip(digests, map(np.ndarray.tobytes, vectors), strict=True)
            db.executemany(_SAVE, rows)

    def _lacking(self, probe: NDArray[Any], prune: bool) -> list[int]:
        """The digests to embed. Another model's vectors go; with `prune`, unused ones too."""
        with self._index.connect() as db:
            if not _made_by(probe, db, "main"):
                self._table = None
                db.execute("DELETE FROM vectors")
                db.execute(_SAVE, [_PROBE, probe.tobytes()])
            elif prune:
                db.execute(f"DELETE FROM vectors WHERE digest != ? AND NOT {_IN_USE}", [_PROBE])
            db.commit()
            if not db.execute(_LACKING).fetchall():
                return []
            self._borrow(probe)
            return [digest for (digest,) in db.execute(_LACKING)]

    def _borrow(self, probe: NDArray[Any]) -> None:
        """Another `docs` list, as in a config that is being compared, may hold the same texts."""
        for other in set(self._index.path.parent.glob("*.sqlite")) - {self._index.path}:
            with self._index.connect() as db, suppress(sqlite3.Error), db:
                db.execute("ATTACH ? AS other", [f"{other.absolute().as_uri()}?mode=ro"])
                if _made_by(probe, db, "other"):
                    # Read first: to hold its lock while we wait for ours could deadlock.
                    rows = db.execute(f"SELECT * FROM other.vectors WHERE digest IN ({_LACKING})")
                    db.executemany(_SAVE, rows.fetchall())

    def _load(self, width: int) -> None:
        with self._index.connect() as db:
            db.execute("BEGIN")
            rows = db.execute(f"SELECT digest FROM vectors WHERE {_IN_USE} ORDER BY digest")
            digests = np.fromiter((digest for (digest,) in rows), np.int64)
            if self._table and np.array_equal(digests, self._table[0]):
                return
            rows = db.execute(f"SELECT vector FROM vectors WHERE {_IN_USE} ORDER BY digest")
            vectors = (np.frombuffer(vector, np.float16) for (vector,) in rows)
            matrix = np.fromiter(vectors, np.dtype((np.float32, width)), len(digests))
        self._table = (digests, matrix) if len(digests) else None


def _made_by(probe: NDArray[Any], db: sqlite3.Connection, schema: str) -> bool:
    """A model can change behind its name, so it is known by its vector for one fixed text."""
    row = db.execute(f"SELECT vector FROM {schema}.vectors WHERE digest = ?", [_PROBE]).fetchone()
    stored = np.frombuffer(row[0] if row else b"", np.float32)
    return stored.shape == probe.shape and bool(stored @ probe > 0.98)


def _unit(vectors: Sequence[Sequence[float]]) -> NDArray[np.float32]:
    array = np.nan_to_num(np.asarray(vectors, np.float32))
    unit: NDArray[np.float32] = array / np.linalg.norm(array, axis=1, keepdims=True).clip(1e-9)
    return unit
