"""Giving each passage of a crawl a vector, so that search can find it by its meaning."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from hashlib import blake2b
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from sitewalk.errors import SitewalkError
from sitewalk.logs import log
from sitewalk.reports.passages import PageText
from sitewalk.reports.search import check_has_text
from sitewalk.reports.template_lines import template_lines
from sitewalk.store import Source, Store, is_postgres, open_database, open_store, opened, vectors
from sitewalk.store.vectors import EMBEDDING, Embedding, VectorRow
from sitewalk.tasks import Record

if TYPE_CHECKING:
    from sitewalk.reports.encoder import Encoder

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
_COMMIT_EVERY = 64
"""Passages, which is all that a kill loses."""
_SAMPLE = 2000
"""Pages that show the templates. So many give the same lines in the next crawl of the site."""


class Embedded(Struct):
    """What a run of `embed` has done."""

    model: str
    total_pages: int
    pages: int = 0
    """Those that are done."""
    embedded: int = 0
    """The passages that went through the model."""
    reused: int = 0
    """The passages whose vectors were known."""


def embed(
    store: str | os.PathLike[str],
    model: str | os.PathLike[str] | None = None,
    *,
    since: Source | None = None,
    on_progress: Callable[[Embedded], object] | None = None,
) -> Embedded:
    """Keep a vector for each passage in the store. Run again, it does only what is left.

    `model` is a name on the Hugging Face hub, or a folder. Unchanged passages take their vectors
    from `since`, which by default is the store that the crawl itself was made `since`.
    """
    from sitewalk.reports import encoder

    with ExitStack() as stack:
        with open_store(store) as crawl:
            check_has_text(crawl)
            old = stack.enter_context(opened(since)) if since else _earlier_crawl(crawl, stack)
            earlier = old.get(EMBEDDING) if old else None
            known = crawl.get(EMBEDDING) or earlier
        name = known.model if known else DEFAULT_MODEL
        if model is not None:
            name = encoder.full_name(os.fspath(model))
        # A store may be a stranger's, and so cannot choose what is downloaded.
        loaded = encoder.load(name, may_download=model is not None or name == DEFAULT_MODEL)
        if not (earlier and loaded.is_same_model(earlier.sample)):
            old = None
        target = stack.enter_context(Store(open_database(os.path.expanduser(store), "resume")))
        run = _Run(target, old, name, loaded)
        for progress in run.steps():
            if on_progress:
                on_progress(progress)
        return run.progress


def _earlier_crawl(crawl: Store, stack: ExitStack) -> Store | None:
    """Open the store that a crawl was made since. A file is not trusted to name a server."""
    location = crawl.options.store.since
    if location and (is_postgres(crawl.name) or not is_postgres(location)):
        with suppress(SitewalkError):
            return stack.enter_context(open_store(location))
    if (location or "since" in crawl.settings.withheld) and not crawl.get(EMBEDDING):
        log.warning("to reuse the vectors of the earlier crawl, name its store with --since")
    return None


class _Run:
    """Brings one store's vectors up to date with its pages."""

    def __init__(self, store: Store, old: Store | None, name: str, encoder: Encoder) -> None:
        self._store = store
        self._old = old
        self._encoder = encoder
        self._template = template_lines(store, _SAMPLE)
        self._said: set[str] = set()
        """The template's lines that some passage has been embedded with."""
        self._added: list[VectorRow] = []
        self._dropped: list[tuple[int, int]] = []
        self.progress = Embedded(name, store.count())
        known = store.get(EMBEDDING)
        if known and encoder.is_same_model(known.sample):
            self._embedding = replace(known, model=name)
        else:
            self._embedding = Embedding(name, encoder.sample)
            vectors.start_afresh(store, self._embedding)

    def steps(self) -> Iterator[Embedded]:
        """Do the work, and yield the progress after each page and each commit."""
        for record in self._store.records(parts=("data", "text")):
            if record.text and not record.error and record.duplicate_of is None:
                yield from self._embed_page(record)
            last_seq = max(record.seq, self._embedding.last_seq)
            self._embedding = replace(self._embedding, last_seq=last_seq)
            self.progress.pages += 1
            yield self.progress
        self._commit()

    def _embed_page(self, record: Record) -> Iterator[Embedded]:
        page = PageText(record, self._template)
        texts = {start: page.in_context(start, end, self._said) for start, end in page.passages()}
        wanted = {start: _digest(text) for start, text in texts.items()}
        stored = vectors.digests_of_page(self._store, record.seq)
        self._dropped += [(record.seq, at) for at in stored if stored[at] != wanted.get(at)]
        for start, digest in wanted.items():
            if stored.get(start) == digest:
                self.progress.reused += 1
                continue
            vector = self._vector(texts[start], digest)
            self._added.append(VectorRow(record.seq, start, digest, vector))
            if len(self._added) >= _COMMIT_EVERY:
                self._commit()
                yield self.progress

    def _vector(self, text: str, digest: bytes) -> bytes:
        vector = next((row.vector for row in self._added if row.digest == digest), None)
        for store in filter(None, (self._store, self._old)):
            vector = vector or vectors.vector_by_digest(store, digest)
        if vector:
            self.progress.reused += 1
            return vector
        self.progress.embedded += 1
        return self._encoder.encode(text)

    def _commit(self) -> None:
        self._embedding = replace(self._embedding, commit=os.urandom(8).hex())
        vectors.save(self._store, self._embedding, self._added, self._dropped)
        self._added = []
        self._dropped = []


def _digest(text: str) -> bytes:
    return blake2b(text.encode("utf-8", "replace"), digest_size=16).digest()
