"""The vectors that `embed` keeps: one for each passage of a page's text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from sitewalk.store.notes import Note
from sitewalk.store.query import Query
from sitewalk.store.reader import Store
from sitewalk.tasks import to_json

_SET_NOTE = """INSERT INTO notes (topic, name, value) VALUES (?, ?, ?)
    ON CONFLICT (topic, name) DO UPDATE SET value = excluded.value"""
_ADD = "INSERT INTO vectors (seq, start, digest, vector) VALUES (?, ?, ?, ?)"
_DROP = "DELETE FROM vectors WHERE seq = ? AND start = ?"


class Embedding(Struct, frozen=True):
    """What made a store's vectors, and how far it got."""

    model: str
    """A name on the hub, or a folder."""
    sample: bytes
    """Its vector of a fixed sentence, by which it is known again wherever it is."""
    last_seq: int = 0
    """Every page up to this one has its vectors."""
    commit: str = ""
    """Random, and new after each change to the vectors. Empty while there are none."""


EMBEDDING = Note("embedding", Embedding)


class VectorRow(NamedTuple):
    seq: int
    start: int
    """Where the passage starts in the page's composed text."""
    digest: bytes
    """Of the words that were embedded."""
    vector: bytes


def save(
    store: Store,
    embedding: Embedding,
    added: Sequence[VectorRow] = (),
    dropped: Sequence[tuple[int, int]] = (),
) -> None:
    """Drop the vectors at each `seq` and `start`, add others and set the note, all at once."""
    statements = [(_DROP, dropped), (_ADD, added), _noting(embedding)]
    store.db.write([(sql, rows) for sql, rows in statements if rows])


def start_afresh(store: Store, embedding: Embedding) -> None:
    """Drop every vector, since those of two models cannot be compared."""
    store.db.write([("DELETE FROM vectors WHERE seq > ?", [(0,)]), _noting(embedding)])


def _noting(embedding: Embedding) -> tuple[str, Sequence[tuple[str, str, str]]]:
    return _SET_NOTE, [(EMBEDDING.topic, EMBEDDING.name, to_json(embedding))]


def digests_of_page(store: Store, seq: int) -> dict[int, bytes]:
    """Return, by its start, the digest of each passage of a page that has a vector."""
    return dict(store.db.rows("SELECT start, digest FROM vectors WHERE seq = ?", [seq]))


def vector_by_digest(store: Store, digest: bytes) -> bytes | None:
    rows = store.db.rows("SELECT vector FROM vectors WHERE digest = ? LIMIT 1", [digest])
    return rows[0][0] if rows else None


def all_vectors(store: Store) -> Iterator[list[tuple[int, int, bytes]]]:
    """Yield each `seq`, `start` and vector in that order, a slice at a time."""
    sql = """SELECT seq, start, vector FROM vectors WHERE (seq, start) > (?, ?)
        ORDER BY seq, start LIMIT 10000"""
    after = (0, 0)
    while rows := store.db.rows(sql, after):
        yield rows
        after = rows[-1][:2]


def page_seqs(store: Store, query: Query) -> set[int]:
    condition, parameters = query.sql()
    sql = f"SELECT p.seq FROM pages p WHERE {condition}"
    return {seq for (seq,) in store.db.rows(sql, parameters)}


def count_pages_after(store: Store, seq: int) -> int:
    sql = "SELECT count(*) FROM pages WHERE seq > ? AND kind = 'page'"
    return int(store.db.rows(sql, [seq])[0][0])
