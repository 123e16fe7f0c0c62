"""The sections of a set of documents, searchable on disk. Any process may read or update it."""

import inspect
import sqlite3
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from hashlib import sha256
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from arklex_search.core.types import Source
from arklex_search.evidence.passages import passages
from arklex_search.files import user_folder
from arklex_search.language.detection import language_of
from arklex_search.language.terms import terms
from arklex_search.text.ranking import Corpus
from arklex_search.text.tokens import count_tokens

FORMAT = 1
"""Raise it when the tables or the cutting of sections change: older indexes are then rebuilt."""

_WHOLE_TOKENS = 1_000  # a longer section is found part by part
_PART_WORDS = 300
_CANDIDATES = 50
_MATCHES = 5_000  # about the most parts that SQLite is asked to score
_SCHEMA = """
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS documents (name TEXT PRIMARY KEY, stamp, parts, length, language);
CREATE TABLE IF NOT EXISTS parts (id INTEGER PRIMARY KEY, document, url, title, terms, text);
CREATE INDEX IF NOT EXISTS by_document ON parts (document);
CREATE VIRTUAL TABLE IF NOT EXISTS search
    USING fts5(terms, content=parts, content_rowid=id, tokenize="ascii tokenchars '.'");
CREATE VIRTUAL TABLE IF NOT EXISTS vocabulary USING fts5vocab(search, row);
COMMIT;
"""


class Document(NamedTuple):
    """A file or a site. It is read again once its `stamp` no longer holds."""

    name: str
    stamp: str
    sections: Sequence[Source]


class Part(NamedTuple):
    """A section, or a piece of a long one."""

    url: str
    title: str
    terms: list[str]
    text: str


class Index:
    """Every method blocks, opens its own connection and may raise `sqlite3.Error`."""

    def __init__(self, identity: str) -> None:
        self._name = sha256(identity.encode(errors="replace")).hexdigest()[:24]
        # Terms made by other rules would miss silently, so those rules are part of the format.
        rules = zlib.crc32(Path(inspect.getfile(terms)).read_bytes())
        self.path = user_folder("cache") / f"{self._name}-{FORMAT}-{rules:x}.sqlite"
        self.corpus = Corpus(0, Counter(), 0)
        self.language: str | None = None

    def open(self) -> dict[str, str]:
        """Create the index if need be, and return the stamp of each document in it."""
        for other_format in set(self.path.parent.glob(f"{self._name}-*.sqlite")) - {self.path}:
            other_format.unlink(missing_ok=True)
        with self._connect("rwc") as db:
            db.executescript(_SCHEMA)
            return dict(db.execute("SELECT name, stamp FROM documents"))

    def write(self, documents: Sequence[Document], drop: Iterable[str] = ()) -> None:
        """Replace and drop documents, all at once."""
        parts = [_parts(document.sections) for document in documents]
        with self._connect() as db, db:
            db.execute("BEGIN IMMEDIATE")
            for name in [*drop, *(document.name for document in documents)]:
                if db.execute("DELETE FROM documents WHERE name = ?", [name]).rowcount:
                    db.execute(
                        "INSERT INTO search (search, rowid, terms)"
                        " SELECT 'delete', id, terms FROM parts WHERE document = ?",
                        [name],
                    )
                    db.execute("DELETE FROM parts WHERE document = ?", [name])
            last = db.execute("SELECT coalesce(max(id), 0) FROM parts").fetchone()
            for (name, stamp, _), rows in zip(documents, parts, strict=True):
                length = sum(found.count(" ") + 1 for _, _, found, _ in rows)
                language = language_of(" ".join(text[:500] for *_, text in rows[:4]))
                summary = (name, stamp, len(rows), length, language)
                db.execute("INSERT INTO documents VALUES (?, ?, ?, ?, ?)", summary)
                insert = "INSERT INTO parts VALUES (NULL, ?, ?, ?, ?, ?)"
                db.executemany(insert, ((name, *row) for row in rows))
            db.execute(
                "INSERT INTO search (rowid, terms) SELECT id, terms FROM parts WHERE id > ?", last
            )

    def survey(self) -> list[str]:
        """Bring the statistics up to date, and name the documents that have no text."""
        with self._connect() as db:
            db.execute("BEGIN")
            frequency = Counter(dict(db.execute("SELECT term, doc FROM vocabulary")))
            rows = db.execute("SELECT name, parts, length, language FROM documents").fetchall()
        self.corpus = Corpus(sum(row[1] for row in rows), frequency, sum(row[2] for row in rows))
        languages = Counter(language for *_, language in rows if language)
        self.language = max(languages, key=languages.__getitem__, default=None)
        return sorted(name for name, parts, _, _ in rows if not parts)

    def candidates(self, query: Iterable[str], context: Iterable[str] = ()) -> list[Part]:
        """The likeliest parts with a term of `query`, unranked: FTS5 cannot weigh terms."""
        frequency = self.corpus.document_frequency
        if not (asked := _rarest(query, frequency)):
            return []
        either = " OR ".join(filter(None, [asked, _rarest(context, frequency)]))
        with self._connect() as db:
            rows = db.execute(
                "SELECT url, title, terms, text FROM parts WHERE id IN"
                " (SELECT rowid FROM search(?) ORDER BY bm25(search) LIMIT ?) ORDER BY url, id",
                [f"({asked}) AND ({either})", _CANDIDATES],
            )
            return [Part(url, title, found.split(), text) for url, title, found, text in rows]

    @contextmanager
    def _connect(self, mode: str = "rw") -> Iterator[sqlite3.Connection]:
        address = f"{self.path.absolute().as_uri()}?mode={mode}"
        try:
            with closing(sqlite3.connect(address, timeout=60, uri=True)) as db:
                yield db
        except sqlite3.DatabaseError as error:
            if is_damage(error):
                self.path.unlink(missing_ok=True)
            raise


def is_damage(error: sqlite3.Error) -> bool:
    """Whether the index was at fault. It has then been removed, and can be built again."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def _parts(sections: Iterable[Source]) -> list[tuple[str, str, str, str]]:
    return [
        (section.url, section.title, " ".join(terms(f"{section.title}\n{part}")), part)
        for section in sections
        for text in section.passages
        for part in ([text] if count_tokens(text) <= _WHOLE_TOKENS else passages(text, _PART_WORDS))
    ]


def _rarest(wanted: Iterable[str], frequency: Mapping[str, int]) -> str:
    """An FTS5 match for any of the terms, less the commonest, which cost most and tell least."""
    known = sorted((term for term in wanted if frequency[term]), key=frequency.__getitem__)[:30]
    before = accumulate((frequency[term] for term in known), initial=0)
    return " OR ".join(f'"{t}"' for t, n in zip(known, before, strict=False) if n < _MATCHES)
