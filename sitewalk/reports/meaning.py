"""How close a query's meaning is to each passage that was embedded. It needs the embed extra."""

from __future__ import annotations

from array import array
from collections.abc import Collection
from threading import Lock
from typing import Any

from sitewalk.errors import UsageError
from sitewalk.reports import encoder
from sitewalk.reports.encoder import numpy
from sitewalk.store import Store
from sitewalk.store.vectors import Embedding, all_vectors

_MOST_PAGES = 100
_RELATED = 0.25
"""The least similarity of a passage that has anything to do with a query."""


class _Vectors:
    """All of a store's vectors, in the order of their pages."""

    def __init__(self, store: Store, embedding: Embedding) -> None:
        seqs = array("q")
        starts = array("q")
        values = bytearray()
        for rows in all_vectors(store):
            for seq, start, vector in rows:
                if len(vector) == len(embedding.sample):  # `embed` may be changing the model
                    seqs.append(seq)
                    starts.append(start)
                    values += vector
        self.seqs = numpy.array(seqs, "int64")
        self.starts = numpy.array(starts, "int64")
        self.matrix = numpy.frombuffer(values, "int8").reshape(-1, len(embedding.sample))
        self._lengths = numpy.sqrt(
            numpy.einsum("ij,ij->i", self.matrix, self.matrix, dtype="int32")
        )

    def similarities(self, vector: bytes) -> Any:
        """Return the cosine between a vector and each of these."""
        # `@` would first copy the whole matrix as floats, at four times its size.
        return numpy.einsum("ij,j->i", self.matrix, encoder.unit_vector(vector)) / self._lengths


_kept: dict[Embedding, _Vectors] = {}
_loading = Lock()


def _vectors_of(store: Store, embedding: Embedding) -> _Vectors:
    """Return a store's vectors. A process keeps the last that it used, however it opens stores."""
    with _loading:
        if embedding not in _kept:
            _kept.clear()
            _kept[embedding] = _Vectors(store, embedding)
        return _kept[embedding]


class Meaning:
    """One query, compared with every passage. Raises UsageError if the model cannot be used."""

    def __init__(self, store: Store, embedding: Embedding, query: str) -> None:
        model = encoder.load(embedding.model)
        if not model.is_same_model(embedding.sample):
            raise UsageError(f"the model {embedding.model} has changed: run embed again")
        vectors = _vectors_of(store, embedding)
        self.last_embedded = embedding.last_seq
        self._vectors = vectors
        self._similarities = vectors.similarities(model.encode(query))

    def closest_pages(self, among: Collection[int] | None) -> list[int]:
        """Return the related pages, by their best passage.

        A passage that many pages have, such as a footer, counts for the first of them alone.
        """
        related = numpy.flatnonzero(self._similarities >= _RELATED)
        if among is not None:
            related = related[numpy.isin(self._vectors.seqs[related], list(among))]
        seen = set()
        found: dict[int, None] = {}
        for row in related[numpy.argsort(-self._similarities[related], kind="stable")]:
            seq = int(self._vectors.seqs[row])
            vector = self._vectors.matrix[row].tobytes()
            if vector not in seen:
                seen.add(vector)
                found[seq] = None
            if len(found) == _MOST_PAGES:
                break
        return list(found)

    def passages(self, seq: int) -> dict[int, float]:
        """Return the similarity of each passage of a page, by its start."""
        rows = slice(*self._vectors.seqs.searchsorted([seq, seq + 1]))
        starts = self._vectors.starts[rows].tolist()
        return dict(zip(starts, self._similarities[rows].tolist(), strict=True))
