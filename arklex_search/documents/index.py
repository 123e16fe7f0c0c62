"""Passages and their vectors, searchable on disk. Any process may read or update it."""

import inspect
import json
import sqlite3
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from hashlib import sha256
from itertools import accumulate
from pathlib import Path

from arklex_search.documents.passages import Document, Passage
from arklex_search.files import user_folder
from arklex_search.language import keywords, terms
from arklex_search.text.ranking import Corpus

FORMAT = 2
"""Raise it when the tables, the readers or the cutting change: older indexes are then rebuilt."""

_MATCHES = 3_000  # about the most passages that SQLite is asked to score
_SCHEMA = """
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS documents
    (name TEXT PRIMARY KEY, stamp, size, length, language, notices);
CREATE TABLE IF NOT EXISTS passages
    (url, title, published, text, terms, digest, id INTEGER PRIMARY KEY, document);
CREATE INDEX IF NOT EXISTS by_document ON passages (document);
CREATE INDEX IF NOT EXISTS by_digest ON passages (digest);
CREATE VIRTUAL TABLE IF NOT EXISTS search
    USING fts5(terms, content=passages, content_rowid=id, tokenize="ascii tokenchars '.'");
CREATE VIRTUAL TABLE IF NOT EXISTS vocabulary USING fts5vocab(search, row);
CREATE TABLE IF NOT EXISTS vectors (digest INTEGER PRIMARY KEY, vector);
PRAGMA user_version = 1; -- a write, so that an index that cannot be written fails here
COMMIT;
"""
AMONG_DIGESTS = "digest IN (SELECT value FROM json_each(?))"


class Index:
    """Every method blocks, opens its own connection and may raise `sqlite3.Error`."""

    def __init__(self, identity: str) -> None:
        self._name = sha256(identity.encode(errors="replace")).hexdigest()[:24]
        # Terms made by other rules would miss silently, so those rules are part of the format.
        rules = b"".join(Path(inspect.getfile(each)).read_bytes() for each in (keywords, terms))
        self.path = user_folder("cache") / f"{self._name}-{FORMAT}-{zlib.crc32(rules):x}.sqlite"
        self.corpus = Corpus(0, Counter(), 0)
        self.languages: list[str | None] = [None]
        """Those of the documents, the commonest first."""
        self.outdated: set[str] = set()
        """Documents that are known to have changed. They are not found until they are read anew."""

    def open(self) -> dict[str, str]:
        """Create the index if need be, and return the stamp of each document in it."""
        for other_format in set(user_folder("cache").glob(f"{self._name}-*.sqlite")) - {self.path}:
            other_format.unlink(missing_ok=True)
        with self.connect("rwc") as db:
            db.executescript(_SCHEMA)
            return dict(db.execute("SELECT name, stamp FROM documents"))

    def write(self, documents: Mapping[str, Document | None]) -> None:
        """Replace the named documents, all at once. None drops one."""
        with self.connect() as db, db:
            db.execute("BEGIN IMMEDIATE")
            for name in documents:
                if db.execute("DELETE FROM documents WHERE name = ?", [name]).rowcount:
                    db.execute(
                        "INSERT INTO search (search, rowid, terms)"
                        " SELECT 'delete', id, terms FROM passages WHERE document = ?",
                        [name],
                    )
                    db.execute("DELETE FROM passages WHERE document = ?", [name])
            last = db.execute("SELECT coalesce(max(id), 0) FROM passages").fetchone()
            kept = ((name, *document) for name, document in documents.items() if document)
            for name, stamp, language, passages, notices in kept:
                length = sum(passage.terms.count(" ") + 1 for passage in passages)
                summary = (name, stamp, len(passages), length, language, json.dumps(notices))
                db.execute("INSERT INTO documents VALUES (?, ?, ?, ?, ?, ?)", summary)
                rows = ((*passage[:-1], name) for passage in passages)
                db.executemany("INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
            db.execute(
                "INSERT INTO search (rowid, terms) SELECT id, terms FROM passages WHERE id > ?",
                last,
            )
        self.outdated.difference_update(documents)

    def survey(self) -> dict[str, list[str]]:
        """Bring the statistics up to date, and say what was left out of each document."""
        with self.connect() as db:
            db.execute("BEGIN")
            frequency = Counter(dict(db.execute("SELECT term, doc FROM vocabulary")))
            columns = "name, size, length, language, notices"
            rows = db.execute(f"SELECT {columns} FROM documents ORDER BY name").fetchall()
        self.corpus = Corpus(sum(row[1] for row in rows), frequency, sum(row[2] for row in rows))
        languages = Counter(row[3] for row in rows if row[1])
        self.languages = sorted(languages, key=lambda code: (not code, -languages[code])) or [None]
        return {
            name: json.loads(notices) or ["has no text"]
            for name, size, _, _, notices in rows
            if notices != "[]" or not size
        }

    def candidates(
        self, asked: Iterable[list[str]], context: Iterable[str], digests: Sequence[int], most: int
    ) -> list[Passage]:
        """The `most` likeliest passages for each list of terms, and those with the `digests`.

        They are not ranked, since FTS5 cannot weigh terms.
        """
        matches = list(filter(None, map(self._rarest, asked)))
        if also := self._rarest(context):
            matches = [f"({match}) AND ({match} OR {also})" for match in matches]
        best = f"id IN (SELECT rowid FROM search(?) ORDER BY bm25(search) LIMIT {most}) OR "
        return self._passages(best * len(matches) + AMONG_DIGESTS, *matches, json.dumps(digests))

    def beside(self, passage: Passage) -> list[Passage]:
        """The passages just before and after it in its section."""
        where = "id IN (?1 - 1, ?1 + 1) AND url = ?2 AND title = ?3"
        return self._passages(where, passage.id, passage.url, passage.title)

    @contextmanager
    def connect(self, mode: str = "rw") -> Iterator[sqlite3.Connection]:
        address = f"{self.path.absolute().as_uri()}?mode={mode}"
        try:
            with closing(sqlite3.connect(address, timeout=60, uri=True)) as db:
                yield db
        except sqlite3.DatabaseError as error:
            if is_damage(error):
                self.path.unlink(missing_ok=True)
            raise

    def _passages(self, where: str, *values: object) -> list[Passage]:
        with self.connect() as db:
            rows = db.execute(f"SELECT * FROM passages WHERE {where} ORDER BY url, id", values)
            found = map(Passage._make, rows)
            return [passage for passage in found if passage.document not in self.outdated]

    def _rarest(self, wanted: Iterable[str]) -> str:
        """An FTS5 match for any term but the commonest, which cost most and tell least."""
        frequency = self.corpus.document_frequency
        known = sorted((term for term in wanted if frequency[term]), key=frequency.__getitem__)[:30]
        totals = accumulate(frequency[term] for term in known)
        affordable = max(sum(total <= _MATCHES for total in totals), 1)
        return " OR ".join(f'"{term}"' for term in known[:affordable])


def is_damage(error: sqlite3.Error) -> bool:
    """Whether the index was at fault. It has then been removed, and can be built again."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
