"""`check --cache`: the outside links that were good, and when.

The file is a crawl's cache, and the verdicts are a note in it, apart from the responses. A 200
there may be a soft 404, and a check has no body to give a crawl, so neither reads the other's.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import closing

from sitewalk.errors import StoreError, UsageError
from sitewalk.features.cache.files import is_own_cache
from sitewalk.store import Store, is_postgres, open_database, open_store
from sitewalk.store.notes import Note
from sitewalk.store.sqlite import is_vacant
from sitewalk.store.writer import Batch, Writer

DEFAULT_AGE = 86400.0
_GOOD_LINKS = Note("good_links", dict[str, float], "check")
"""By URL, the Unix time of its last good answer."""


class LinkCache:
    """Making one reads the file, which need not exist. Any other file is refused, and so spared."""

    def __init__(self, path: str, age: float | None, now: float) -> None:
        if path in ("-", ":memory:") or is_postgres(path):
            raise UsageError("--cache takes a file name")
        self._path = path
        self._now = now
        self._oldest = now - (DEFAULT_AGE if age is None else age)
        try:
            os.makedirs(os.path.dirname(os.path.abspath(path)), exist_ok=True)
            is_new = is_vacant(path)
        except OSError as error:
            raise UsageError(f"cannot use the cache {path}: {error.strerror}") from None
        self.good: frozenset[str] = frozenset()
        if not is_new:
            with open_store(path) as store:
                self.good = frozenset(url for url, at in self._times(store).items() if at <= now)

    def save(self, urls: Iterable[str]) -> list[str]:
        """Gives notes for the report, which a cache that is busy or read-only must not cost."""
        try:
            with closing(open_database(self._path, "resume")) as database:
                writer = Writer(database)
                batch = Batch()
                batch.set(_GOOD_LINKS, self._times(writer.store) | dict.fromkeys(urls, self._now))
                writer.commit(batch)
        except (UsageError, StoreError) as error:
            return [f"Nothing was added to --cache: {error}."]
        return []

    def _times(self, store: Store) -> dict[str, float]:
        if not is_own_cache(store):
            raise UsageError(
                f"{self._path} is a crawl, not a cache: give --cache a file of its own"
            )
        return {url: at for url, at in (store.get(_GOOD_LINKS) or {}).items() if at > self._oldest}
