"""Opening what `--cache` names: a cache of our own, an archive or a WARC."""

from __future__ import annotations

import os
from contextlib import ExitStack, suppress

from sitewalk.captures import Capture, ResponseCache, ResponseSource
from sitewalk.config.options import Options
from sitewalk.errors import StoreError, UsageError
from sitewalk.standards.sitemaps import MAX_SITEMAP_BYTES
from sitewalk.store import Store, is_postgres, open_database, open_store
from sitewalk.store.archive import Responses
from sitewalk.store.locations import is_at, same_file
from sitewalk.store.notes import SETTINGS
from sitewalk.store.sqlite import is_vacant

_WARC_STARTS = (b"WARC/", b"\x1f\x8b")


class _OwnCache:
    """A store with no crawl in it. A run never reads what it added, so its answers stand."""

    def __init__(self, path: str) -> None:
        self._database = open_database(path, "resume")
        self._responses = Responses(self._database)
        self._last_id = self._responses.last_id()
        self._pending: list[tuple[int, Capture]] = []

    def find(self, key: bytes) -> list[Capture]:
        return [each for each in self._responses.find(key) if each.id <= self._last_id]

    def load(self, capture: Capture) -> Capture:
        return self._responses.load(capture)

    def add(self, capture: Capture) -> None:
        self._pending.append((0, capture))

    def commit(self) -> None:
        pending = self._pending
        self._pending = []
        if pending:
            statements = self._responses.adding(pending)
            self._database.write([(sql, rows) for sql, rows in statements if rows])

    def close(self) -> None:
        with suppress(StoreError):  # any error that ended the run has been reported
            self.commit()
            self._responses.drop_replaced(self._last_id)
        self._database.close()


class _ReadOnly:
    """An archive or a WARC, to which nothing is added."""

    def __init__(self, stored: ResponseSource) -> None:
        self._stored = stored

    def find(self, key: bytes) -> list[Capture]:
        return self._stored.find(key)

    def load(self, capture: Capture) -> Capture:
        return self._stored.load(capture)

    def add(self, capture: Capture) -> None:
        pass

    def commit(self) -> None:
        pass


def open_cache(options: Options, store_location: str, stack: ExitStack) -> ResponseCache | None:
    path = options.archive.cache
    offline = options.archive.offline
    if path is None:
        return None
    if path in ("-", ":memory:"):
        raise UsageError("--cache takes a file name")
    if not is_postgres(path):
        if same_file(path, store_location):
            raise UsageError(f"--cache and --store must be two files, and both are {path}")
        if is_vacant(path):
            if offline or path.lower().endswith((".warc", ".warc.gz")):
                raise UsageError(f"there is no cache at {path}")
            return _open_own_cache(path, stack)
        if _start_of(path).startswith(_WARC_STARTS):
            from sitewalk.formats.warc_index import WarcIndex

            most = max(options.fetch.max_body, MAX_SITEMAP_BYTES)
            index = WarcIndex(path, most, options.url_rules)
            stack.callback(index.close)
            return _ReadOnly(index)
    store = stack.enter_context(open_store(path))
    if is_at(store, store_location):
        raise UsageError(f"--cache and --store must be two stores, and both are {store.name}")
    is_cache = is_own_cache(store) and not is_postgres(path)
    if not (is_cache or store.is_archive):
        raise UsageError(f"{store.name} is a crawl with no responses: make it with --archive")
    if is_cache and not offline:
        store.close()
        return _open_own_cache(path, stack)
    return _ReadOnly(store.responses)


def is_own_cache(store: Store) -> bool:
    """Return whether `--cache` made it, for a crawl or for a check."""
    return store.get(SETTINGS) is None


def _open_own_cache(path: str, stack: ExitStack) -> ResponseCache:
    cache = _OwnCache(path)
    stack.callback(cache.close)
    return cache


def _start_of(path: str) -> bytes:
    if not os.path.isfile(path):
        return b""
    try:
        with open(path, "rb") as file:
            return file.read(32)
    except OSError as error:
        raise UsageError(f"cannot read the cache {path}: {error.strerror}") from None
